/* What the clock reads after each timing packet of a run. */
#pragma once

#include "decode/pt/scan.h"
#include "decode/pt/timing.h"

/* Index 0 is for before the first packet. */
struct aux_pt_moments {
    struct aux_pt_clock clock; /* After the last. */
    uint64_t ticks[AUX_PT_RUN_MAX_TIMINGS + 1];
    uint64_t times[AUX_PT_RUN_MAX_TIMINGS + 1];
};

/*
 * `reader` is at the start of `run`. False if a packet does not tell the time, which the plain walk
 * takes in its own way.
 */
bool aux_pt_moments_read(struct aux_pt_moments *moments, const struct aux_pt_timing *timing,
                         struct aux_pt_reader reader, const struct aux_pt_run *run);
