#include "export/source_text.h"

#include "base/file.h"

#include <ctype.h>

enum {
    LONGEST_LINE = 120
};

static struct aux_bytes find_line(struct aux_bytes rest, unsigned line)
{
    while (rest.size) {
        const uint8_t *end = memchr(rest.data, '\n', rest.size);
        const size_t size = end ? (size_t)(end - rest.data) : rest.size;
        if (--line == 0)
            return (struct aux_bytes){rest.data, size};
        rest = (struct aux_bytes){rest.data + size + !!end, rest.size - size - !!end};
    }
    return rest;
}

bool aux_text_source(struct aux_text *text, const char *file, unsigned line)
{
    struct aux_bytes whole = {0};
    aux_error_destroy(file && line ? aux_file_map(file, &whole) : NULL);
    const struct aux_bytes found = find_line(whole, line);
    char shown[LONGEST_LINE + 1];
    size_t size = 0;
    for (size_t i = 0; i < found.size && size < LONGEST_LINE; i++)
        if (size || !isspace(found.data[i]))
            shown[size++] = (char)(isspace(found.data[i]) ? ' ' : found.data[i]);
    aux_file_unmap(whole);
    while (size && shown[size - 1] == ' ')
        size--;
    shown[size] = '\0';
    aux_text_escape(text, shown);
    return size;
}
