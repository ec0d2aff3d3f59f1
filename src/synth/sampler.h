/*
 * What is made of a queue's flow on its own: samples at the same instructions as perf picks, and
 * the instructions and cycles between them.
 */
#pragma once

#include "data/timebase.h"
#include "synth/itrace.h"

/* Totals of one queue, at some event. */
struct aux_tally {
    uint64_t instructions, cycles;
};

/* It runs on across segments and threads. */
struct aux_sampler_queue {
    uint64_t since_sample; /* Instructions. */
    uint64_t time;         /* Of the last event. */
    uint64_t window;       /* The first tick of the period that was sampled last. */
    bool continuous;       /* Tracing has stayed on since then. */

    struct aux_tally now;
    uint64_t earlier_cycles; /* Without those noted for the coming event. */
    uint64_t known_cycles;   /* At the last sample or branch that a note was for. */
    bool fresh, rough;       /* A note is for the coming event; notes are of the rough kind. */
    struct aux_tally at_branch, at_sample, at_cycles_sample;
    uint8_t frequency; /* The last that was noted. */
};

struct aux_sampler {
    const struct aux_itrace *itrace;
    uint64_t ticks; /* The period, or 0 if it is in instructions. */
    struct aux_needs kept;
    bool ipc;
    AUX_VEC(struct aux_sampler_queue) queues;
    /* What one event gives: at most two samples for each instruction, and itself. */
    struct aux_event made[2 * AUX_BLOCK_MAX_INSTRUCTIONS + 1];
    size_t made_count;
};

/* `kept` says which branches to leave in the batches. */
void aux_sampler_init(struct aux_sampler *sampler, const struct aux_itrace *itrace,
                      const struct aux_timebase *timebase, struct aux_needs kept, bool ipc);
void aux_sampler_deinit(struct aux_sampler *sampler);

/* Takes the runs and cycles out of the next batch of a queue, and puts samples in. */
AUX_MUST_USE struct aux_error *aux_sampler_apply(struct aux_sampler *sampler, size_t queue,
                                                 struct aux_batch *batch);
