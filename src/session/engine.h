/*
 * Decodes a session on a pool of workers, and gives a consumer the results in an order that does
 * not depend on how many there are. Each event passes through four stages:
 *
 *   decode   in parallel, span by span, into batches
 *   admit    one batch at a time, each queue's in order: for state that crosses segments
 *   render   in parallel, slice by slice, with all queues merged by time
 *   write    one slice at a time, in order
 */
#pragma once

#include "session/merge.h"
#include "session/session.h"

struct aux_consumer {
    struct aux_needs needs;
    void *self;
    /* May replace the batch's events with others, also in time order. */
    struct aux_error *(*admit)(void *self, size_t queue, struct aux_batch *batch);
    /* NULL for a consumer that is done with a batch once it has admitted it. */
    struct aux_error *(*render)(void *self, unsigned worker, struct aux_merge *events,
                                struct aux_text *text);
    struct aux_writer writer;
};

struct aux_run_options {
    unsigned workers; /* From 1 to AUX_MAX_WORKERS. */
    /* If not NULL, is told how many bytes of trace are done, by one worker at a time. */
    void (*progress)(void *self, uint64_t done, uint64_t total);
    void *progress_self;
};

/* The session is loaded, and has a flow. */
AUX_MUST_USE struct aux_error *aux_session_run(const struct aux_session *session,
                                               const struct aux_consumer *consumer,
                                               const struct aux_run_options *options);
