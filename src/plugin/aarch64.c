#include "base/cursor.h"
#include "flow/arm.h"
#include "plugin/guest.h"

#include <stdio.h>

enum {
    INSN_SIZE = 4
};

static uint32_t word_of(struct aux_bytes code)
{
    struct aux_cursor cursor = aux_cursor_over(code);
    return aux_cursor_u32(&cursor);
}

/* The groups are those of the Arm ARM's "A64 instruction set encoding". */
static bool may_touch_memory(uint32_t word)
{
    const bool load_or_store = (word & 0x0a000000) == 0x08000000;
    const bool sve_memory_or_sme = (word & 0x9a000000) == 0x80000000;
    return load_or_store || sve_memory_or_sme;
}

/* UDF, BRK and its like, and the system instructions: each may trap on any CPU. */
static bool may_trap(uint32_t word)
{
    return word >> 16 == 0 || (word & 0xfe000000) == 0xd4000000;
}

static bool is_svc(uint32_t word)
{
    return (word & 0xffe0001f) == 0xd4000001;
}

/* HVC, SMC and ERET are undefined in user code, so they end no step. */
static enum aux_step_kind kind_of(uint32_t word, const struct aux_insn *insn)
{
    /* A trace shows an ISB as a jump to the next instruction. */
    if (insn->exit == AUX_EXIT_BARRIER)
        return AUX_STEP_JUMP;
    return is_svc(word) ? AUX_STEP_TRAP : aux_near_kind(insn);
}

static struct aux_guest_insn classify(struct aux_bytes code)
{
    if (code.size < INSN_SIZE)
        return (struct aux_guest_insn){.may_fault = true};
    const uint32_t word = word_of(code);
    const struct aux_insn insn = aux_a64_classify(word);
    return (struct aux_guest_insn){.size = INSN_SIZE,
                                   .kind = (uint8_t)kind_of(word, &insn),
                                   .may_fault = may_touch_memory(word) || may_trap(word),
                                   .displacement = insn.displacement};
}

static bool name_extension(struct aux_bytes code, char name[AUX_GUEST_INSN_NAME])
{
    if (code.size < INSN_SIZE || may_trap(word_of(code)))
        return false;
    snprintf(name, AUX_GUEST_INSN_NAME, ".inst 0x%08x", word_of(code));
    return true;
}

/* The numbers of <asm-generic/unistd.h>. */
static enum aux_call call(int64_t number)
{
    static const uint8_t calls[] = {
        [64] = AUX_CALL_WRITE,      /* write */
        [66] = AUX_CALL_WRITE,      /* writev */
        [94] = AUX_CALL_EXIT_GROUP, /* exit_group */
        [95] = AUX_CALL_WAIT,       /* waitid */
        [98] = AUX_CALL_FUTEX,      /* futex */
        [113] = AUX_CALL_PRIVATE,   /* clock_gettime */
        [129] = AUX_CALL_KILL,      /* kill */
        [130] = AUX_CALL_KILL,      /* tkill */
        [131] = AUX_CALL_KILL,      /* tgkill */
        [134] = AUX_CALL_SIGACTION, /* rt_sigaction */
        [135] = AUX_CALL_PRIVATE,   /* rt_sigprocmask */
        [139] = AUX_CALL_SIGRETURN, /* rt_sigreturn */
        [168] = AUX_CALL_PRIVATE,   /* getcpu */
        [169] = AUX_CALL_PRIVATE,   /* gettimeofday */
        [172] = AUX_CALL_PRIVATE,   /* getpid */
        [178] = AUX_CALL_PRIVATE,   /* gettid */
        [214] = AUX_CALL_PRIVATE,   /* brk */
        [215] = AUX_CALL_PRIVATE,   /* munmap */
        [216] = AUX_CALL_MREMAP,    /* mremap */
        [220] = AUX_CALL_CLONE,     /* clone */
        [221] = AUX_CALL_EXECVE,    /* execve */
        [222] = AUX_CALL_MMAP,      /* mmap */
        [226] = AUX_CALL_PRIVATE,   /* mprotect */
        [233] = AUX_CALL_PRIVATE,   /* madvise */
        [260] = AUX_CALL_WAIT,      /* wait4 */
    };
    return (uint64_t)number < sizeof calls ? calls[number] : AUX_CALL_OTHER;
}

const struct aux_guest aux_guest_aarch64 = {"aarch64", classify, name_extension, call, NULL};
