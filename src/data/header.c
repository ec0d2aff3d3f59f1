#include "data/header.h"

#include "base/cursor.h"
#include "data/foreign.h"

#include <linux/perf_event.h>

enum {
    MAGIC_SIZE = 8,
    PIPE_HEADER_SIZE = 16,
    FEATURELESS_HEADER_SIZE = 72,
    FILE_HEADER_SIZE = 104,
};

struct aux_section aux_section_read(struct aux_cursor *cursor)
{
    const uint64_t offset = aux_cursor_u64(cursor);
    return (struct aux_section){offset, aux_cursor_u64(cursor)};
}

static bool has_magic(struct aux_bytes file, const char magic[MAGIC_SIZE])
{
    return file.size >= MAGIC_SIZE && memcmp(file.data, magic, MAGIC_SIZE) == 0;
}

static struct aux_error *check_magic(const char *name, struct aux_bytes file)
{
    if (!file.size)
        return aux_error_create(AUX_ERROR_INPUT,
                                "%s is empty: check that the recorder started, and record again",
                                name);
    if (has_magic(file, "2ELIFREP"))
        return aux_error_create(AUX_ERROR_UNSUPPORTED,
                                "%s was recorded on a big-endian machine, which is not supported: "
                                "read it with perf",
                                name);
    if (has_magic(file, "PERFFILE"))
        return aux_error_create(AUX_ERROR_UNSUPPORTED,
                                "%s has the first perf.data format (PERFFILE), which is older than "
                                "hardware tracing: record again with perf 4.1 or later",
                                name);
    if (memcmp(file.data, "PERFILE2", AUX_MIN(file.size, MAGIC_SIZE)) != 0)
        return aux_foreign_file_error(name, file);
    return NULL;
}

/* What is wrong with a header in file form, or NULL. */
static const char *find_fault(const struct aux_header *header, uint64_t header_size)
{
    if (header_size != FEATURELESS_HEADER_SIZE && header_size < FILE_HEADER_SIZE)
        return "its size fits neither a file nor a pipe";
    if (header->data.offset < header_size)
        return "the records overlap it";
    if (aux_section_end(header->data) == UINT64_MAX)
        return "the size of the records is impossible";
    if (header->attr_entry_size < PERF_ATTR_SIZE_VER0 + AUX_SECTION_SIZE ||
        header->attrs.size % header->attr_entry_size)
        return "the size of an event's description is impossible";
    if (header->attrs.offset < aux_section_end(header->data) &&
        aux_section_end(header->attrs) > header->data.offset)
        return "the events overlap the records";
    return NULL;
}

static void read_file_form(struct aux_cursor *cursor, uint64_t header_size,
                           struct aux_header *header)
{
    header->attr_entry_size = aux_cursor_u64(cursor);
    header->attrs = aux_section_read(cursor);
    header->data = aux_section_read(cursor);
    const bool growing = aux_section_read(cursor).offset == AUX_HEADER_GROWING;
    if (header_size >= FILE_HEADER_SIZE)
        for (size_t i = 0; i < AUX_COUNT(header->features); i++)
            header->features[i] = aux_cursor_u64(cursor);
    header->form = header->data.size && !growing ? AUX_FORM_FILE : AUX_FORM_UNFINISHED;
}

struct aux_error *aux_header_parse(const char *name, struct aux_bytes file,
                                   struct aux_header *header)
{
    AUX_TRY(check_magic(name, file));
    struct aux_cursor cursor = aux_cursor_over(file);
    aux_cursor_take(&cursor, MAGIC_SIZE);
    const uint64_t size = aux_cursor_u64(&cursor);
    *header = (struct aux_header){.form = AUX_FORM_PIPE, .data.offset = PIPE_HEADER_SIZE};
    if (size != PIPE_HEADER_SIZE)
        read_file_form(&cursor, size, header);

    if (cursor.overrun || header->data.offset > file.size)
        return aux_error_create(AUX_ERROR_INPUT,
                                "%s is truncated at offset %#zx, before its first record: copy or "
                                "record it again",
                                name, file.size);
    const char *fault = header->form == AUX_FORM_PIPE ? NULL : find_fault(header, size);
    if (fault)
        return aux_error_create(AUX_ERROR_INPUT,
                                "the header of %s is damaged (%s): copy or record it again", name,
                                fault);
    if (aux_header_has(header, AUX_FEATURE_DIR_FORMAT))
        return aux_error_create(AUX_ERROR_UNSUPPORTED,
                                "%s is only the header of a `perf record --threads` directory, "
                                "which is not supported: join its files with `perf inject -i "
                                "DIRECTORY -o - > FILE`, or record without --threads",
                                name);
    if (header->form != AUX_FORM_FILE)
        header->data.size = UINT64_MAX - header->data.offset;
    return NULL;
}
