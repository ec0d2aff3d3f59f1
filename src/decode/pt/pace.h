/* What the two walks that give events share: their way through a run's tokens and its time. */
#pragma once

#include "decode/pt/moments.h"
#include "decode/pt/walker.h"

enum {
    /* How many more steps of a run may need no token than it has tokens. It bounds the events. */
    AUX_PT_SPARE_STEPS = 64,
    AUX_PT_CALL_RING = 2 * AUX_PT_RETURN_DEPTH, /* So the slot past the top is always free. */
};

/* It reaches the walker only if the run succeeds. */
struct aux_pt_pace {
    const struct aux_pt_run *run;
    const struct aux_pt_moments *moments;
    size_t at;         /* The next token. */
    size_t tips;       /* How many have been used. */
    unsigned deferred; /* TIPs that were used before their tokens came up. */
    uint64_t last_ip;
    size_t free_steps;
    struct aux_counts counts;
    struct aux_event *event;
    uint32_t stint;
    uint16_t state_flags;
    unsigned top, depth; /* Of the walk's ring of calls. */

    uint64_t floor;      /* No event is earlier. A deferred TIP is later than the tokens near it. */
    size_t last_tick;    /* The token before which the clock last moves, until it has. */
    uint64_t ticks_base; /* The ticks, less `counts.instructions`. */
};

static AUX_ALWAYS_INLINE struct aux_pt_pace aux_pt_pace_start(const struct aux_pt_walker *walker,
                                                              const struct aux_pt_run *run,
                                                              const struct aux_pt_moments *moments)
{
    const struct aux_flow *flow = walker->flow;
    size_t last_tick = run->total.timings ? (size_t)run->total.tokens : SIZE_MAX;
    while (run->total.timings && last_tick && run->moments[last_tick - 1] == run->total.timings)
        last_tick--;
    return (struct aux_pt_pace){.run = run,
                                .moments = moments,
                                .last_ip = walker->reader.last_ip,
                                .free_steps = run->total.tokens + AUX_PT_SPARE_STEPS,
                                .event = flow->batch->events.items + flow->batch->events.count,
                                .stint = (uint32_t)flow->batch->stints.count,
                                .state_flags = flow->state_flags,
                                .top = walker->returns.depth,
                                .depth = walker->returns.depth,
                                .floor = flow->time,
                                .last_tick = last_tick,
                                .ticks_base = flow->ticks};
}

/* Events have the time of the last token that was taken. */
static AUX_ALWAYS_INLINE uint64_t aux_pt_pace_time(const struct aux_pt_pace *pace)
{
    const uint64_t time = pace->at ? pace->moments->times[pace->run->moments[pace->at - 1]] : 0;
    return AUX_MAX(time, pace->floor);
}

/* Unless the events have ticks, only the flow does, and only the run's last moment matters. */
static AUX_ALWAYS_INLINE void aux_pt_pace_last_tick(struct aux_pt_pace *pace, uint64_t instructions)
{
    pace->ticks_base = pace->moments->ticks[pace->run->total.timings] - instructions;
    pace->last_tick = SIZE_MAX;
}

static AUX_ALWAYS_INLINE bool aux_pt_pace_tip_is_last_tick(const struct aux_pt_pace *pace)
{
    return AUX_UNLIKELY(pace->run->tips[pace->tips].timings == pace->run->total.timings &&
                        pace->last_tick != SIZE_MAX);
}

/* Whether the next TIP is for a block that ends in `exit`, with `token` next. */
static AUX_ALWAYS_INLINE bool aux_pt_pace_has_tip(const struct aux_pt_pace *pace,
                                                  enum aux_exit exit, unsigned token)
{
    const bool is_next = token == AUX_PT_TOKEN_TIP;
    return exit == AUX_EXIT_INDIRECT ? is_next || aux_pt_run_defers(pace->run, pace->at, pace->tips)
                                     : exit == AUX_EXIT_RETURN && is_next;
}

/* Takes that TIP, and gives its address. */
static AUX_ALWAYS_INLINE uint64_t aux_pt_pace_take_tip(struct aux_pt_pace *pace, enum aux_exit exit,
                                                       unsigned token)
{
    const bool pops = (exit == AUX_EXIT_RETURN) & (pace->depth != 0);
    pace->top -= pops;
    pace->depth -= pops;
    pace->at += token == AUX_PT_TOKEN_TIP;
    pace->deferred += token != AUX_PT_TOKEN_TIP;
    pace->floor = pace->moments->times[pace->run->tips[pace->tips].timings];
    return pace->last_ip = aux_pt_run_target(pace->run, pace->tips++, pace->last_ip);
}

/* Gives the slot of the ring to write, whether or not the branch `pushes`. */
static AUX_ALWAYS_INLINE unsigned aux_pt_pace_push(struct aux_pt_pace *pace, bool pushes)
{
    const unsigned slot = pace->top % AUX_PT_CALL_RING;
    pace->top += pushes;
    pace->depth += pushes & (pace->depth < AUX_PT_RETURN_DEPTH);
    return slot;
}

/* Gives the slot of the last call. There must be one. */
static AUX_ALWAYS_INLINE unsigned aux_pt_pace_pop(struct aux_pt_pace *pace)
{
    pace->depth--;
    return --pace->top % AUX_PT_CALL_RING;
}

/* The slot of the call with `below` calls under it. */
static AUX_ALWAYS_INLINE unsigned aux_pt_pace_slot(const struct aux_pt_pace *pace, unsigned below)
{
    return (pace->top - pace->depth + below) % AUX_PT_CALL_RING;
}

/* Writes the part of the next event that needs no look at its block. */
static AUX_ALWAYS_INLINE void aux_pt_pace_start_event(const struct aux_pt_pace *pace,
                                                      const struct aux_block *block, bool taken,
                                                      uint64_t target, uint64_t ticks)
{
    struct aux_event *event = pace->event;
    event->time = aux_pt_pace_time(pace);
    event->target = target & -(uint64_t)taken;
    event->block = block;
    event->ticks = ticks;
    event->type = taken ? AUX_EVENT_BRANCH : AUX_EVENT_RUN;
}

/* Writes the rest, for a block at `ip`. */
static AUX_ALWAYS_INLINE void aux_pt_pace_finish_event(const struct aux_pt_pace *pace,
                                                       struct aux_event *event,
                                                       const struct aux_block *block, uint64_t ip)
{
    const unsigned last = aux_block_last(block);
    event->ip = ip + last;
    event->annex = 0;
    event->stint = pace->stint;
    event->depth = 0;
    event->flags = block->last.flags | pace->state_flags;
    event->at = (uint16_t)last;
    event->instructions = block->instructions;
}

/* Leaves the caller to fill the ring of return addresses, from its start. */
static AUX_ALWAYS_INLINE void aux_pt_pace_commit(const struct aux_pt_pace *pace,
                                                 struct aux_pt_walker *walker, uint64_t ip)
{
    struct aux_flow *flow = walker->flow;
    flow->batch->events.count = (size_t)(pace->event - flow->batch->events.items);
    flow->counts.instructions += pace->counts.instructions;
    flow->counts.taken_branches += pace->counts.taken_branches;
    flow->counts.calls += pace->counts.calls;
    aux_flow_move(flow, ip);
    aux_flow_block(flow);
    flow->time = aux_pt_pace_time(pace);
    flow->ticks = pace->ticks_base + pace->counts.instructions;
    walker->returns.top = walker->returns.depth = pace->depth;
    walker->timing.clock = pace->moments->clock;
    walker->timing.time = aux_pt_timing_now(&walker->timing);
    walker->reader.at = aux_pt_run_end(pace->run);
    walker->reader.last_ip = pace->last_ip;
}
