/* Interleaves the events of several lanes by time. Of equal times, the lower lane goes first. */
#pragma once

#include "flow/event.h"

/* Events that follow one another in a batch. */
struct aux_stretch {
    const struct aux_event *at, *end;
    const struct aux_batch *batch;
    size_t lane;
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

/* Events in parts, each in time order, for a later merge. Of equal times, the earlier part's go
 * first. */
struct aux_ordered {
    struct aux_batch batch;
    AUX_VEC(size_t) ends; /* Of each part, in the batch's events. */
};

void aux_ordered_deinit(struct aux_ordered *ordered);
void aux_ordered_clear(struct aux_ordered *ordered);
/* Each is false when memory runs out. */
AUX_MUST_USE bool aux_ordered_end_part(struct aux_ordered *ordered);
/* Adds each part to `merge` as a stretch. */
AUX_MUST_USE bool aux_ordered_merge(const struct aux_ordered *ordered, struct aux_merge *merge);
