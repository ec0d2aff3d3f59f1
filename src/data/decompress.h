/*
 * The records within COMPRESSED and COMPRESSED2 records. One zstd stream runs through all of a
 * file's, and a record may start in one and end in a later one.
 */
#pragma once

#include "base/error.h"
#include "data/frame.h"

#include <zstd.h>

/* All zeros is a new one. It holds zstd's window, at most 128 MB, and a buffer of fixed size. */
struct aux_decompressor {
    ZSTD_DStream *stream;
    ZSTD_inBuffer input;
    ZSTD_outBuffer output;
    size_t taken; /* How much of the output has been handed out. */
    bool big_endian;
    bool drained; /* zstd has nothing more until it gets more input. */
};

void aux_decompressor_deinit(struct aux_decompressor *decompressor);

/* Starts on a compressed record, which may be cut. Damage is an AUX_ERROR_INPUT with its cause. */
AUX_MUST_USE struct aux_error *aux_decompressor_feed(struct aux_decompressor *decompressor,
                                                     const struct aux_frame *compressed);

/* Frames the next whole record, which lasts until the next call. Its type is 0 if there is none. */
AUX_MUST_USE struct aux_error *aux_decompressor_next(struct aux_decompressor *decompressor,
                                                     struct aux_frame *frame);

/* Whether it holds the start of a record whose end has not come. */
static inline bool aux_decompressor_waits(const struct aux_decompressor *decompressor)
{
    return decompressor->taken < decompressor->output.pos;
}

static inline bool aux_is_compressed(uint32_t type)
{
    return type == AUX_RECORD_COMPRESSED || type == AUX_RECORD_COMPRESSED2;
}
