/* The latency of each call of one function, and why a slow call was slow. */
#pragma once

#include "analyse/explanation.h"

struct aux_calls_options {
    const char *function;
    const char *binary; /* NULL for all. */
    unsigned top;       /* How many of the slowest calls to list. */
    unsigned explain;   /* The rank of the call to explain, from 1 to `top`. 0 for none. */
    bool outermost;     /* Calls within another of the function are left out. */
    bool in_instructions;
};

struct aux_calls {
    bool has_flow; /* Some instruction was decoded. */
    bool has_clock;
    bool has_switches;    /* Without them, time off the CPU looks like time in the kernel. */
    bool in_instructions; /* Latencies are. Otherwise they are nanoseconds. */
    struct aux_call_target target;
    size_t threads;
    struct aux_latencies latencies; /* Of the whole calls. */
    struct aux_longest_calls slowest;
    uint64_t nested, unwound; /* Among the whole calls. */
    uint64_t cut_count;
    struct aux_longest_calls cut;
    unsigned explained; /* A rank, or 0 if no call is slower than the median, or none was asked. */
    struct aux_explanation explanation;
    struct aux_gap_log gaps;
    struct aux_scopes *scopes; /* Holds the names. */
};

/*
 * Fills `calls`, which starts as all zeros and must be deinitialised even on failure. It loads the
 * session, which has to keep its records.
 */
AUX_MUST_USE struct aux_error *aux_calls_compute(struct aux_calls *calls,
                                                 struct aux_session *session,
                                                 const struct aux_selection *selection,
                                                 const struct aux_run_options *run,
                                                 const struct aux_calls_options *options);
void aux_calls_deinit(struct aux_calls *calls);
