/* Stacks that a thread has left, and to which it may come back. */
#pragma once

#include "synth/stack_frames.h"

/* All zeros is an empty one. */
struct aux_shelf {
    AUX_VEC(struct aux_frames) stacks; /* Oldest first. */
    size_t room;                       /* The sum of their capacities. */
};

void aux_shelf_deinit(struct aux_shelf *shelf);

/*
 * Moves `frames` to the shelf, and leaves it empty. The oldest go, to keep the shelf to the memory
 * of two of the deepest stacks. False when memory runs out.
 */
AUX_MUST_USE bool aux_shelf_put(struct aux_shelf *shelf, struct aux_frames *frames);
/* Removes a stack, which the caller then owns. */
struct aux_frames aux_shelf_take(struct aux_shelf *shelf, size_t index);
void aux_shelf_drop(struct aux_shelf *shelf, size_t index);
/* Drops all but the oldest `count`. */
void aux_shelf_keep(struct aux_shelf *shelf, size_t count);
