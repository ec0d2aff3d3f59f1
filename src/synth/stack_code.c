#include "synth/stack_code.h"

#include "synth/stack_arm.h"

enum {
    /* With shadow stacks, glibc's swapcontext() has some 300 bytes between the load and the RET. */
    LOOK_BACK = 512,

    REX_W = 0x48,
    REX_R = 0x04,
    REX_B = 0x01,
    XCHG = 0x87,
    MOV_STORE = 0x89,
    MOV_LOAD = 0x8b,
    LEA = 0x8d,
    LEAVE = 0xc9,
    CALL_DIRECT = 0xe8,
    GROUP_5 = 0xff,
    GROUP_5_CALL = 2,

    /* Register numbers. In a ModRM byte with a memory operand, SP stands for a SIB byte. */
    BX = 3,
    SP = 4,
    BP = 5,
    R12 = 12,
    MOD_REGISTER = 3,
};

static struct aux_bytes bytes_from(struct aux_bytes code, size_t offset)
{
    return (struct aux_bytes){code.data + offset, code.size - offset};
}

static bool starts_with(struct aux_bytes bytes, const char *prefix)
{
    const size_t size = strlen(prefix);
    return bytes.size >= size && memcmp(bytes.data, prefix, size) == 0;
}

bool aux_stack_calls_over_trap(const struct aux_block *block)
{
    const struct aux_bytes next = bytes_from(block->code->bytes, block->offset + block->size);
    const bool pause = starts_with(next, "\xf3\x90");
    const bool lfence = starts_with(next, "\x0f\xae\xe8");
    /* More than one INT3 is padding, between a call that never returns and the next function. */
    const bool int3 = starts_with(next, "\xcc") && block->last.displacement == 1;
    return !aux_isa_is_arm(block->code->isa) && block->last.exit == AUX_EXIT_DIRECT &&
           (pause || lfence || int3);
}

bool aux_stack_returns_to_register(const struct aux_block *block)
{
    const size_t at = block->offset + aux_block_last(block);
    const uint8_t *end = block->code->bytes.data + at;
    return !aux_isa_is_arm(block->code->isa) && at >= 3 && end[-3] == MOV_STORE &&
           (end[-2] & 0xc7) == SP && end[-1] == 0x24;
}

static enum aux_stack_write write_from_register(unsigned source)
{
    return source == BX || source == BP || source >= R12 ? AUX_STACK_RESTORES : AUX_STACK_LOADS;
}

/* What an instruction that started at these bytes would do to the stack pointer. */
static enum aux_stack_write write_at(enum aux_isa isa, struct aux_bytes insn)
{
    if (aux_isa_is_arm(isa))
        return aux_stack_arm_write(isa, insn);
    const uint8_t *byte = insn.data;
    if (*byte == LEAVE)
        return AUX_STACK_RESTORES;
    const unsigned rex = isa == AUX_ISA_X86_64 ? *byte++ : REX_W;
    if ((rex & 0xf8) != REX_W || insn.size < 4)
        return AUX_STACK_KEEPS;
    const unsigned opcode = byte[0], mod = byte[1] >> 6;
    const unsigned reg = (byte[1] >> 3 & 7) | (rex & REX_R ? 8 : 0);
    const unsigned rm = (byte[1] & 7) | (rex & REX_B ? 8 : 0);
    const bool rm_is_sp = mod == MOD_REGISTER && rm == SP;
    const bool in_frame = (rm == BP && mod) || (rm == SP && byte[2] == 0x24);

    if (opcode == XCHG && (reg == SP || rm_is_sp))
        return AUX_STACK_LOADS;
    if (opcode == MOV_STORE && rm_is_sp)
        return write_from_register(reg);
    if (opcode == MOV_LOAD && reg == SP)
        return mod == MOD_REGISTER ? write_from_register(rm)
               : in_frame          ? AUX_STACK_RESTORES
                                   : AUX_STACK_LOADS;
    return opcode == LEA && reg == SP && rm == BP ? AUX_STACK_RESTORES : AUX_STACK_KEEPS;
}

/* Whether control can run forwards from `at` to `goal`, with no call and no restore on the way. */
static bool reaches(const struct aux_code *code, size_t at, size_t goal)
{
    size_t detour = 0; /* The furthest target of a conditional branch, up to `goal`. */
    while (at < goal) {
        const struct aux_bytes bytes = bytes_from(code->bytes, at);
        const struct aux_insn insn = aux_classify(code->isa, bytes);
        const size_t target = at + insn.length + (size_t)insn.displacement;
        if (insn.exit == AUX_EXIT_CONDITIONAL && target <= goal)
            detour = AUX_MAX(detour, target);
        const bool goes_on = insn.exit == AUX_EXIT_NEXT || insn.exit == AUX_EXIT_CONDITIONAL;
        if (goes_on && write_at(code->isa, bytes) != AUX_STACK_RESTORES)
            at += insn.length;
        else if (detour > at)
            at = detour;
        else
            return false;
    }
    return at == goal;
}

/* Looks before the block too, since a branch or an interrupt can come after the load. */
bool aux_stack_loads_pointer(const struct aux_block *block)
{
    const struct aux_code *code = block->code;
    const size_t last = block->offset + aux_block_last(block);
    if (last >= 4 && aux_stack_relays(code->isa, bytes_from(code->bytes, last - 4)))
        return true;
    for (size_t at = last - AUX_MIN(last, LOOK_BACK); at < last; at += aux_isa_alignment(code->isa))
        if (write_at(code->isa, bytes_from(code->bytes, at)) == AUX_STACK_LOADS &&
            reaches(code, at, last))
            return true;
    return false;
}

bool aux_stack_follows_call(enum aux_isa isa, struct aux_bytes code, uint64_t offset)
{
    if (offset > code.size)
        return false;
    if (aux_isa_is_arm(isa))
        return aux_stack_arm_follows_call(isa, code, offset);
    /* Without its prefixes, a call is as long in 32-bit code as in 64-bit code. */
    for (size_t size = 2; size <= AUX_MIN(offset, 7); size++) {
        const struct aux_bytes insn = {code.data + offset - size, size};
        const bool is_call = insn.data[0] == CALL_DIRECT ||
                             (insn.data[0] == GROUP_5 && (insn.data[1] >> 3 & 7) == GROUP_5_CALL);
        if (is_call && aux_x86_classify(AUX_ISA_X86_64, insn).length == size)
            return true;
    }
    return false;
}
