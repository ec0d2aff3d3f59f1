/* What follows each thread from CPU to CPU: its call stack and its last branches. */
#pragma once

#include "session/merge.h"
#include "synth/breaks.h"
#include "synth/history.h"
#include "synth/itrace.h"
#include "synth/stack.h"

struct aux_track {
    struct aux_stack stack;
    struct aux_history history;
    uint64_t visit; /* The last stretch that was checked and has it. */
};

/* All zeros, and then the first three fields, is a tracker that has seen nothing. */
struct aux_tracker {
    bool keeps_stacks;
    size_t history_size; /* 0 if it keeps none. */
    struct aux_breaks breaks;

    size_t breaks_passed;
    uint64_t visits; /* How many stretches have been checked. */
    AUX_VEC(struct aux_track *) tracks;
    struct aux_table by_owner;
};

void aux_tracker_deinit(struct aux_tracker *tracker);

/* The track of whoever runs in `context`. NULL when memory runs out. */
struct aux_track *aux_tracker_find(struct aux_tracker *tracker, const struct aux_context *context);
/* Forgets the past of the threads that have a break up to `time`. */
void aux_tracker_pass_breaks(struct aux_tracker *tracker, uint64_t time);
void aux_track_forget(struct aux_track *track);
/* Clears `apart` if two stretches of trace share a track. False when memory runs out. */
AUX_MUST_USE bool aux_tracker_check_apart(struct aux_tracker *tracker,
                                          const struct aux_merge *events, bool *apart);

/*
 * Gives `event`, of `batch`, the call chain and last branches of a sample at `ip`. A sample of the
 * file's own is `late`: the trace has gone on past it. False when memory runs out.
 */
AUX_MUST_USE bool aux_track_add_chain(const struct aux_track *track, size_t most, uint64_t ip,
                                      bool late, struct aux_batch *batch, struct aux_event *event);
AUX_MUST_USE bool aux_track_add_history(const struct aux_track *track, size_t most, uint64_t ip,
                                        bool late, struct aux_batch *batch,
                                        struct aux_event *event);
