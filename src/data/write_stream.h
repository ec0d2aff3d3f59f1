/* The bytes of a perf.data on their way to a descriptor, with the kernel's records compressed. */
#pragma once

#include "data/writer.h"

#include <zstd.h>

enum {
    /* A COMPRESSED record holds no more than this, so even random bytes fit in one. */
    AUX_COMPRESSED_CHUNK = 60 * 1024
};

struct aux_data_stream {
    struct aux_data_output output;
    struct aux_text pending;
    struct aux_text plain; /* Records that wait to be compressed. They follow `pending`. */
    ZSTD_CCtx *zstd;
    struct aux_data_totals totals; /* Its `file_bytes` counts what is pending too. */
};

AUX_MUST_USE struct aux_error *aux_data_stream_init(struct aux_data_stream *stream,
                                                    const struct aux_data_output *output);
void aux_data_stream_deinit(struct aux_data_stream *stream);

/* Appends bytes as they are. Afterwards `file_bytes` is the offset of their end. */
AUX_MUST_USE struct aux_error *aux_data_stream_put(struct aux_data_stream *stream,
                                                   struct aux_bytes bytes);
/* Appends a record, compressed if the output is. */
AUX_MUST_USE struct aux_error *aux_data_stream_pack(struct aux_data_stream *stream,
                                                    struct aux_bytes record);
AUX_MUST_USE struct aux_error *aux_data_stream_flush(struct aux_data_stream *stream);
