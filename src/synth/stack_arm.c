#include "synth/stack_arm.h"

#include "flow/arm.h"

enum {
    A64_FIRST_SAVED = 19, /* From here on, a call preserves the registers. */
    A32_FP = 11,
    T32_FP = 7,
};

static enum aux_stack_write a64_write(uint32_t word)
{
    if ((word & 0xfffffc1f) == 0x9100001f) /* mov sp, Xn */
        return (word >> 5 & 31) >= A64_FIRST_SAVED ? AUX_STACK_RESTORES : AUX_STACK_LOADS;
    if ((word & 0xbf8003ff) == 0x910003bf) /* add or sub sp, x29, #n */
        return AUX_STACK_RESTORES;
    /* GCC's unwinder drops the dead frames by one of these. No large frame uses them. */
    if ((word & 0xfffeffff) == 0x8b2463ff) /* add sp, sp, x4 or x5 */
        return AUX_STACK_LOADS;
    return AUX_STACK_KEEPS;
}

static enum aux_stack_write from_register(uint32_t number)
{
    return number == A32_FP || number == T32_FP ? AUX_STACK_RESTORES : AUX_STACK_LOADS;
}

static enum aux_stack_write a32_write(uint32_t word)
{
    if ((word & 0xfffffff0) == 0xe1a0d000) /* mov sp, Rm */
        return from_register(word & 15);
    if ((word & 0xfffff000) == 0xe24bd000) /* sub sp, fp, #n */
        return AUX_STACK_RESTORES;
    return (word & 0xfe50f000) == 0xe410d000 ? AUX_STACK_LOADS : AUX_STACK_KEEPS; /* ldr sp */
}

static enum aux_stack_write t32_write(uint32_t word)
{
    if ((word & 0xffffff87) == 0x4685) /* mov sp, Rm */
        return from_register(word >> 3 & 15);
    return (word & 0xff70f000) == 0xf850d000 ? AUX_STACK_LOADS : AUX_STACK_KEEPS; /* ldr sp */
}

enum aux_stack_write aux_stack_arm_write(enum aux_isa isa, struct aux_bytes code)
{
    if (code.size < 4)
        return AUX_STACK_KEEPS;
    const uint32_t word = aux_arm_word(isa, code.data);
    return isa == AUX_ISA_A64   ? a64_write(word)
           : isa == AUX_ISA_A32 ? a32_write(word)
                                : t32_write(word);
}

static bool ends_in_call(enum aux_isa isa, struct aux_bytes code, size_t offset, size_t length)
{
    if (offset < length)
        return false;
    const struct aux_insn insn =
        aux_arm_classify(isa, (struct aux_bytes){code.data + offset - length, length});
    return insn.length == length && aux_is_plain_call(insn.flags);
}

bool aux_stack_arm_follows_call(enum aux_isa isa, struct aux_bytes code, size_t offset)
{
    if (isa == AUX_ISA_A64)
        return ends_in_call(isa, code, offset, 4);
    return ends_in_call(AUX_ISA_A32, code, offset, 4) ||
           ends_in_call(AUX_ISA_T32, code, offset, 4) || ends_in_call(AUX_ISA_T32, code, offset, 2);
}

bool aux_stack_relays(enum aux_isa isa, struct aux_bytes code)
{
    if (isa != AUX_ISA_A64 || code.size < 8)
        return false;
    if (code.size >= 12 && (aux_arm_word(isa, code.data) & 0xfffff01f) == 0xd503201f) /* bti, nop */
        code.data += 4;
    const uint32_t move = aux_arm_word(isa, code.data);
    return (move & 0xfff8ffff) == 0xaa0003fe &&            /* mov x30, one of x0 to x7 */
           aux_arm_word(isa, code.data + 4) == 0xd65f03c0; /* ret */
}
