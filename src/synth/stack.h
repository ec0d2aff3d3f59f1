/* One thread's call stack, rebuilt from its branches. docs/call-stacks.md gives the method. */
#pragma once

#include "flow/event.h"
#include "synth/stack_code.h"
#include "synth/stack_shelf.h"

/* The branches that a stack needs, besides indirect jumps. */
enum {
    AUX_STACK_BRANCHES = AUX_FLAG_CALL | AUX_FLAG_RETURN | AUX_FLAG_ASYNC | AUX_FLAG_TX_ABORT |
                         AUX_FLAG_TRACE_BEGIN | AUX_FLAG_TRACE_END,
};

enum aux_stack_state {
    AUX_STACK_RUNNING,
    AUX_STACK_IN_TX,
    /* In the rest, the flow is out of sight until tracing begins again. */
    AUX_STACK_IN_SYSCALL,
    AUX_STACK_INTERRUPTED,
    AUX_STACK_FILTERED,
    AUX_STACK_IN_MISSING_CODE,
    AUX_STACK_LOST,
};

/* All zeros is an empty one. */
struct aux_stack {
    struct aux_frames frames;
    enum aux_stack_state state;
    enum aux_isa isa;  /* Of the last branch that took any thought. */
    uint64_t switcher; /* The last RET that was seen to switch stacks. */
    struct aux_stack_cache *cache;
    uint64_t left_at;            /* Where a system call or an interrupt should come back to. */
    struct aux_frames before_tx; /* What an abort restores. */
    struct aux_shelf parked;     /* Coroutines that do not run at present. */
    struct aux_shelf doubted;    /* The stack as it was before each of the last gaps. */
    bool is_restored;            /* `frames` began as a part of the latest of those. */
};

void aux_stack_deinit(struct aux_stack *stack);

/* Gaps, and all branches but the direct and conditional jumps that stay in the trace. */
static inline bool aux_stack_needs(const struct aux_event *event)
{
    if (event->type != AUX_EVENT_BRANCH)
        return event->type == AUX_EVENT_GAP;
    return event->flags & AUX_STACK_BRANCHES ||
           (event->block && event->block->last.exit == AUX_EXIT_INDIRECT);
}

/* Takes a BRANCH or GAP event. False when memory runs out. */
AUX_MUST_USE bool aux_stack_apply(struct aux_stack *stack, const struct aux_view *view,
                                  const struct aux_event *event);

/* Whether `event` is a near branch of one `kind`: AUX_FLAG_CALL, AUX_FLAG_RETURN or 0. */
static inline bool aux_stack_is_plain(const struct aux_stack *stack, const struct aux_event *event,
                                      unsigned kind)
{
    const unsigned ignored = AUX_FLAG_INTERRUPTS_OFF | AUX_FLAG_INTERRUPTS_TOGGLED;
    return (event->flags & ~ignored) == (AUX_FLAG_BRANCH | kind) &&
           AUX_LIKELY(stack->state == AUX_STACK_RUNNING);
}

/*
 * The common cases of aux_stack_apply(), which read no code and no symbol: a call, and its return.
 * For any other event they change nothing, and give false.
 */
static inline bool aux_stack_take_call(struct aux_stack *stack, const struct aux_event *event)
{
    if (!aux_stack_is_plain(stack, event, AUX_FLAG_CALL) || AUX_UNLIKELY(!event->block))
        return false;
    struct aux_frames *frames = &stack->frames;
    const uint64_t resume = event->ip + event->block->last.length;
    if (AUX_UNLIKELY(event->target - resume <= AUX_STACK_LONGEST_TRAP ||
                     frames->list.count == frames->list.capacity))
        return false;
    aux_frames_put(frames, AUX_FRAME_CALL, resume, event->target);
    return true;
}

static inline bool aux_stack_take_return(struct aux_stack *stack, const struct aux_event *event)
{
    struct aux_frames *frames = &stack->frames;
    if (!aux_stack_is_plain(stack, event, AUX_FLAG_RETURN) ||
        AUX_UNLIKELY(!frames->list.count || AUX_LAST(&frames->list).resume != event->target ||
                     event->ip == stack->switcher))
        return false;
    aux_frames_return(frames, frames->list.count - 1);
    return true;
}

/* What follows is not continuous with what came before. */
void aux_stack_forget(struct aux_stack *stack);

/* After the last event. */
static inline size_t aux_stack_depth(const struct aux_stack *stack)
{
    return stack->frames.list.count;
}

/* Writes up to `most` return addresses, innermost first, and says how many. */
size_t aux_stack_returns(const struct aux_stack *stack, uint64_t *addresses, size_t most);
