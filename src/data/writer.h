/*
 * Writes perf.data, in file or pipe form. After each flush, what has been written is a file that
 * both we and perf read. After an error, the writer can only be destroyed.
 */
#pragma once

#include "base/text.h"
#include "data/record.h"

enum {
    AUX_RECORD_MAX = UINT16_MAX & ~7 /* The largest record that is a multiple of 8 bytes. */
};

struct aux_data_output {
    int descriptor;   /* It stays the caller's. In file form, an empty regular file. */
    const char *name; /* For messages. */
    bool pipe_form;
    int compression_level; /* zstd's, or 0. As in perf, only the kernel's records are compressed. */
};

struct aux_data_event {
    struct aux_bytes attr; /* A perf_event_attr of any version. */
    const char *name;      /* May be NULL. */
    const uint64_t *ids;
    size_t id_count;
};

struct aux_data_totals {
    uint64_t file_bytes, trace_bytes;
    uint64_t before_compression, after_compression;
};

struct aux_data_writer;

/* Writes nothing yet. */
AUX_MUST_USE struct aux_error *aux_data_writer_create(const struct aux_data_output *output,
                                                      struct aux_data_writer **result);
/* Without aux_data_finish(), the output stays as the last flush left it. */
void aux_data_writer_destroy(struct aux_data_writer *writer);

/*
 * These three copy their arguments, and may come at any time. In file form, events that follow the
 * first record, and features and build ids, reach the file only when it is finished.
 */
AUX_MUST_USE struct aux_error *aux_data_add_event(struct aux_data_writer *writer,
                                                  const struct aux_data_event *event);
/*
 * Sets a feature section of any kind. The writer makes its own AUXTRACE and COMPRESSED, and ignores
 * those given. It makes BUILD_ID and EVENT_DESC unless they are given.
 */
AUX_MUST_USE struct aux_error *aux_data_set_feature(struct aux_data_writer *writer,
                                                    unsigned feature, struct aux_bytes contents);
AUX_MUST_USE struct aux_error *aux_data_add_build_id(struct aux_data_writer *writer,
                                                     const char *path,
                                                     const struct aux_build_id *id, bool kernel);

/* Writes one whole record of any type that no payload follows or, uncompressed, several. */
AUX_MUST_USE struct aux_error *aux_data_write_record(struct aux_data_writer *writer,
                                                     struct aux_bytes record);
/* Makes a record of `body`, padded to 8 bytes. */
AUX_MUST_USE struct aux_error *aux_data_write(struct aux_data_writer *writer, uint32_t type,
                                              uint16_t misc, struct aux_bytes body);
/* Writes an AUXTRACE record and indexes it. Its trace is `buffer->trace` and then `rest`. */
AUX_MUST_USE struct aux_error *aux_data_write_buffer(struct aux_data_writer *writer,
                                                     const struct aux_buffer_record *buffer,
                                                     struct aux_bytes rest);
/* Tracepoint formats: a feature in file form, and a record in pipe form. */
AUX_MUST_USE struct aux_error *aux_data_write_tracing_data(struct aux_data_writer *writer,
                                                           struct aux_bytes formats);

AUX_MUST_USE struct aux_error *aux_data_flush(struct aux_data_writer *writer);
/* Flushes, and in file form adds the features. */
AUX_MUST_USE struct aux_error *aux_data_finish(struct aux_data_writer *writer);

struct aux_data_totals aux_data_totals(const struct aux_data_writer *writer);

/* The pieces of records and features. */
void aux_put_u32(struct aux_text *bytes, uint32_t value);
void aux_put_u64(struct aux_text *bytes, uint64_t value);
void aux_put_bytes(struct aux_text *bytes, struct aux_bytes more);
void aux_put_zeros(struct aux_text *bytes, size_t count);
/* A string as records hold it: with 1 to 8 NULs, to a multiple of 8 bytes. */
void aux_put_name(struct aux_text *bytes, const char *name);
/* Adds zeros until the size is a multiple of `alignment`. */
void aux_put_padding(struct aux_text *bytes, size_t alignment);
/* A string as features hold it: a length, and that many bytes with at least one NUL. */
void aux_put_string(struct aux_text *bytes, const char *string);
/* Starts a record, and returns its place for aux_put_record_end(), which pads it and sets its size.
 */
size_t aux_put_record_start(struct aux_text *bytes, uint32_t type, uint16_t misc);
void aux_put_record_end(struct aux_text *bytes, size_t start);

static inline struct aux_bytes aux_text_bytes(const struct aux_text *text)
{
    return (struct aux_bytes){(const uint8_t *)text->items, text->count};
}
