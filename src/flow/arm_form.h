/* What the three Arm classifiers share: tables of encodings, in which the first match wins. */
#pragma once

#include "base/compiler.h"
#include "flow/arm.h"

struct aux_arm_form {
    uint32_t mask, value;
    uint16_t flags;
    uint8_t exit;                     /* enum aux_exit */
    int32_t (*offset)(uint32_t word); /* Of a direct branch's target, from the PC as it reads. */
};

/* The rest of a row, after its mask and value. */
#define AUX_ARM_PLAIN(kind) .exit = AUX_EXIT_##kind
#define AUX_ARM_BRANCH(kind, more) .exit = AUX_EXIT_##kind, .flags = AUX_FLAG_BRANCH | (more)
#define AUX_ARM_JUMP(field) AUX_ARM_BRANCH(DIRECT, 0), .offset = (field)
#define AUX_ARM_JUMP_IF(field) AUX_ARM_BRANCH(CONDITIONAL, AUX_FLAG_CONDITIONAL), .offset = (field)
#define AUX_ARM_CALL(field) AUX_ARM_BRANCH(DIRECT, AUX_FLAG_CALL), .offset = (field)
#define AUX_ARM_EXCHANGE(field) AUX_ARM_BRANCH(EXCHANGE, AUX_FLAG_CALL), .offset = (field)
#define AUX_ARM_INDIRECT_JUMP AUX_ARM_BRANCH(INDIRECT, 0)
#define AUX_ARM_INDIRECT_CALL AUX_ARM_BRANCH(INDIRECT, AUX_FLAG_CALL)
#define AUX_ARM_RETURN AUX_ARM_BRANCH(RETURN, AUX_FLAG_RETURN)
#define AUX_ARM_EXCEPTION_RETURN AUX_ARM_BRANCH(FAR, AUX_FLAG_RETURN | AUX_FLAG_INTERRUPT)
#define AUX_ARM_SYSTEM_CALL AUX_ARM_BRANCH(TRAP, AUX_FLAG_CALL | AUX_FLAG_SYSCALL)

/* The manual's word<high:low>. */
static inline uint32_t aux_arm_bits(uint32_t word, unsigned high, unsigned low)
{
    return word << (31 - high) >> (31 - high + low);
}

/* The same, as a signed number. */
static inline int32_t aux_arm_signed(uint32_t word, unsigned high, unsigned low)
{
    return (int32_t)(word << (31 - high)) >> (31 - high + low);
}

/* The PC reads as `pc_ahead` bytes past the start of the instruction. */
static inline struct aux_insn aux_arm_match(const struct aux_arm_form *forms, size_t count,
                                            uint32_t word, uint8_t length, int32_t pc_ahead)
{
    for (const struct aux_arm_form *form = forms; form < forms + count; form++)
        if ((word & form->mask) == form->value)
            return (struct aux_insn){
                .displacement = form->offset ? form->offset(word) + pc_ahead - length : 0,
                .flags = form->flags,
                .length = length,
                .exit = form->exit,
            };
    return (struct aux_insn){.length = length, .exit = AUX_EXIT_NEXT};
}
