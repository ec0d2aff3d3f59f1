/* Shares out a loaded session's trace by bytes, for results that need no order. */
#pragma once

#include "analyse/gaps.h"
#include "session/consumer.h"

/* All zeros is an empty one. */
struct aux_shard_slice {
    struct aux_portions portions;
    /* A gap of the first portion before this time may have been moved up by one that is unseen. */
    uint64_t sure_from;
};

/* Takes the `shard`th of `count` equal parts, from 0. False when memory runs out. */
AUX_MUST_USE bool aux_shard_slice_cut(struct aux_shard_slice *slice,
                                      const struct aux_session *session, unsigned shard,
                                      unsigned count);

/*
 * A queue's times never go back, so those of a slice depend on the last event before it. This looks
 * for that in `reach` bytes.
 */
AUX_MUST_USE struct aux_error *aux_shard_slice_lead_in(struct aux_shard_slice *slice,
                                                       struct aux_session *session,
                                                       const struct aux_selection *selection,
                                                       unsigned workers, uint64_t reach);
/* Whether that was far enough for these gaps, which are the slice's. */
bool aux_shard_slice_is_sure(const struct aux_shard_slice *slice, const struct aux_gap_log *gaps);
