/*
 * Finds out how many bytes of each trace id the chunks of frames hold, on all workers at once. No
 * chunk waits to learn which id the one before it ended with: its first bytes stay
 * AUX_ID_INHERITED.
 */
#pragma once

#include "decode/etm/chunks.h"

enum {
    /* A job ends with the chunk that gives it this many bytes of frames. */
    AUX_SPLIT_JOB_BYTES = 1 << 20
};

/* Some bytes of one id, or with none, a barrier or the id that a chunk ends with. */
struct aux_strand {
    const struct aux_chunk *chunk;
    struct aux_parcel parcel;
};

/* Neighbouring chunks, which one worker takes. */
struct aux_split_job {
    const struct aux_chunk *begin, *end;
    AUX_VEC(struct aux_strand) strands; /* In order. Each chunk of frames has one at least. */
    bool succeeded;                     /* Or else memory ran out. */
};

/*
 * The strands of one id are joined as far as the next barrier, unless `keeps_order` asks for the
 * order among ids.
 */
void aux_etm_split(struct aux_split_job *jobs, size_t count, bool keeps_order,
                   const struct aux_demux_options *options);
