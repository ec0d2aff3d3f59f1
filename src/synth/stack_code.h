/* The idioms that make a call, a return or a jump mean something else. */
#pragma once

#include "flow/block.h"

enum {
    AUX_STACK_LONGEST_TRAP = 24, /* Bytes from a thunk's call to its target, with alignment. */
    AUX_STACK_LONGEST_INSN = 15,
};

/* What an instruction does to the stack pointer. */
enum aux_stack_write {
    AUX_STACK_KEEPS,    /* At most, it moves within its frame. */
    AUX_STACK_RESTORES, /* From where a compiler keeps it within one function. */
    AUX_STACK_LOADS,
};

/* How far the kernel steps back to restart a system call. */
static inline unsigned aux_stack_syscall_size(enum aux_isa isa)
{
    return isa == AUX_ISA_A64 || isa == AUX_ISA_A32 ? 4 : 2;
}

/* Each is about the last instruction of `block`. */

/* A call over a trap for speculation, as in a retpoline. Nothing returns to it. */
bool aux_stack_calls_over_trap(const struct aux_block *block);
/* A return to an address just stored on the stack, which is how a retpoline jumps. */
bool aux_stack_returns_to_register(const struct aux_block *block);
/* The code that leads to it gives the stack pointer a value from outside its own frame. */
bool aux_stack_loads_pointer(const struct aux_block *block);

/* Whether the bytes before `offset` can be read as a call. */
bool aux_stack_follows_call(enum aux_isa isa, struct aux_bytes code, uint64_t offset);
/*
 * Whether `code` only returns to an address that it is given. glibc's swapcontext() for AArch64
 * resumes a coroutine by way of such code.
 */
bool aux_stack_relays(enum aux_isa isa, struct aux_bytes code);
