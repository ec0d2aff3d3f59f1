/* Control turns up where the innermost frame does not expect it: which frames are left? */
#pragma once

#include "synth/stack.h"

/* Each that must be checked is false when memory runs out. */

/* The stack pointer was loaded: an exception, a longjmp() or a switch of coroutines. */
AUX_MUST_USE bool aux_stack_leap(struct aux_stack *stack, const struct aux_site *site);
/* Goes on in a frame of the present stack, if `site` is plainly in one. */
bool aux_stack_unwind(struct aux_stack *stack, const struct aux_site *site);
/* The plain return at `ip` shows that the frames are wrong, or that there are more than we know. */
AUX_MUST_USE bool aux_stack_correct(struct aux_stack *stack, uint64_t ip,
                                    const struct aux_site *site);

/* Sets the frames aside. `ip` is where the thread last was, or 0. */
AUX_MUST_USE bool aux_stack_doubt(struct aux_stack *stack, uint64_t ip);
/* With no frames: takes back those outside the function of `site`, if it had one. */
AUX_MUST_USE bool aux_stack_recover(struct aux_stack *stack, const struct aux_site *site);
/* The same, but takes back all if `site` is where the call that led into the gap returns. */
AUX_MUST_USE bool aux_stack_step_over(struct aux_stack *stack, const struct aux_site *site);
