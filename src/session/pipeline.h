/* The state of the engine's stages, which its workers share. */
#pragma once

#include "session/backlog.h"
#include "session/consumer.h"
#include "session/sequencer.h"

#include <pthread.h>

enum {
    AUX_MAX_OUTPUTS = 48,
    AUX_RECORD_LANE = 0, /* The queues have the lanes after it. */
};

/* A slice on its way from the sequencer to the writer. */
struct aux_output {
    struct aux_slice slice;
    struct aux_ordered ordered;
    struct aux_text text;
    bool rendered;
};

struct aux_pipeline {
    /* Constant while workers run. */
    struct aux_session *session;
    struct aux_record_log *records;
    const struct aux_consumer *consumer;
    const struct aux_run_options *options;
    struct aux_span_options span_options;
    uint64_t span_size;
    size_t max_lookahead, output_count;
    struct aux_graph graph;
    struct aux_finder **finders; /* One for each worker, made when it first runs. */
    struct aux_scratch *spares;  /* One for each worker: see aux_span_trade_memory(). */

    pthread_mutex_t lock; /* Guards all that follows. */
    pthread_cond_t changed;
    struct aux_error *error;
    struct aux_page_pool pages;
    AUX_VEC(struct aux_backlog) backlogs; /* One for each queue. */
    size_t lookahead;                     /* The bytes of the pages in them. */
    AUX_VEC(struct aux_piece) spent;      /* Trace that is decoded, and still takes memory. */
    uint64_t spent_size;
    size_t records_read;
    uint64_t done_size;
    struct aux_sequencer sequencer;
    struct aux_move move;                       /* What the sequencer is waiting to do. */
    struct aux_output outputs[AUX_MAX_OUTPUTS]; /* A ring, with these counts as its positions: */
    uint64_t cut, ordered, claimed, written;
    bool admitting, ordering, rendering, writing;
};

/* Runs the workers until the sequencer can go no further, or `error` is set. */
void aux_pipeline_run(struct aux_pipeline *pipeline);
/* Lets go of the slice's pages. */
void aux_output_release(struct aux_output *output, struct aux_page_pool *pool);
