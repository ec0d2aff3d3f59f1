/* Decodes one call again, from as little of the trace as holds it. */
#pragma once

#include "analyse/call_target.h"
#include "analyse/latency.h"

/* How the call was found the first time. */
struct aux_revisit_source {
    struct aux_session *session;
    const struct aux_selection *selection;
    const struct aux_run_options *run;
    struct aux_scopes *scopes;
    struct aux_call_target *target;
    bool in_instructions;
};

/* All zeros, and then the first two fields, decodes the whole trace. */
struct aux_revisit {
    const struct aux_revisit_source *source;
    const struct aux_call *call;
    bool seeks;
    struct aux_portions portions;
    bool goes_by_time;     /* The thread's count of instructions starts from an unknown number. */
    uint64_t instructions; /* Otherwise, how many it has run before the portions. */
};

/* An event of the call, from its ENTER to its LEAVE. */
struct aux_revisited {
    const struct aux_call_event *event;
    const struct aux_view *view;
    uint32_t depth;   /* The event's, where the call's own frame has 0. */
    uint64_t elapsed; /* Since the event before, in the unit of latencies. */
};

/* Some of those in a row. */
struct aux_replay {
    const struct aux_call_event *next, *end;
    const struct aux_view *view;
    uint32_t depth; /* Of the call's own frame. */
    bool in_instructions;
    uint64_t clock; /* At the event before `next`. */
};

static inline uint64_t aux_replay_clock(const struct aux_replay *replay,
                                        const struct aux_call_event *event)
{
    return replay->in_instructions ? event->instructions : event->time;
}

/* False after the last. */
static inline bool aux_replay_next(struct aux_replay *replay, struct aux_revisited *revisited)
{
    if (replay->next == replay->end)
        return false;
    const struct aux_call_event *event = replay->next++;
    const uint64_t clock = aux_replay_clock(replay, event);
    *revisited = (struct aux_revisited){event, replay->view, event->depth - replay->depth,
                                        clock - replay->clock};
    replay->clock = clock;
    return true;
}

struct aux_revisit_visitor {
    void *self;
    bool wants_runs;
    /* Takes the events of `replay`. To leave some is to end the revisit. */
    struct aux_error *(*see)(void *self, struct aux_replay *replay);
};

void aux_revisit_deinit(struct aux_revisit *revisit);

/* Narrows each revisit to the portions that hold its call. */
AUX_MUST_USE struct aux_error *aux_revisits_seek(struct aux_revisit *revisits, size_t count);
/* `is_whole` says whether the visitor saw a call as long as the one that was asked for. */
AUX_MUST_USE struct aux_error *aux_revisit_run(struct aux_revisit *revisit,
                                               const struct aux_revisit_visitor *visitor,
                                               bool *is_whole);

static inline bool aux_call_is_of(const struct aux_call *call, const struct aux_thread *thread,
                                  const struct aux_queue *queue)
{
    const bool has_thread = thread && thread->tid != 0;
    return has_thread == call->has_thread &&
           call->owner == (has_thread ? thread->index : queue->index);
}
