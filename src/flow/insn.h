/* What one instruction does to the flow of control. */
#pragma once

#include "base/bytes.h"

#include <stdbool.h>

enum aux_isa {
    AUX_ISA_X86_64,
    AUX_ISA_X86_32,
    AUX_ISA_X86_16,
    AUX_ISA_A64,
    AUX_ISA_A32,
    AUX_ISA_T32,
    AUX_ISA_COUNT,
};

static inline bool aux_isa_is_arm(enum aux_isa isa)
{
    return isa >= AUX_ISA_A64;
}

/* Instructions start at multiples of this. */
static inline unsigned aux_isa_alignment(enum aux_isa isa)
{
    return isa == AUX_ISA_T32 ? 2 : aux_isa_is_arm(isa) ? 4 : 1;
}

/* What kind of branch it is. The values are perf's, as its scripts and dlfilters see them. */
enum {
    AUX_FLAG_BRANCH = 1 << 0,
    AUX_FLAG_CALL = 1 << 1,
    AUX_FLAG_RETURN = 1 << 2,
    AUX_FLAG_CONDITIONAL = 1 << 3,
    AUX_FLAG_SYSCALL = 1 << 4,
    AUX_FLAG_ASYNC = 1 << 5,
    AUX_FLAG_INTERRUPT = 1 << 6,
    AUX_FLAG_TX_ABORT = 1 << 7,
    AUX_FLAG_TRACE_BEGIN = 1 << 8,
    AUX_FLAG_TRACE_END = 1 << 9,
    AUX_FLAG_IN_TX = 1 << 10,
    AUX_FLAG_VM_ENTRY = 1 << 11,
    AUX_FLAG_VM_EXIT = 1 << 12,
    AUX_FLAG_INTERRUPTS_OFF = 1 << 13,
    AUX_FLAG_INTERRUPTS_TOGGLED = 1 << 14,
};

/* Where control goes next. */
enum aux_exit {
    AUX_EXIT_NEXT,     /* To the next instruction. */
    AUX_EXIT_PAGING,   /* The same, but it loads a page table, which can end tracing. */
    AUX_EXIT_TRAP,     /* The same, after an exception that it asks for: Arm's SVC, HVC and SMC. */
    AUX_EXIT_WAIT,     /* The same. Arm's WFI and WFE, which take an atom on some trace units. */
    AUX_EXIT_BARRIER,  /* The same. Arm's ISB and TSTART, which take an atom. */
    AUX_EXIT_DIRECT,   /* To an address in the instruction. */
    AUX_EXIT_EXCHANGE, /* The same, from A32 to T32 or back. */
    /* For the rest, the trace has to say. */
    AUX_EXIT_CONDITIONAL,
    AUX_EXIT_INDIRECT,
    AUX_EXIT_RETURN, /* A near return, which a trace may compress. */
    AUX_EXIT_FAR,    /* Perhaps to another privilege level or mode. */
    AUX_EXIT_INVALID,
};

struct aux_insn {
    int32_t displacement; /* Of a direct or conditional branch, from the next instruction. */
    uint16_t flags;
    uint8_t length;
    uint8_t exit; /* enum aux_exit */
};

static inline bool aux_needs_trace(enum aux_exit exit)
{
    return exit >= AUX_EXIT_CONDITIONAL;
}

/* Whether every Arm trace unit gives it an atom: a "P0 instruction". */
static inline bool aux_takes_atom(enum aux_exit exit)
{
    return exit >= AUX_EXIT_BARRIER && exit != AUX_EXIT_INVALID;
}

/*
 * Whether it puts its return address on Intel PT's stack. A far call does not, nor does a
 * call to the next instruction, which is how 32-bit code reads its own address.
 */
static inline bool aux_insn_pushes(const struct aux_insn *insn)
{
    return insn->flags & AUX_FLAG_CALL &&
           (insn->exit == AUX_EXIT_INDIRECT ||
            (insn->exit == AUX_EXIT_DIRECT && insn->displacement != 0));
}

/* Whether `stats` counts it: a jump, call or return, but no system call or interrupt. */
static inline bool aux_is_plain_branch(unsigned flags)
{
    return flags & AUX_FLAG_BRANCH &&
           !(flags & (AUX_FLAG_SYSCALL | AUX_FLAG_INTERRUPT | AUX_FLAG_ASYNC | AUX_FLAG_TX_ABORT |
                      AUX_FLAG_TRACE_BEGIN | AUX_FLAG_VM_ENTRY));
}

static inline bool aux_is_plain_call(unsigned flags)
{
    return aux_is_plain_branch(flags) && flags & AUX_FLAG_CALL;
}

static inline bool aux_is_kernel_address(uint64_t ip)
{
    return (int64_t)ip < 0;
}

/* 0 is neither: it stands for an address that is not known. */
static inline bool aux_is_user_address(uint64_t ip)
{
    return (int64_t)ip > 0;
}

/* Cuts the target of a relative branch at `ip` to the width of the instruction pointer. */
static inline uint64_t aux_wrap_target(enum aux_isa isa, uint64_t ip, uint64_t target)
{
    /* 16-bit code above 64 KB has a segment base that the trace does not give. */
    if (isa == AUX_ISA_X86_16 && ip <= UINT16_MAX)
        return (uint16_t)target;
    return isa == AUX_ISA_X86_64 || isa == AUX_ISA_A64 ? target : (uint32_t)target;
}

/* The instruction set that AUX_EXIT_EXCHANGE leads to. */
static inline enum aux_isa aux_other_isa(enum aux_isa isa)
{
    return isa == AUX_ISA_A32 ? AUX_ISA_T32 : AUX_ISA_A32;
}

/* Where AUX_EXIT_EXCHANGE leads, given the sum of its displacement. A32 code is word-aligned. */
static inline uint64_t aux_exchange_target(enum aux_isa from, uint64_t target)
{
    return (uint32_t)target & (from == AUX_ISA_T32 ? ~3U : ~0U);
}

/* Classifies the first instruction of `code`. Bytes that are none give AUX_EXIT_INVALID. */
struct aux_insn aux_x86_classify(enum aux_isa isa, struct aux_bytes code);
/* It takes a T32 instruction to be outside any IT block. */
struct aux_insn aux_arm_classify(enum aux_isa isa, struct aux_bytes code);

static inline struct aux_insn aux_classify(enum aux_isa isa, struct aux_bytes code)
{
    return aux_isa_is_arm(isa) ? aux_arm_classify(isa, code) : aux_x86_classify(isa, code);
}
