#include "plugin/guest.h"
#include "plugin/x86_64_frame.h"

#include <Zydis/Zydis.h>
#include <stdio.h>

struct decoded {
    ZydisDecodedInstruction insn;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static bool decode(struct aux_bytes code, struct decoded *result)
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return ZYAN_SUCCESS(
        ZydisDecoderDecodeFull(&decoder, code.data, code.size, &result->insn, result->operands));
}

/* What is not known to be harmless may fault. */
static bool may_fault(struct aux_bytes code)
{
    struct decoded decoded;
    if (!decode(code, &decoded))
        return true;
    const ZydisDecodedInstruction *insn = &decoded.insn;
    if (insn->mnemonic == ZYDIS_MNEMONIC_NOP || insn->mnemonic == ZYDIS_MNEMONIC_LEA)
        return false;
    for (unsigned i = 0; i < insn->operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded.operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY ||
            (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
             ZydisRegisterGetClass(operand->reg.value) == ZYDIS_REGCLASS_SEGMENT))
            return true;
    }
    return insn->mnemonic == ZYDIS_MNEMONIC_DIV || insn->mnemonic == ZYDIS_MNEMONIC_IDIV ||
           insn->mnemonic == ZYDIS_MNEMONIC_CLI || insn->mnemonic == ZYDIS_MNEMONIC_STI ||
           insn->mnemonic == ZYDIS_MNEMONIC_FWAIT ||
           insn->attributes & ZYDIS_ATTRIB_IS_PRIVILEGED ||
           insn->meta.category == ZYDIS_CATEGORY_SYSTEM ||
           insn->meta.category == ZYDIS_CATEGORY_IO || insn->meta.category == ZYDIS_CATEGORY_MISC ||
           insn->meta.category == ZYDIS_CATEGORY_XSAVE;
}

static enum aux_step_kind kind_of(const struct aux_insn *insn)
{
    if (insn->exit != AUX_EXIT_FAR)
        return aux_near_kind(insn);
    return insn->flags & AUX_FLAG_CALL && insn->flags & (AUX_FLAG_SYSCALL | AUX_FLAG_INTERRUPT)
               ? AUX_STEP_TRAP
               : AUX_STEP_FAR;
}

static struct aux_guest_insn classify(struct aux_bytes code)
{
    const struct aux_insn insn = aux_x86_classify(AUX_ISA_X86_64, code);
    return (struct aux_guest_insn){.size = insn.exit == AUX_EXIT_INVALID ? 0 : insn.length,
                                   .kind = (uint8_t)kind_of(&insn),
                                   .may_fault = may_fault(code),
                                   .displacement = insn.displacement};
}

static bool name_extension(struct aux_bytes code, char name[AUX_GUEST_INSN_NAME])
{
    struct decoded decoded;
    if (!decode(code, &decoded))
        return false;
    const ZydisISAExt extension = decoded.insn.meta.isa_ext;
    if (extension == ZYDIS_ISA_EXT_BASE || extension == ZYDIS_ISA_EXT_LONGMODE ||
        extension == ZYDIS_ISA_EXT_PAUSE)
        return false;
    snprintf(name, AUX_GUEST_INSN_NAME, "%s (%s)", ZydisMnemonicGetString(decoded.insn.mnemonic),
             ZydisISASetGetString(decoded.insn.meta.isa_set));
    return true;
}

/* The numbers are the guest's, so they cannot come from the host's headers. */
static enum aux_call call(int64_t number)
{
    static const uint8_t calls[] = {
        [1] = AUX_CALL_WRITE,        [9] = AUX_CALL_MMAP,
        [10] = AUX_CALL_PRIVATE,                              /* mprotect */
        [11] = AUX_CALL_PRIVATE,                              /* munmap */
        [12] = AUX_CALL_PRIVATE,                              /* brk */
        [13] = AUX_CALL_SIGACTION,   [14] = AUX_CALL_PRIVATE, /* rt_sigprocmask */
        [15] = AUX_CALL_SIGRETURN,   [20] = AUX_CALL_WRITE,   /* writev */
        [25] = AUX_CALL_MREMAP,      [28] = AUX_CALL_PRIVATE, /* madvise */
        [39] = AUX_CALL_PRIVATE,                              /* getpid */
        [56] = AUX_CALL_CLONE,       [57] = AUX_CALL_FORK,
        [58] = AUX_CALL_FORK, /* vfork */
        [59] = AUX_CALL_EXECVE,      [61] = AUX_CALL_WAIT,
        [62] = AUX_CALL_KILL,        [96] = AUX_CALL_PRIVATE,  /* gettimeofday */
        [186] = AUX_CALL_PRIVATE,                              /* gettid */
        [200] = AUX_CALL_KILL,                                 /* tkill */
        [201] = AUX_CALL_PRIVATE,                              /* time */
        [202] = AUX_CALL_FUTEX,      [228] = AUX_CALL_PRIVATE, /* clock_gettime */
        [231] = AUX_CALL_EXIT_GROUP, [234] = AUX_CALL_KILL,    /* tgkill */
        [247] = AUX_CALL_WAIT,                                 /* waitid */
        [309] = AUX_CALL_PRIVATE,                              /* getcpu */
    };
    return (uint64_t)number < sizeof calls ? calls[number] : AUX_CALL_OTHER;
}

const struct aux_guest aux_guest_x86_64 = {"x86_64", classify, name_extension, call,
                                           aux_x86_64_align_signal_frame};
