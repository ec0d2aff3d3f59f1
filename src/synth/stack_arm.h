/* The Arm side of stack_code.h. */
#pragma once

#include "synth/stack_code.h"

/* What the instruction that starts `code` does to the stack pointer. */
enum aux_stack_write aux_stack_arm_write(enum aux_isa isa, struct aux_bytes code);
/* Whether the bytes before `offset` are a call: in A64, or else in either of A32 and T32. */
bool aux_stack_arm_follows_call(enum aux_isa isa, struct aux_bytes code, size_t offset);
