/* The A64 classifier. Arm ARM C4.1, "Branches, Exception Generating and System instructions". */
#include "flow/arm_form.h"

static int32_t imm26(uint32_t word)
{
    return aux_arm_signed(word, 25, 0) * 4;
}

static int32_t imm19(uint32_t word)
{
    return aux_arm_signed(word, 23, 5) * 4;
}

static int32_t imm14(uint32_t word)
{
    return aux_arm_signed(word, 18, 5) * 4;
}

static int32_t imm9(uint32_t word)
{
    return aux_arm_signed(word, 13, 5) * 4;
}

static const struct aux_arm_form forms[] = {
    {0xff000000, 0x54000000, AUX_ARM_JUMP_IF(imm19)},   /* B.cond, BC.cond */
    {0xfc000000, 0x94000000, AUX_ARM_CALL(imm26)},      /* BL */
    {0xfc000000, 0x14000000, AUX_ARM_JUMP(imm26)},      /* B */
    {0x7e000000, 0x34000000, AUX_ARM_JUMP_IF(imm19)},   /* CBZ, CBNZ */
    {0x7e000000, 0x36000000, AUX_ARM_JUMP_IF(imm14)},   /* TBZ, TBNZ */
    {0xfffffc1f, 0xd65f0000, AUX_ARM_RETURN},           /* RET */
    {0xfffffc1f, 0xd61f0000, AUX_ARM_INDIRECT_JUMP},    /* BR */
    {0xfffffc1f, 0xd63f0000, AUX_ARM_INDIRECT_CALL},    /* BLR */
    {0xfffffbe0, 0xd65f0be0, AUX_ARM_RETURN},           /* RETAA, RETAB, RETAASPPCR, RETABSPPCR */
    {0xffc0001f, 0x5500001f, AUX_ARM_RETURN},           /* RETAASPPC, RETABSPPC */
    {0xfffff800, 0xd71f0800, AUX_ARM_INDIRECT_JUMP},    /* BRAA, BRAB */
    {0xfffff81f, 0xd61f081f, AUX_ARM_INDIRECT_JUMP},    /* BRAAZ, BRABZ */
    {0xfffff800, 0xd73f0800, AUX_ARM_INDIRECT_CALL},    /* BLRAA, BLRAB */
    {0xfffff81f, 0xd63f081f, AUX_ARM_INDIRECT_CALL},    /* BLRAAZ, BLRABZ */
    {0x7f00c000, 0x74000000, AUX_ARM_JUMP_IF(imm9)},    /* CB<cc> (register) */
    {0xff008000, 0x74008000, AUX_ARM_JUMP_IF(imm9)},    /* CBB<cc>, CBH<cc> */
    {0x7f004000, 0x75000000, AUX_ARM_JUMP_IF(imm9)},    /* CB<cc> (immediate) */
    {0xffffffff, 0xd69f03e0, AUX_ARM_EXCEPTION_RETURN}, /* ERET */
    {0xfffffbff, 0xd69f0bff, AUX_ARM_EXCEPTION_RETURN}, /* ERETAA, ERETAB */
    {0xfffffbff, 0xd6ff03e0, AUX_ARM_EXCEPTION_RETURN}, /* TEXIT */
    {0xffe0001f, 0xd4000001, AUX_ARM_SYSTEM_CALL},      /* SVC */
    {0xffe0001e, 0xd4000002, AUX_ARM_SYSTEM_CALL},      /* HVC, SMC */
    {0xfffff0ff, 0xd50330df, AUX_ARM_PLAIN(BARRIER)},   /* ISB */
    {0xffffffe0, 0xd5233060, AUX_ARM_PLAIN(BARRIER)},   /* TSTART */
    {0xffffffdf, 0xd503205f, AUX_ARM_PLAIN(WAIT)},      /* WFE, WFI */
    {0xffffffc0, 0xd5031000, AUX_ARM_PLAIN(WAIT)},      /* WFET, WFIT */
};

struct aux_insn aux_a64_classify(uint32_t word)
{
    /* All the forms lie in one group of the top-level encoding. */
    const bool in_group = aux_arm_bits(word, 28, 26) == 5;
    return aux_arm_match(forms, in_group ? AUX_COUNT(forms) : 0, word, 4, 0);
}
