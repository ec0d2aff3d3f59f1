/*
 * Gives a flow its times and its context, from a segment's clock.
 *
 * A flow that only counts needs the time for two things: a gap, and to learn which thread runs. So
 * there the clock stays behind, and catches up only at a gap, or when the sideband shows that the
 * context changes before the next PSB.
 */
#pragma once

#include "decode/pt/config.h"
#include "decode/pt/psb.h"

struct aux_pt_timing {
    struct aux_flow *flow;
    const struct aux_timebase *timebase;
    bool eager; /* Each timing packet goes to the clock as the walk reads it. */
    struct aux_pt_clock clock;
    struct aux_pt_reader behind; /* How far the clock has got, if it is not eager. */
    uint64_t time;               /* The clock's, if it is eager. */
    uint64_t horizon;            /* The time of the next PSB, or UINT64_MAX. */
    uint64_t horizon_ticks;      /* The same, or 0. */
    bool enabled_at_horizon;

    bool counts_cycles, has_cyc;
    bool cycles_are_news; /* A packet has told of them since the last note. */
    double cycles;        /* That ran with tracing on, and are in no note yet. */
};

/* `reader` has just read the segment's PSB+. `next` is that of the next segment. */
void aux_pt_timing_init(struct aux_pt_timing *timing, const struct aux_pt_config *config,
                        const struct aux_segment *segment, const struct aux_pt_reader *reader,
                        const struct aux_pt_psb *next, struct aux_flow *flow);

static inline uint64_t aux_pt_timing_now(const struct aux_pt_timing *timing)
{
    return timing->clock.now ? aux_ticks_to_time(timing->timebase, timing->clock.now) : 0;
}

void aux_pt_timing_add_cycles(struct aux_pt_timing *timing, const struct aux_pt_packet *packet,
                              uint64_t ticks_before, bool enabled);
/* Notes the cycles that have run. */
void aux_pt_timing_note_cycles(struct aux_pt_timing *timing);
/* The same for those up to the next segment. */
void aux_pt_timing_finish(struct aux_pt_timing *timing, bool enabled);

static inline void aux_pt_timing_take(struct aux_pt_timing *timing,
                                      const struct aux_pt_packet *packet,
                                      const struct aux_pt_reader *reader, bool enabled)
{
    const uint64_t before = timing->clock.now;
    if (timing->eager && aux_pt_clock_take(&timing->clock, packet, reader)) {
        timing->flow->ticks = timing->clock.now;
        timing->time = aux_pt_timing_now(timing);
    }
    if (AUX_UNLIKELY(timing->counts_cycles))
        aux_pt_timing_add_cycles(timing, packet, before, enabled);
}

/*
 * Gives the clock's time to the events that follow. Call it once a packet is bound to its
 * instruction: those on the way there ran before the packet, and keep the earlier time.
 */
static inline void aux_pt_timing_stamp(struct aux_pt_timing *timing)
{
    if (timing->eager)
        timing->flow->time = AUX_MAX(timing->flow->time, timing->time);
    if (AUX_UNLIKELY(timing->cycles_are_news))
        aux_pt_timing_note_cycles(timing);
}

/* The same, whether or not the clock is eager. */
void aux_pt_timing_stamp_gap(struct aux_pt_timing *timing, const struct aux_pt_reader *reader);
/* On entering user space, adds perf's guess at the time taken since the last timing packet. */
void aux_pt_timing_estimate(struct aux_pt_timing *timing);

/* Whether the context holds to the end of the segment. */
static inline bool aux_pt_timing_is_settled(const struct aux_pt_timing *timing)
{
    const uint64_t until = timing->flow->context.until;
    return until == UINT64_MAX || until > timing->horizon;
}

/* Brings the context up to date, after a far transfer or, if `enabling`, as tracing starts. */
void aux_pt_timing_update_context(struct aux_pt_timing *timing, const struct aux_pt_reader *reader,
                                  bool enabling);
/* The kernel has reached the function that switches threads. */
void aux_pt_timing_switch_thread(struct aux_pt_timing *timing, const struct aux_pt_reader *reader);
