#include "synth/stack.h"

void aux_stack_deinit(struct aux_stack *stack)
{
    free(stack->returns.items);
}

bool aux_stack_apply(struct aux_stack *stack, const struct aux_view *view,
                     const struct aux_event *event)
{
    (void)view;
    if (event->type == AUX_EVENT_GAP) {
        aux_stack_forget(stack);
    } else if (event->flags & AUX_FLAG_CALL) {
        const bool async = event->flags & AUX_FLAG_ASYNC || !event->block;
        const uint64_t next = event->ip + (async ? 0 : event->block->last.length);
        if (event->target && event->target != next)
            return AUX_PUSH(&stack->returns, next);
    } else if (event->flags & (AUX_FLAG_RETURN | AUX_FLAG_TRACE_BEGIN)) {
        for (size_t i = stack->returns.count; i--;) {
            if (stack->returns.items[i] == event->target) {
                stack->returns.count = i;
                break;
            }
        }
    }
    return true;
}

void aux_stack_forget(struct aux_stack *stack)
{
    stack->returns.count = 0;
}

size_t aux_stack_depth(const struct aux_stack *stack)
{
    return stack->returns.count;
}

size_t aux_stack_returns(const struct aux_stack *stack, uint64_t *addresses, size_t most)
{
    const size_t count = AUX_MIN(most, stack->returns.count);
    for (size_t i = 0; i < count; i++)
        addresses[i] = stack->returns.items[stack->returns.count - 1 - i];
    return count;
}
