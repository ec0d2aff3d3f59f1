/* The x86 classifier. Where the table of common instructions fails, Zydis finds the mnemonic. */
#include "flow/x86.h"

#include "base/compiler.h"
#include "flow/x86_common.h"
#include "flow/x86_newer.h"

enum {
    JUMP = AUX_FLAG_BRANCH,
    CALL = AUX_FLAG_BRANCH | AUX_FLAG_CALL,
    RETURN = AUX_FLAG_BRANCH | AUX_FLAG_RETURN,
    INTERRUPT_RETURN = RETURN | AUX_FLAG_INTERRUPT,
};

/* SDM volume 3, "Change of Flow Instruction (COFI) Tracing". Near forms are listed. */
#define JCC(mnemonic)                                                                              \
    [ZYDIS_MNEMONIC_##mnemonic] = {JUMP | AUX_FLAG_CONDITIONAL, AUX_EXIT_CONDITIONAL}
#define FAR(mnemonic, flags) [ZYDIS_MNEMONIC_##mnemonic] = {flags, AUX_EXIT_FAR}
static const struct {
    uint16_t flags;
    uint8_t exit;
} branches[ZYDIS_MNEMONIC_MAX_VALUE + 1] = {
    /* clang-format off */
    JCC(JB), JCC(JBE), JCC(JL), JCC(JLE), JCC(JO), JCC(JP), JCC(JS), JCC(JZ),
    JCC(JNB), JCC(JNBE), JCC(JNL), JCC(JNLE), JCC(JNO), JCC(JNP), JCC(JNS), JCC(JNZ),
    JCC(JCXZ), JCC(JECXZ), JCC(JRCXZ), JCC(LOOP), JCC(LOOPE), JCC(LOOPNE),
    /* clang-format on */
    [ZYDIS_MNEMONIC_JMP] = {JUMP, AUX_EXIT_DIRECT},
    [ZYDIS_MNEMONIC_CALL] = {CALL, AUX_EXIT_DIRECT},
    [ZYDIS_MNEMONIC_RET] = {RETURN, AUX_EXIT_RETURN},
    FAR(INT, CALL | AUX_FLAG_INTERRUPT),
    FAR(INT1, CALL | AUX_FLAG_INTERRUPT),
    FAR(INT3, CALL | AUX_FLAG_INTERRUPT),
    FAR(IRET, INTERRUPT_RETURN),
    FAR(IRETD, INTERRUPT_RETURN),
    FAR(IRETQ, INTERRUPT_RETURN),
    FAR(UIRET, INTERRUPT_RETURN),
    FAR(RSM, INTERRUPT_RETURN),
    FAR(SYSCALL, CALL | AUX_FLAG_SYSCALL),
    FAR(SYSENTER, CALL | AUX_FLAG_SYSCALL),
    FAR(SYSRET, RETURN | AUX_FLAG_SYSCALL),
    FAR(SYSEXIT, RETURN | AUX_FLAG_SYSCALL),
    FAR(VMCALL, CALL | AUX_FLAG_SYSCALL),
    FAR(VMLAUNCH, CALL | AUX_FLAG_VM_ENTRY),
    FAR(VMRESUME, CALL | AUX_FLAG_VM_ENTRY),
};

static const struct {
    ZydisMachineMode mode;
    ZydisStackWidth stack;
} modes[AUX_ISA_COUNT] = {
    [AUX_ISA_X86_64] = {ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64},
    [AUX_ISA_X86_32] = {ZYDIS_MACHINE_MODE_LEGACY_32, ZYDIS_STACK_WIDTH_32},
    [AUX_ISA_X86_16] = {ZYDIS_MACHINE_MODE_LEGACY_16, ZYDIS_STACK_WIDTH_16},
};

void aux_x86_decoder_init(ZydisDecoder *decoder, enum aux_isa isa)
{
    ZydisDecoderInit(decoder, modes[isa].mode, modes[isa].stack);
}

/* Tells the forms of JMP, CALL and RET apart. */
static enum aux_exit exit_by_opcode(const ZydisDecodedInstruction *decoded, enum aux_exit near)
{
    switch (decoded->opcode) {
    case 0x9a: /* CALL ptr16:32 */
    case 0xea: /* JMP ptr16:32 */
    case 0xca: /* RETF imm16 */
    case 0xcb: /* RETF */
        return AUX_EXIT_FAR;
    case 0xff: /* /2 and /4 are near, /3 and /5 far. */
        return decoded->raw.modrm.reg & 1 ? AUX_EXIT_FAR : AUX_EXIT_INDIRECT;
    default:
        return near;
    }
}

static bool is_move_to_cr3(const ZydisDecodedInstruction *decoded)
{
    return decoded->mnemonic == ZYDIS_MNEMONIC_MOV && decoded->opcode_map == ZYDIS_OPCODE_MAP_0F &&
           decoded->opcode == 0x22 && decoded->raw.modrm.reg == 3;
}

static bool classify_known(enum aux_isa isa, struct aux_bytes code, struct aux_insn *insn)
{
    ZydisDecoder decoder;
    aux_x86_decoder_init(&decoder, isa);
    ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
    ZydisDecodedInstruction decoded;
    if (!ZYAN_SUCCESS(
            ZydisDecoderDecodeInstruction(&decoder, NULL, code.data, code.size, &decoded)))
        return false;

    *insn = (struct aux_insn){.length = decoded.length,
                              .flags = branches[decoded.mnemonic].flags,
                              .exit = branches[decoded.mnemonic].exit};
    if (insn->exit == AUX_EXIT_DIRECT || insn->exit == AUX_EXIT_RETURN)
        insn->exit = (uint8_t)exit_by_opcode(&decoded, insn->exit);
    if (insn->exit == AUX_EXIT_DIRECT || insn->exit == AUX_EXIT_CONDITIONAL)
        insn->displacement = (int32_t)decoded.raw.imm[0].value.s;
    if (is_move_to_cr3(&decoded))
        insn->exit = AUX_EXIT_PAGING;
    return true;
}

static struct aux_insn make_insn(size_t length, unsigned flags, enum aux_exit exit)
{
    return (struct aux_insn){
        .length = (uint8_t)length, .flags = (uint16_t)flags, .exit = (uint8_t)exit};
}

static struct aux_insn classify_newer(enum aux_isa isa, struct aux_bytes code)
{
    uint8_t bytes[AUX_X86_PADDED_SIZE] = {0};
    memcpy(bytes, code.data, AUX_MIN(code.size, AUX_X86_MAX_LENGTH));
    size_t length = aux_x86_eret_length(bytes);
    if (length)
        return make_insn(length, INTERRUPT_RETURN, AUX_EXIT_FAR);

    if (isa == AUX_ISA_X86_64) {
        /* JMPABS names its target, but is traced as an indirect jump. */
        length = aux_x86_jmpabs_length(bytes);
        if (length)
            return make_insn(length, JUMP, AUX_EXIT_INDIRECT);
        size_t saved;
        struct aux_insn insn;
        if (aux_x86_lower_rex2(bytes, &saved) &&
            classify_known(isa, (struct aux_bytes){bytes, AUX_X86_MAX_LENGTH}, &insn)) {
            insn.length = (uint8_t)(insn.length + saved);
            return insn;
        }
    }
    length = aux_x86_length_by_shape(isa, bytes);
    return make_insn(length, 0, length ? AUX_EXIT_NEXT : AUX_EXIT_INVALID);
}

struct aux_insn aux_x86_classify_any(enum aux_isa isa, struct aux_bytes code)
{
    struct aux_insn insn;
    if (classify_known(isa, code, &insn))
        return insn;
    insn = classify_newer(isa, code);
    return insn.length <= AUX_MIN(code.size, AUX_X86_MAX_LENGTH)
               ? insn
               : make_insn(0, 0, AUX_EXIT_INVALID);
}

struct aux_insn aux_x86_classify(enum aux_isa isa, struct aux_bytes code)
{
    const struct aux_insn insn =
        isa == AUX_ISA_X86_64 ? aux_x86_classify_common(code) : (struct aux_insn){0};
    return insn.length ? insn : aux_x86_classify_any(isa, code);
}
