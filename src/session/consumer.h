/*
 * Whatever takes the results of decoding. They come in an order that does not depend on the number
 * of workers. Each event passes through these stages, and a stage whose function is NULL is
 * skipped:
 *
 *   observe  in parallel, as each batch is decoded: for sums that need no order
 *   admit    one batch at a time, each queue's in order: for state that crosses segments
 *   order    one slice at a time, with the events of all queues: for state that follows a thread
 *   render   in parallel, slice by slice; events that it leaves come again once its text is written
 *   write    one slice at a time, in order
 */
#pragma once

#include "session/merge.h"
#include "session/portion.h"

struct aux_consumer {
    struct aux_needs needs;
    bool ignores_trace;                /* It wants only records. */
    const struct aux_intervals *times; /* If there are any, other segments are not decoded. */
    struct aux_tally *const *tallies;  /* With `needs.edges`: one for each worker. */
    struct aux_scopes *scopes;         /* If not NULL, each block has its scope. */
    void *self;

    /* Sees each record as it is read, and may ask to have it as an event. */
    struct aux_error *(*sift)(void *self, const struct aux_record *record, bool *keep);
    /* Comes before any event, once the session knows its events and its decoder. */
    struct aux_error *(*begin)(void *self);
    /* Comes after the last event, while the blocks of the code graph are still there. */
    struct aux_error *(*end)(void *self);

    struct aux_error *(*observe)(void *self, unsigned worker, const struct aux_queue *queue,
                                 const struct aux_batch *batch);
    /* May replace the events with others, also in time order. `queue` is NULL for records. */
    struct aux_error *(*admit)(void *self, const struct aux_queue *queue, struct aux_batch *batch);
    /* Fills the empty `ordered` with the events to render. `events` is by lane, and not started. */
    struct aux_error *(*order)(void *self, struct aux_merge *events, struct aux_ordered *ordered);
    struct aux_error *(*render)(void *self, unsigned worker, struct aux_merge *events,
                                struct aux_text *text);
    bool renders_in_order; /* One slice at a time. */
    struct aux_writer writer;
};

struct aux_run_options {
    unsigned workers; /* From 1 to AUX_MAX_WORKERS. */
    /* If not NULL, is told how many bytes of trace are done, by one worker at a time. */
    void (*progress)(void *self, uint64_t done, uint64_t total);
    void *progress_self;
    const struct aux_portions *portions; /* If not NULL, no other trace is decoded. */
};

/*
 * Decodes a session. One that is not loaded is read meanwhile, so a pipe is decoded as it arrives,
 * and cannot be decoded again. One that is loaded gives the records that it kept.
 */
AUX_MUST_USE struct aux_error *aux_session_run(struct aux_session *session,
                                               const struct aux_consumer *consumer,
                                               const struct aux_run_options *options);
