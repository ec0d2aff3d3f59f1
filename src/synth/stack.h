/* One thread's call stack, rebuilt from its branches. */
#pragma once

#include "flow/event.h"

/* All zeros is an empty one. */
struct aux_stack {
    AUX_VEC(uint64_t) returns;
};

void aux_stack_deinit(struct aux_stack *stack);

/* Takes a BRANCH or GAP event. False when memory runs out. */
AUX_MUST_USE bool aux_stack_apply(struct aux_stack *stack, const struct aux_view *view,
                                  const struct aux_event *event);
/* What follows is not continuous with what came before. */
void aux_stack_forget(struct aux_stack *stack);

/* After the last event. */
size_t aux_stack_depth(const struct aux_stack *stack);
/* Writes up to `most` return addresses, innermost first, and says how many. */
size_t aux_stack_returns(const struct aux_stack *stack, uint64_t *addresses, size_t most);
