/* Interleaves the events of several queues by time. Of equal times, the lower queue goes first. */
#pragma once

#include "flow/event.h"

/* Events that follow one another in a batch. */
struct aux_stretch {
    const struct aux_event *at, *end;
    const struct aux_stint *stints;
    size_t queue;
};

/* A heap of stretches, none of them empty. */
struct aux_merge {
    struct aux_stretch *items;
    size_t count, capacity;
};

/* Call it once the stretches are in. */
void aux_merge_start(struct aux_merge *merge);
/* Takes as many of the earliest events as lie together. False when none are left. */
bool aux_merge_next(struct aux_merge *merge, struct aux_stretch *next);

static inline bool aux_comes_before(uint64_t time, size_t queue, uint64_t other_time,
                                    size_t other_queue)
{
    return (time < other_time) | ((time == other_time) & (queue < other_queue));
}
