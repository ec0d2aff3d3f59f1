/* What a caller's decoder holds of the flow. */
#pragma once

#include "data/timebase.h"
#include "flow/flow.h"

struct aux_walk {
    struct aux_flow *flow;
    const struct aux_timebase *timebase;
};

/* Starts a segment whose clock is at `ticks`, or is not known if that is 0. */
void aux_walk_init(struct aux_walk *walk, struct aux_flow *flow,
                   const struct aux_timebase *timebase, uint64_t ticks);
