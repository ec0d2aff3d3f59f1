#include "data/header.h"

#include "data/foreign.h"
#include "data/swap.h"

#include <linux/perf_event.h>

enum {
    MAGIC_SIZE = 8,
    FEATURELESS_HEADER_SIZE = 72,
    MAX_ATTR_ENTRY_SIZE = UINT16_MAX, /* An attr must also fit in a record. */
};

struct aux_section aux_section_read(struct aux_cursor *cursor, bool big_endian)
{
    const uint64_t offset = aux_cursor_number(cursor, 8, big_endian);
    return (struct aux_section){offset, aux_cursor_number(cursor, 8, big_endian)};
}

static bool has_magic(struct aux_bytes file, const char magic[MAGIC_SIZE])
{
    return file.size >= MAGIC_SIZE && memcmp(file.data, magic, MAGIC_SIZE) == 0;
}

static bool is_big_endian(struct aux_bytes file)
{
    return has_magic(file, "2ELIFREP");
}

bool aux_starts_as_perf_data(struct aux_bytes start)
{
    return has_magic(start, "PERFILE2") || is_big_endian(start);
}

bool aux_starts_as_pipe_form(struct aux_bytes start)
{
    struct aux_cursor cursor = aux_cursor_over(start);
    aux_cursor_take(&cursor, MAGIC_SIZE);
    return aux_starts_as_perf_data(start) &&
           aux_cursor_number(&cursor, 8, is_big_endian(start)) == AUX_PIPE_HEADER_SIZE;
}

static struct aux_error *check_magic(const char *name, struct aux_bytes file)
{
    if (!file.size)
        return aux_error_create(AUX_ERROR_INPUT,
                                "%s is empty: check that the recorder started, and record again",
                                name);
    if (has_magic(file, "PERFFILE"))
        return aux_error_create(AUX_ERROR_UNSUPPORTED,
                                "%s has the first perf.data format (PERFFILE), which is older than "
                                "hardware tracing: record again with perf 4.1 or later",
                                name);
    if (!is_big_endian(file) && memcmp(file.data, "PERFILE2", AUX_MIN(file.size, MAGIC_SIZE)) != 0)
        return aux_foreign_file_error(name, file);
    return NULL;
}

static struct aux_error *damaged(const char *name, unsigned field, const char *cause)
{
    return aux_error_create(
        AUX_ERROR_INPUT, "the header of %s is damaged at offset %#x (%s): copy or record it again",
        name, field, cause);
}

static struct aux_error *check_file_form(const char *name, const struct aux_header *header,
                                         uint64_t header_size)
{
    if (header_size != FEATURELESS_HEADER_SIZE && header_size < AUX_FILE_HEADER_SIZE)
        return damaged(name, AUX_HEADER_AT_SIZE, "its size fits neither a file nor a pipe");
    if (header->data.offset < header_size)
        return damaged(name,
                       header->data.offset < AUX_FILE_HEADER_SIZE ? AUX_HEADER_AT_DATA
                                                                  : AUX_HEADER_AT_SIZE,
                       "the records overlap it");
    if (aux_section_end(header->data) == UINT64_MAX)
        return damaged(name, AUX_HEADER_AT_DATA_SIZE, "the size of the records is impossible");
    const uint64_t entry_size = header->attr_entry_size;
    if (entry_size < PERF_ATTR_SIZE_VER0 + AUX_SECTION_SIZE || entry_size > MAX_ATTR_ENTRY_SIZE)
        return damaged(name, AUX_HEADER_AT_ATTR_ENTRY_SIZE,
                       "the size of an event's description is impossible");
    if (header->attrs.size % entry_size)
        return damaged(
            name, AUX_HEADER_AT_ATTR_ENTRY_SIZE,
            "the size of an event's description does not divide that of their list, at 0x20");
    if (header->attrs.size && header->attrs.offset < AUX_MIN(header_size, AUX_FILE_HEADER_SIZE))
        return damaged(name, AUX_HEADER_AT_ATTRS, "the events overlap it");
    if (header->attrs.offset < aux_section_end(header->data) &&
        aux_section_end(header->attrs) > header->data.offset)
        return damaged(name,
                       header->attrs.offset < header->data.offset ? AUX_HEADER_AT_ATTRS_SIZE
                                                                  : AUX_HEADER_AT_ATTRS,
                       "the events overlap the records");
    return NULL;
}

/*
 * The bits are an array of `long`, whose size the file does not give. It matters only to a
 * big-endian one, where the wrong guess moves HOSTNAME, which perf always writes.
 */
static void read_feature_bits(struct aux_cursor *cursor, struct aux_header *header)
{
    for (size_t i = 0; i < AUX_COUNT(header->features); i++)
        header->features[i] = aux_cursor_number(cursor, 8, header->big_endian);
    if (header->big_endian && !aux_header_has(header, AUX_FEATURE_HOSTNAME) &&
        aux_header_has(header, 32 + AUX_FEATURE_HOSTNAME))
        for (size_t i = 0; i < AUX_COUNT(header->features); i++)
            header->features[i] = header->features[i] << 32 | header->features[i] >> 32;
}

static void read_file_form(struct aux_cursor *cursor, uint64_t header_size,
                           struct aux_header *header)
{
    header->attr_entry_size = aux_cursor_number(cursor, 8, header->big_endian);
    header->attrs = aux_section_read(cursor, header->big_endian);
    header->data = aux_section_read(cursor, header->big_endian);
    const bool growing = aux_section_read(cursor, header->big_endian).offset == AUX_HEADER_GROWING;
    if (header_size >= AUX_FILE_HEADER_SIZE)
        read_feature_bits(cursor, header);
    header->form = header->data.size && !growing ? AUX_FORM_FILE : AUX_FORM_UNFINISHED;
}

struct aux_error *aux_header_points_past(const char *name, const char *part, unsigned field,
                                         size_t file_size)
{
    return aux_error_create(
        AUX_ERROR_INPUT,
        "the header's field for the %s, at offset %#x, points past the end of %s, which is damaged "
        "or truncated at offset %#zx: copy or record it again",
        part, field, name, file_size);
}

struct aux_error *aux_header_parse(const char *name, struct aux_bytes file,
                                   struct aux_header *header)
{
    AUX_TRY(check_magic(name, file));
    struct aux_cursor cursor = aux_cursor_over(file);
    aux_cursor_take(&cursor, MAGIC_SIZE);
    const uint64_t size = aux_cursor_number(&cursor, 8, is_big_endian(file));
    *header = (struct aux_header){.form = AUX_FORM_PIPE,
                                  .big_endian = is_big_endian(file),
                                  .data.offset = AUX_PIPE_HEADER_SIZE};
    if (size != AUX_PIPE_HEADER_SIZE)
        read_file_form(&cursor, size, header);

    if (cursor.overrun)
        return aux_error_create(AUX_ERROR_INPUT,
                                "%s is truncated at offset %#zx, before its first record: copy or "
                                "record it again",
                                name, file.size);
    if (header->data.offset > file.size)
        return aux_header_points_past(name, "records", AUX_HEADER_AT_DATA, file.size);
    if (header->form != AUX_FORM_PIPE)
        AUX_TRY(check_file_form(name, header, size));
    if (header->form != AUX_FORM_FILE)
        header->data.size = UINT64_MAX - header->data.offset;
    return NULL;
}
