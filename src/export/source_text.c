#include "export/source_text.h"

#include "base/file.h"

#include <ctype.h>

enum {
    LONGEST_LINE = 120,
    CHUNK_BYTES = 4096,     /* A quotation reads no more than two of these. */
    MOST_BYTES = 256 << 20, /* Of all the files of one report. DWARF can name any file at all. */
};

struct source {
    const char *path;
    size_t size; /* 0 if it is not quoted. */
    struct {
        struct chunk {
            uint64_t lines_ended; /* Before it. */
        } * items;
        size_t count;
    } chunks;
};

void aux_sources_deinit(struct aux_sources *sources)
{
    aux_table_deinit(&sources->by_path);
    aux_arena_deinit(&sources->arena);
}

/* Empty unless it is a regular file that can be read. `text` fails if memory runs out. */
static struct aux_bytes map(const char *path, struct aux_text *text)
{
    struct aux_bytes bytes = {0};
    struct aux_error *error = aux_file_map(path, &bytes);
    text->failed |= error && error->code == AUX_ERROR_MEMORY;
    aux_error_destroy(error);
    return bytes;
}

static bool count_lines(struct aux_sources *sources, struct source *source, struct aux_bytes bytes)
{
    if (!bytes.size || bytes.size > MOST_BYTES - sources->size)
        return true;
    source->chunks.count = (bytes.size + CHUNK_BYTES - 1) / CHUNK_BYTES;
    source->chunks.items =
        aux_arena_alloc(&sources->arena, source->chunks.count * sizeof(struct chunk));
    if (!source->chunks.items)
        return false;
    for (size_t i = 1; i < source->chunks.count; i++) {
        const uint8_t *before = bytes.data + (i - 1) * CHUNK_BYTES;
        unsigned ended = 0;
        for (size_t at = 0; at < CHUNK_BYTES; at++)
            ended += before[at] == '\n';
        source->chunks.items[i].lines_ended = source->chunks.items[i - 1].lines_ended + ended;
    }
    source->size = bytes.size;
    sources->size += bytes.size;
    return true;
}

/* NULL when memory runs out. `bytes` are the file's. */
static const struct source *source_of(struct aux_sources *sources, const char *path,
                                      struct aux_bytes bytes)
{
    uint64_t key = aux_hash_bytes(path, strlen(path));
    struct source *source;
    for (; (source = aux_table_get(&sources->by_path, key)); key++)
        if (strcmp(source->path, path) == 0)
            return source;
    source = aux_arena_alloc(&sources->arena, sizeof *source);
    return source && (source->path = aux_arena_strdup(&sources->arena, path)) &&
                   count_lines(sources, source, bytes) &&
                   aux_table_put(&sources->by_path, key, source)
               ? source
               : NULL;
}

/* Up to a chunk of `line`, which counts from 1. */
static struct aux_bytes find_line(const struct source *source, struct aux_bytes bytes,
                                  unsigned line)
{
    size_t at = 0;
    if (line > 1) {
        const size_t chunk = AUX_RANK(&source->chunks, lines_ended, line - 2) - 1;
        const size_t end = AUX_MIN((chunk + 1) * CHUNK_BYTES, bytes.size);
        uint64_t ended = source->chunks.items[chunk].lines_ended;
        for (at = chunk * CHUNK_BYTES; at < end && ended < line - 1; at++)
            ended += bytes.data[at] == '\n';
    }
    const size_t most = AUX_MIN(bytes.size - at, CHUNK_BYTES);
    const uint8_t *end = memchr(bytes.data + at, '\n', most);
    return (struct aux_bytes){bytes.data + at, end ? (size_t)(end - bytes.data) - at : most};
}

static bool add_trimmed(struct aux_text *text, struct aux_bytes line)
{
    char shown[LONGEST_LINE + 1];
    size_t size = 0;
    for (size_t i = 0; i < line.size && size < LONGEST_LINE; i++)
        if (size || !isspace(line.data[i]))
            shown[size++] = (char)(isspace(line.data[i]) ? ' ' : line.data[i]);
    while (size && shown[size - 1] == ' ')
        size--;
    shown[size] = '\0';
    aux_text_escape(text, shown);
    return size;
}

void aux_text_source_path(struct aux_text *text, const char *folder, const char *file)
{
    if (folder && *file != '/')
        aux_text_printf(text, "%s/", folder);
    aux_text_add(text, file);
}

/* No file stays mapped, since a report can quote more of them than a process may map. */
bool aux_text_source(struct aux_text *text, struct aux_sources *sources, const char *folder,
                     const char *file, unsigned line)
{
    struct aux_text path = {0};
    aux_text_source_path(&path, folder, file);
    const struct aux_bytes bytes = map(aux_text_string(&path), text);
    const struct source *source = source_of(sources, aux_text_string(&path), bytes);
    text->failed |= path.failed || !source;
    const bool found = source && source->size && source->size == bytes.size &&
                       add_trimmed(text, find_line(source, bytes, line));
    aux_file_unmap(bytes);
    aux_text_deinit(&path);
    return found;
}
