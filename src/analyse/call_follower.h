/*
 * Turns one strand's flow into the events of call_stream.h, by watching what it does to its stack.
 *
 * The flow gives an event wherever control leaves a scope, so all that ran since the last event ran
 * in the scope of the next one's block. A frame is therefore opened one event late, with the time
 * and the count of the call, and no target is looked up.
 */
#pragma once

#include "analyse/call_stream.h"
#include "synth/stack.h"

enum {
    AUX_OUTLET_EVENTS = 512,
    AUX_OUTLET_PLACE_BITS = 12,
};

/* What the followers of one run share. */
struct aux_call_outlet {
    const struct aux_call_sink *sink;
    struct aux_scopes *scopes;
    bool has_every_run;      /* The flow gives every block, in place of the counts in `ran`. */
    struct aux_error *error; /* The first. After it, the sink gets nothing. */
    const struct aux_strand *strand; /* Whose `events` are. */
    uint64_t frames_reopened;        /* That count against the limit. */
    size_t count;
    struct aux_call_event events[AUX_OUTLET_EVENTS];
    struct aux_call_place {
        uint64_t address;
        const struct aux_scope *scope;
        uint32_t view;
        bool starts_function;
    } places[1 << AUX_OUTLET_PLACE_BITS]; /* A cache. */
};

/* Hands the events to the sink. It must be done before another follower moves. */
void aux_outlet_flush(struct aux_call_outlet *outlet);
void aux_outlet_fail(struct aux_call_outlet *outlet, struct aux_error *error);

/* All zeros, and then the first three fields, is one that has seen nothing. */
struct aux_follower {
    struct aux_strand strand;
    struct aux_call_outlet *outlet;
    struct aux_stack *stack;

    /* Outermost first. Those of the stack that are not here yet open when they are needed. */
    AUX_VEC(const struct aux_scope *) open;
    uint64_t time, instructions;
    uint64_t reopened_at; /* Its instructions when it last opened frames that were waiting. */
    uint64_t next_ip;     /* Where the last event led, until its scope has been taken in. Else 0. */
    bool called;          /* The last event pushed the innermost frame. */
    bool returned;        /* It was a return. */

    bool is_away;
    enum aux_absence absence;
    bool jumped_out;       /* Of an address filter, so its frame may end unseen. */
    uint64_t switched_out; /* When it left the CPU, if it has not been seen since. Else 0. */
    bool was_preempted;
};

void aux_follower_deinit(struct aux_follower *follower);

/* Takes events of the flow that are selected. */
void aux_follower_show(struct aux_follower *follower, const struct aux_batch *batch,
                       const struct aux_event *events, size_t count);
/* Takes one that is not, which only the stack needs. */
void aux_follower_hide(struct aux_follower *follower, const struct aux_event *event);
/* Closes every frame, since what follows is not continuous with what came before. */
void aux_follower_cut(struct aux_follower *follower);

void aux_follower_switch_out(struct aux_follower *follower, uint64_t time, bool preempted);
/* Does nothing unless the strand is off the CPU. */
void aux_follower_switch_in(struct aux_follower *follower, uint64_t time);
