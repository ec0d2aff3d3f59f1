/* Times the calls of one function in one thread, for a trigger that wants only slow ones. */
#pragma once

#include "encode/step.h"

#include <stdbool.h>

enum {
    AUX_STOPWATCH_DEPTH = 1024
};

/* All zeros is a new one. The stack is a ring, so it forgets the outermost calls of a deep one. */
struct aux_stopwatch {
    struct {
        uint64_t return_to;
        uint64_t started; /* When the function was reached in this frame, or 0. */
    } frames[AUX_STOPWATCH_DEPTH];
    unsigned top, depth;
};

/* The function is reached. From the kernel, it is a signal handler unless it was already begun. */
void aux_stopwatch_start(struct aux_stopwatch *watch, bool from_kernel, uint64_t now);
/*
 * Follows a step that began at `ip`, and gives the length of the call that it ends, or 0. A call
 * that an exception or longjmp leaves has no length, since no step tells when it was left.
 */
uint64_t aux_stopwatch_follow(struct aux_stopwatch *watch, uint64_t ip, const struct aux_step *step,
                              uint64_t now);
