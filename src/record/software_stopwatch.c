#include "record/software_stopwatch.h"

static unsigned frame_at(const struct aux_stopwatch *watch, unsigned from_top)
{
    return (watch->top - 1 - from_top) % AUX_STOPWATCH_DEPTH;
}

void aux_stopwatch_start(struct aux_stopwatch *watch, uint64_t now)
{
    if (watch->depth && !watch->frames[frame_at(watch, 0)].started)
        watch->frames[frame_at(watch, 0)].started = now;
}

static uint64_t unwind(struct aux_stopwatch *watch, uint64_t to, uint64_t now)
{
    uint64_t started = 0;
    for (unsigned i = 0; i < watch->depth; i++) {
        const unsigned frame = frame_at(watch, i);
        if (watch->frames[frame].started)
            started = watch->frames[frame].started;
        if (watch->frames[frame].return_to == to) {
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
    if (step->ran.kind == AUX_STEP_CALL || step->ran.kind == AUX_STEP_INDIRECT_CALL) {
        watch->top++;
        watch->depth += watch->depth < AUX_STOPWATCH_DEPTH;
        watch->frames[frame_at(watch, 0)].return_to = ip + step->ran.size;
        watch->frames[frame_at(watch, 0)].started = 0;
    }
    return 0;
}
