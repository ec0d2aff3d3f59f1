/*
 * Hands out a queue's trace in ranges to decode. While the trace is still arriving, a segment is
 * ready only when it is whole and the sideband has caught up with its end.
 */
#pragma once

#include "queue/queue.h"

/* The segments that start from `from` up to `to`. */
struct aux_range {
    const struct aux_stream *stream;
    uint64_t from, to;
    uint64_t limit;   /* Nothing past this is read. */
    uint64_t decoded; /* The first segment has been decoded up to here already, or 0. */
    bool ends_stream;
};

struct aux_range_list {
    struct aux_range *items;
    size_t count, capacity;
};

/* All zeros is the start of a queue. */
struct aux_frontier {
    size_t stream;
    uint64_t position;     /* Of the first segment that is not handed out whole. */
    uint64_t decoded;      /* How far it is handed out in part, or 0. */
    bool synced;           /* `position` is a sync point. */
    uint64_t time;         /* Every earlier event is in what has been handed out. */
    size_t old_buffers[2]; /* How many the queue had one round ago, and two. */
    uint64_t rounds, work; /* So far. The work is that of reading what was left over again. */
};

/* Each appends to `ranges`, and is false when memory runs out. */

/* Ends a round of records. Every record up to `watermark` has been seen. */
AUX_MUST_USE bool aux_frontier_advance(struct aux_frontier *frontier, struct aux_queue *queue,
                                       const struct aux_decoder *decoder, uint64_t watermark,
                                       struct aux_range_list *ranges);
/* Hands out all that is left of a finished queue. */
AUX_MUST_USE bool aux_frontier_finish(struct aux_frontier *frontier, const struct aux_queue *queue,
                                      struct aux_range_list *ranges);

/* Cuts `range` down to the segments that can have events from `first` to `last`. */
struct aux_range aux_range_seek(struct aux_range range, const struct aux_decoder *decoder,
                                uint64_t first, uint64_t last);
