/* Control turns up where the innermost frame does not expect it: which frames are left? */
#pragma once

#include "synth/stack.h"

/* Each that gives a bool gives false when memory runs out. */

/* The stack pointer was loaded: an exception, a longjmp() or a switch of coroutines. */
AUX_MUST_USE bool aux_stack_leap(struct aux_stack *stack, const struct aux_site *site);
/* Goes on in a frame of the present stack, if `site` is plainly in one. */
bool aux_stack_unwind(struct aux_stack *stack, const struct aux_site *site);
/* A plain return shows that the frames are wrong, or that there are more than we know. */
AUX_MUST_USE bool aux_stack_correct(struct aux_stack *stack, const struct aux_site *site);

/* Sets the frames aside. `ip` is where the thread last was, or 0. */
AUX_MUST_USE bool aux_stack_doubt(struct aux_stack *stack, uint64_t ip);
/* Takes back the frames outside the function of `site`, and says whether there was one. */
bool aux_stack_recover(struct aux_stack *stack, const struct aux_site *site);
/* Takes back all the frames, if `address` is where the call that led into the gap returns. */
bool aux_stack_step_over(struct aux_stack *stack, uint64_t address);
