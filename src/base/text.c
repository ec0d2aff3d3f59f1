#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>

void aux_text_deinit(struct aux_text *text)
{
    free(text->items);
    *text = (struct aux_text){0};
}

void aux_text_printf(struct aux_text *text, const char *format, ...)
{
    size_t size = 128;
    for (char *room; (room = aux_text_room(text, size));) {
        va_list arguments;
        va_start(arguments, format);
        const int length = vsnprintf(room, size + 1, format, arguments);
        va_end(arguments);
        if (length < 0)
            break;
        if ((size_t)length <= size) {
            text->count += (size_t)length;
            return;
        }
        size = (size_t)length;
    }
    text->failed = true;
}

/* The length of the UTF-8 character at `s`, which goes to `code`. Zero if it is malformed. */
static size_t read_utf8(const uint8_t *s, uint32_t *code)
{
    static const uint32_t shortest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    *code = s[0];
    if (s[0] < 0x80)
        return 1;
    if (s[0] < 0xc0 || s[0] >= 0xf8)
        return 0;
    const size_t length = 2U + (s[0] >= 0xe0) + (s[0] >= 0xf0);
    *code &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((s[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (s[i] & 0x3fU);
    }
    const bool surrogate = *code >= 0xd800 && *code < 0xe000;
    return *code < shortest[length] || *code > 0x10ffff || surrogate ? 0 : length;
}

static void append_escaped(struct aux_text *text, const char *name, bool keep_controls)
{
    const char *clean = name;
    while (*name) {
        uint32_t code;
        const size_t length = read_utf8((const uint8_t *)name, &code);
        const bool control = code < 0x20 || (code >= 0x7f && code < 0xa0);
        if (length && (keep_controls || !control)) {
            name += length;
            continue;
        }
        aux_text_append(text, clean, (size_t)(name - clean));
        aux_text_printf(text, "\\x%02x", (uint8_t)*name);
        clean = ++name;
    }
    aux_text_append(text, clean, (size_t)(name - clean));
}

void aux_text_escape(struct aux_text *text, const char *name)
{
    append_escaped(text, name, false);
}

void aux_text_utf8(struct aux_text *text, const char *name)
{
    append_escaped(text, name, true);
}

const char *aux_text_string(struct aux_text *text)
{
    char *end = aux_text_room(text, 0);
    if (!end || text->failed)
        return "";
    *end = '\0';
    return text->items;
}

struct aux_error *aux_error_from_text(enum aux_error_code code, struct aux_text *text)
{
    const char *message = aux_text_string(text);
    struct aux_error *error =
        text->failed ? aux_error_memory() : aux_error_create(code, "%s", message);
    aux_text_deinit(text);
    return error;
}

struct aux_error *aux_text_flush(struct aux_text *text, const struct aux_writer *writer)
{
    AUX_TRY_ALLOC(!text->failed);
    const size_t size = text->count;
    text->count = 0;
    return size ? writer->write(writer->self, text->items, size) : NULL;
}
