/* The Arm classifiers, for those who have an instruction's word and not its bytes. */
#pragma once

#include "flow/insn.h"

struct aux_insn aux_a64_classify(uint32_t word);
struct aux_insn aux_a32_classify(uint32_t word);
/* A 32-bit instruction has its first halfword on top. A 16-bit one has zeros there. */
struct aux_insn aux_t32_classify(uint32_t word);

/* The length of the instruction at `code`, of which it may read two bytes. */
static inline unsigned aux_arm_length(enum aux_isa isa, const uint8_t *code)
{
    return isa == AUX_ISA_T32 && code[1] < 0xe8 ? 2 : 4;
}

/* The whole instruction at `code`, as the classifiers take it and the manual writes it. */
static inline uint32_t aux_arm_word(enum aux_isa isa, const uint8_t *code)
{
    if (aux_arm_length(isa, code) == 2)
        return (uint32_t)aux_load_le(code, 2);
    const uint32_t word = (uint32_t)aux_load_le(code, 4);
    return isa == AUX_ISA_T32 ? word << 16 | word >> 16 : word;
}

/* How many instructions an IT instruction makes conditional. 0 for any other halfword. */
static inline unsigned aux_t32_it_count(uint16_t half)
{
    return half >> 8 == 0xbf && half & 0xf ? 4 - (unsigned)__builtin_ctz(half) : 0;
}

/* What `insn` is under a condition. As in perf, only a direct jump gains the flag. */
static inline struct aux_insn aux_arm_make_conditional(struct aux_insn insn)
{
    if (insn.exit == AUX_EXIT_DIRECT) {
        insn.exit = AUX_EXIT_CONDITIONAL;
        insn.flags |= insn.flags & AUX_FLAG_CALL ? 0 : AUX_FLAG_CONDITIONAL;
    }
    return insn;
}
