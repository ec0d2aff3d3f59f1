/*
 * One walker's run, as the counting loop (count.c) follows it. This is all that the loop leaves
 * out: getting a run ready, the rare steps, and handing the result to the walker.
 *
 * The loop goes from node to node, with no addresses. A lane knows where the code of its run is
 * mapped, and a run ends before it has the same code in two places. Within a run, its return stack
 * has no bound: it follows a compressed return that no CPU would give, where the plain walk stops.
 */
#pragma once

#include "decode/pt/walker.h"

enum {
    /* How many nodes of one run may need no token. It bounds the stack, and code that loops. */
    AUX_PT_MAX_FREE_STEPS = 4096,
    AUX_PT_MAX_STEPS = AUX_PT_RUN_MAX_TOKENS + AUX_PT_MAX_FREE_STEPS,
    /* The slot of the top frame as a run starts. It cannot pop so many. */
    AUX_PT_FIRST_TOP = AUX_PT_RUN_MAX_TIPS + AUX_PT_RETURN_DEPTH,
    AUX_PT_MAX_BASES = 64,
};

struct aux_pt_lane {
    struct aux_pt_walker *walker;
    struct aux_node *node; /* The next to run, or NULL if the run has failed. */
    void **top;            /* Of `frames`. */
    aux_step *step;        /* The end of `path`, or NULL if nobody needs that. */
    size_t at, end;        /* Among the run's tokens. The TIPs before `end` are looked up. */
    struct aux_counts counts;

    struct aux_pt_reader after; /* The walker's, if the run succeeds. */
    uint32_t key;
    unsigned free_steps;
    size_t found; /* How many TIPs have been looked up. */
    size_t base_count;
    struct aux_base bases[AUX_PT_MAX_BASES];
    uint64_t entered[256]; /* Some of their addresses, plus one, by a hash. */

    struct aux_pt_run run;
    /* By token: what it adds to a link. Each TIP that is looked up gets its own even token. */
    uintptr_t addends[UINT8_MAX + 1];
    /* The AUX_LINK_RETURN of each open call. Those from before the run are all one marked link. */
    void *frames[AUX_PT_FIRST_TOP + AUX_PT_MAX_STEPS + 2];
    aux_step path[AUX_PT_MAX_STEPS];
};

void aux_pt_lane_init(struct aux_pt_lane *lane);

/* Gets the next run of the lane's walker ready. False if the plain walk has to go on. */
bool aux_pt_lane_load(struct aux_pt_lane *lane);
/* At `end`: moves that on, if the run has more tokens. */
bool aux_pt_lane_extend(struct aux_pt_lane *lane);
/* Spends the token `at` on `node`, whatever they are. Gives the next node, or NULL if it fails. */
struct aux_node *aux_pt_lane_step(struct aux_pt_lane *lane, struct aux_node *node, size_t at);
/* Moves the walker past the run. If that has failed, it leaves the run to the plain walk. */
void aux_pt_lane_commit(struct aux_pt_lane *lane);
