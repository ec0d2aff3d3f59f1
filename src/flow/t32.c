/* The T32 classifier. Arm ARM F3.1, "T32 instruction set encoding", and Armv8.1-M's loops. */
#include "flow/arm_form.h"

static int32_t imm8(uint32_t word)
{
    return aux_arm_signed(word, 7, 0) * 2;
}

static int32_t imm11(uint32_t word)
{
    return aux_arm_signed(word, 10, 0) * 2;
}

/* i:imm5:'0' */
static int32_t imm6(uint32_t word)
{
    return (int32_t)(aux_arm_bits(word, 9, 9) << 6 | aux_arm_bits(word, 7, 3) << 1);
}

/* S:J2:J1:imm6:imm11:'0' */
static int32_t imm20(uint32_t word)
{
    return aux_arm_signed(aux_arm_bits(word, 26, 26) << 20 | aux_arm_bits(word, 11, 11) << 19 |
                              aux_arm_bits(word, 13, 13) << 18 | aux_arm_bits(word, 21, 16) << 12 |
                              aux_arm_bits(word, 10, 0) << 1,
                          20, 0);
}

/* S:I1:I2:imm10:imm11:'0', where each I says whether its J equals S. */
static int32_t imm24(uint32_t word)
{
    const uint32_t s = aux_arm_bits(word, 26, 26);
    const uint32_t i1 = aux_arm_bits(word, 13, 13) == s;
    const uint32_t i2 = aux_arm_bits(word, 11, 11) == s;
    return aux_arm_signed(s << 24 | i1 << 23 | i2 << 22 | aux_arm_bits(word, 25, 16) << 12 |
                              aux_arm_bits(word, 10, 0) << 1,
                          24, 0);
}

/* immh:imml:'0' */
static int32_t loop_exit(uint32_t word)
{
    return (int32_t)(aux_arm_bits(word, 10, 1) << 2 | aux_arm_bits(word, 11, 11) << 1);
}

static int32_t loop_start(uint32_t word)
{
    return -loop_exit(word);
}

static const struct aux_arm_form narrow[] = {
    {0xff00, 0xdf00, AUX_ARM_SYSTEM_CALL},   /* SVC */
    {0xff00, 0xde00, AUX_ARM_PLAIN(NEXT)},   /* UDF */
    {0xf000, 0xd000, AUX_ARM_JUMP_IF(imm8)}, /* B<c> */
    {0xf800, 0xe000, AUX_ARM_JUMP(imm11)},   /* B */
    {0xf500, 0xb100, AUX_ARM_JUMP_IF(imm6)}, /* CBZ, CBNZ */
    {0xff00, 0xbd00, AUX_ARM_RETURN},        /* POP {..., PC} */
    {0xfff8, 0x4770, AUX_ARM_RETURN},        /* BX LR */
    {0xff80, 0x4700, AUX_ARM_INDIRECT_JUMP}, /* BX */
    {0xff80, 0x4780, AUX_ARM_INDIRECT_CALL}, /* BLX (register) */
    {0xffff, 0x46f7, AUX_ARM_RETURN},        /* MOV PC, LR */
    {0xfd87, 0x4487, AUX_ARM_INDIRECT_JUMP}, /* ADD PC, MOV PC */
    {0xffef, 0xbf20, AUX_ARM_PLAIN(WAIT)},   /* WFE, WFI */
};

static const struct aux_arm_form wide[] = {
    {0xf800d000, 0xf000d000, AUX_ARM_CALL(imm24)},         /* BL */
    {0xf800d000, 0xf0009000, AUX_ARM_JUMP(imm24)},         /* B */
    {0xf800d001, 0xf000c000, AUX_ARM_EXCHANGE(imm24)},     /* BLX (immediate) */
    {0xfff0d000, 0xf3c08000, AUX_ARM_INDIRECT_JUMP},       /* BXJ */
    {0xfff0d000, 0xf3d08000, AUX_ARM_EXCEPTION_RETURN},    /* SUBS PC, LR, and so ERET */
    {0xffe0f000, 0xf7e08000, AUX_ARM_SYSTEM_CALL},         /* HVC, SMC */
    {0xfff0d0f0, 0xf3b08060, AUX_ARM_PLAIN(BARRIER)},      /* ISB */
    {0xfff0d7fe, 0xf3a08002, AUX_ARM_PLAIN(WAIT)},         /* WFE, WFI */
    {0xfb80d000, 0xf3808000, AUX_ARM_PLAIN(NEXT)},         /* Other control: B<c>'s last two <c> */
    {0xf800d000, 0xf0008000, AUX_ARM_JUMP_IF(imm20)},      /* B<c> */
    {0xffcff001, 0xf00fc001, AUX_ARM_JUMP_IF(loop_start)}, /* LE, LETP */
    {0xffc0f001, 0xf000c001, AUX_ARM_JUMP_IF(loop_exit)},  /* WLSTP */
    {0xfff0f001, 0xf040c001, AUX_ARM_JUMP_IF(loop_exit)},  /* WLS */
    {0xfff000e0, 0xe8d00000, AUX_ARM_INDIRECT_JUMP},       /* TBB, TBH */
    {0xffd00000, 0xe8100000, AUX_ARM_EXCEPTION_RETURN},    /* RFEDB */
    {0xffd00000, 0xe9900000, AUX_ARM_EXCEPTION_RETURN},    /* RFEIA */
    {0xfe5f8000, 0xe81d8000, AUX_ARM_RETURN},              /* LDM SP, {..., PC}, and so POP */
    {0xfe508000, 0xe8108000, AUX_ARM_INDIRECT_JUMP},       /* LDM Rn, {..., PC} */
    {0xffffff00, 0xf85dfb00, AUX_ARM_RETURN},              /* LDR PC, [SP], #imm */
    {0xff70f000, 0xf850f000, AUX_ARM_INDIRECT_JUMP},       /* LDR PC */
    {0xffff0fff, 0xee070f95, AUX_ARM_PLAIN(BARRIER)},      /* CP15ISB */
};

struct aux_insn aux_t32_classify(uint32_t word)
{
    return word > UINT16_MAX ? aux_arm_match(wide, AUX_COUNT(wide), word, 4, 4)
                             : aux_arm_match(narrow, AUX_COUNT(narrow), word, 2, 4);
}
