/* The A32 classifier. Arm ARM F4.1, "A32 instruction set encoding". */
#include "flow/arm_form.h"

enum {
    ALWAYS = 14,
    UNCONDITIONAL_SPACE = 15,
};

static int32_t imm24(uint32_t word)
{
    return aux_arm_signed(word, 23, 0) * 4;
}

static int32_t imm24_h(uint32_t word)
{
    return imm24(word) + (int32_t)aux_arm_bits(word, 24, 24) * 2;
}

static const struct aux_arm_form unconditional[] = {
    {0xfe000000, 0xfa000000, AUX_ARM_EXCHANGE(imm24_h)}, /* BLX (immediate) */
    {0xfe500000, 0xf8100000, AUX_ARM_EXCEPTION_RETURN},  /* RFE */
    {0xfff000f0, 0xf5700060, AUX_ARM_PLAIN(BARRIER)},    /* ISB */
};

static const struct aux_arm_form conditional[] = {
    {0x0f000000, 0x0a000000, AUX_ARM_JUMP(imm24)},      /* B */
    {0x0f000000, 0x0b000000, AUX_ARM_CALL(imm24)},      /* BL */
    {0x0ff000ff, 0x0120001e, AUX_ARM_RETURN},           /* BX LR */
    {0x0ff000f0, 0x01200010, AUX_ARM_INDIRECT_JUMP},    /* BX */
    {0x0ff000f0, 0x01200020, AUX_ARM_INDIRECT_JUMP},    /* BXJ */
    {0x0ff000f0, 0x01200030, AUX_ARM_INDIRECT_CALL},    /* BLX (register) */
    {0x0ff000f0, 0x01600060, AUX_ARM_EXCEPTION_RETURN}, /* ERET */
    {0x0e508000, 0x08508000, AUX_ARM_EXCEPTION_RETURN}, /* LDM Rn, {..., PC}^ */
    {0x0e1f8000, 0x081d8000, AUX_ARM_RETURN},           /* LDM SP, {..., PC}, and so POP */
    {0x0e1fa000, 0x081ba000, AUX_ARM_RETURN},           /* LDM FP, {..., SP, PC}: APCS frames */
    {0x0e108000, 0x08108000, AUX_ARM_INDIRECT_JUMP},    /* LDM Rn, {..., PC} */
    {0x0ffff000, 0x049df000, AUX_ARM_RETURN},           /* LDR PC, [SP], #imm */
    {0x0e50f000, 0x0410f000, AUX_ARM_INDIRECT_JUMP},    /* LDR PC (immediate, literal) */
    {0x0e50f010, 0x0610f000, AUX_ARM_INDIRECT_JUMP},    /* LDR PC (register) */
    {0x0f000000, 0x0f000000, AUX_ARM_SYSTEM_CALL},      /* SVC */
    {0x0fd000f0, 0x01400070, AUX_ARM_SYSTEM_CALL},      /* HVC, SMC */
    {0x0fff0fff, 0x0e070f95, AUX_ARM_PLAIN(BARRIER)},   /* CP15ISB */
    {0x0fff00fe, 0x03200002, AUX_ARM_PLAIN(WAIT)},      /* WFE, WFI */
    /* These two share the space of data processing, but bits 15 to 12 name no result. */
    {0x0d800000, 0x01000000, AUX_ARM_PLAIN(NEXT)},      /* Comparisons, MSR, hints and the like */
    {0x0e000090, 0x00000090, AUX_ARM_PLAIN(NEXT)},      /* Multiplies, extra loads and stores */
    {0x0ff0ffff, 0x01a0f00e, AUX_ARM_RETURN},           /* MOV PC, LR */
    {0x0c10f000, 0x0010f000, AUX_ARM_EXCEPTION_RETURN}, /* SUBS PC, MOVS PC and the like */
    {0x0c10f000, 0x0000f000, AUX_ARM_INDIRECT_JUMP},    /* Other data processing into the PC */
};

struct aux_insn aux_a32_classify(uint32_t word)
{
    const uint32_t condition = aux_arm_bits(word, 31, 28);
    if (condition == UNCONDITIONAL_SPACE)
        return aux_arm_match(unconditional, AUX_COUNT(unconditional), word, 4, 8);
    const struct aux_insn insn = aux_arm_match(conditional, AUX_COUNT(conditional), word, 4, 8);
    return condition == ALWAYS ? insn : aux_arm_make_conditional(insn);
}
