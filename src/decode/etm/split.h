/*
 * Takes chunks of frames apart by trace id, on all workers at once. No chunk waits to learn which
 * id the one before it ended with: its first bytes stay AUX_ID_INHERITED.
 */
#pragma once

#include "decode/etm/chunks.h"

/* Some bytes of one id, or with none, a barrier or the id that a chunk ends with. */
struct aux_strand {
    const struct aux_chunk *chunk;
    struct aux_bytes bytes;
    uint8_t id;
};

/* Neighbouring chunks, which one worker takes. */
struct aux_split_job {
    const struct aux_chunk *begin, *end;
    size_t store_offset; /* From here on, it has room for as many bytes as its frames. */
    AUX_VEC(struct aux_strand) strands; /* In order. Each chunk of frames has one at least. */
    struct aux_error *error;
};

/*
 * The strands of one id are joined as far as the next barrier, unless `keeps_order` asks for the
 * order among ids. A job has at most AUX_MAX_CHUNK bytes of frames.
 */
void aux_etm_split(struct aux_split_job *jobs, size_t count, const struct aux_store *store,
                   bool keeps_order, unsigned workers);
