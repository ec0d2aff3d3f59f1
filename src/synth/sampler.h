/* Picks instruction samples from a flow, at the same instructions as perf does. */
#pragma once

#include "data/timebase.h"
#include "synth/itrace.h"

/* Each queue has a period of its own, which runs on across segments and threads. */
struct aux_period_state {
    uint64_t since_sample; /* Instructions. */
    uint64_t time;         /* Of the last event. */
    uint64_t window;       /* The first tick of the period that was sampled last. */
    bool continuous;       /* Tracing has stayed on since then. */
};

struct aux_sampler {
    uint64_t instructions, ticks; /* The period. One of the two is 0. */
    uint16_t branches;
    struct aux_period_state *queues;
    struct aux_batch made;
};

AUX_MUST_USE struct aux_error *aux_sampler_init(struct aux_sampler *sampler,
                                                const struct aux_itrace *itrace,
                                                const struct aux_timebase *timebase,
                                                size_t queue_count);
void aux_sampler_deinit(struct aux_sampler *sampler);

/* Replaces the next batch of a queue with its samples, its gaps and the branches that are wanted.
 */
AUX_MUST_USE struct aux_error *aux_sampler_apply(struct aux_sampler *sampler, size_t queue,
                                                 struct aux_batch *batch);
