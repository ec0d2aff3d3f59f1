#include "record/software_stopwatch.h"

enum {
    UNKNOWN_CALLER = 0 /* That of a signal handler, whose frame only its own return can end. */
};

static unsigned frame_at(const struct aux_stopwatch *watch, unsigned from_top)
{
    return (watch->top - 1 - from_top) % AUX_STOPWATCH_DEPTH;
}

static void push(struct aux_stopwatch *watch, uint64_t return_to)
{
    watch->top++;
    watch->depth += watch->depth < AUX_STOPWATCH_DEPTH;
    watch->frames[frame_at(watch, 0)].return_to = return_to;
    watch->frames[frame_at(watch, 0)].started = 0;
}

void aux_stopwatch_start(struct aux_stopwatch *watch, bool from_kernel, uint64_t now)
{
    if (watch->depth && watch->frames[frame_at(watch, 0)].started)
        return;
    if (from_kernel)
        push(watch, UNKNOWN_CALLER);
    if (watch->depth)
        watch->frames[frame_at(watch, 0)].started = now;
}

static uint64_t unwind(struct aux_stopwatch *watch, uint64_t to, uint64_t now)
{
    for (unsigned i = 0; i < watch->depth; i++) {
        const uint64_t return_to = watch->frames[frame_at(watch, i)].return_to;
        const uint64_t started = watch->frames[frame_at(watch, i)].started;
        if (return_to == to || (i == 0 && return_to == UNKNOWN_CALLER)) {
            watch->top -= i + 1;
            watch->depth -= i + 1;
            return started ? now - started : 0;
        }
    }
    return 0;
}

uint64_t aux_stopwatch_follow(struct aux_stopwatch *watch, uint64_t ip, const struct aux_step *step,
                              uint64_t now)
{
    if (step->ran.kind == AUX_STEP_RETURN)
        return unwind(watch, step->to, now);
    if (step->ran.kind == AUX_STEP_CALL || step->ran.kind == AUX_STEP_INDIRECT_CALL)
        push(watch, ip + step->ran.size);
    return 0;
}
