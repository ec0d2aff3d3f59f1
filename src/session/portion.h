/* Parts of a loaded session's trace, for those who need only a little of a large one. */
#pragma once

#include "queue/frontier.h"
#include "session/session.h"

/* The segments of a queue that start from `from` up to `to`, among all its trace. */
struct aux_portion {
    size_t queue;
    uint64_t from, to;
    bool continues; /* Another run has the trace before it, and the streams that end at `from`. */
    uint64_t floor; /* The time of the last event of that run, or 0. */
};

/* Those of one queue are in order, and apart. */
struct aux_portions {
    struct aux_portion *items;
    size_t count, capacity;
};

/* What to find portions for. */
struct aux_portion_request {
    const struct aux_thread *thread; /* NULL for all. */
    struct aux_interval times;       /* Ignored if the trace has no clock. */
    uint64_t most_bytes;             /* Of each queue: the last. */
};

/* What the limit of bytes did. */
struct aux_portion_reach {
    bool is_whole;
    /*
     * From this time on, nothing is left out. Before it, a thread can have run on a CPU whose
     * portion starts later. 0 if threads do not move, and UINT64_MAX if there is no such time.
     */
    uint64_t since;
};

/* The threads that held a queue. NULL if none is known. */
const struct aux_timeline *aux_queue_timeline(const struct aux_session *session,
                                              const struct aux_queue *queue);
/* The time at the queue's first sync point from `position` on that has one, or UINT64_MAX. */
uint64_t aux_queue_time_from(const struct aux_decoder *decoder, const struct aux_queue *queue,
                             uint64_t position);

/* Whether its events have times. A bare trace says so only in its packets. */
bool aux_session_has_clock(const struct aux_session *session);
/* Whether the recording was asked for records of context switches. */
bool aux_session_has_switches(const struct aux_session *session);
/* Whether the sideband says when and where each thread ran, so that its trace can be found. */
bool aux_session_places_threads(const struct aux_session *session);

/* Fills the empty `portions`. False when memory runs out. */
AUX_MUST_USE bool aux_find_portions(const struct aux_session *session,
                                    const struct aux_portion_request *request,
                                    struct aux_portions *portions, struct aux_portion_reach *reach);

/* Cuts `range` down to `portion`. False if nothing is left. */
bool aux_range_clip(struct aux_range *range, const struct aux_portion *portion);
