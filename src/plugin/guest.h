/* All that the plugin knows of one architecture. */
#pragma once

#include "base/bytes.h"
#include "encode/step.h"
#include "flow/insn.h"

#include <stdbool.h>

enum {
    AUX_GUEST_INSN_SIZE = 16, /* No instruction is longer. */
    AUX_GUEST_INSN_NAME = 64,
};

struct aux_guest_insn {
    uint8_t size; /* 0 if the bytes are no instruction. */
    uint8_t kind; /* enum aux_step_kind. A conditional branch is AUX_STEP_IF_TAKEN. */
    bool may_fault;
    int32_t displacement; /* Of a direct branch, from the next instruction. */
};

/* The kind of a near branch, which is the same on each architecture. Else AUX_STEP_FALL. */
static inline enum aux_step_kind aux_near_kind(const struct aux_insn *insn)
{
    const bool calls = insn->flags & AUX_FLAG_CALL;
    switch (insn->exit) {
    case AUX_EXIT_DIRECT:
        return calls ? AUX_STEP_CALL : AUX_STEP_JUMP;
    case AUX_EXIT_CONDITIONAL:
        return AUX_STEP_IF_TAKEN;
    case AUX_EXIT_INDIRECT:
        return calls ? AUX_STEP_INDIRECT_CALL : AUX_STEP_INDIRECT_JUMP;
    case AUX_EXIT_RETURN:
        return AUX_STEP_RETURN;
    default:
        return AUX_STEP_FALL;
    }
}

/* The system calls that concern the plugin. */
enum aux_call {
    AUX_CALL_OTHER,
    AUX_CALL_PRIVATE, /* Never waits, and learns nothing of other threads. */
    AUX_CALL_WRITE,
    AUX_CALL_CLONE,
    AUX_CALL_FORK,
    AUX_CALL_EXECVE,
    AUX_CALL_EXIT_GROUP,
    AUX_CALL_FUTEX,
    AUX_CALL_WAIT,
    AUX_CALL_MMAP,
    AUX_CALL_MREMAP,
    AUX_CALL_SIGACTION,
    AUX_CALL_SIGRETURN,
    AUX_CALL_KILL, /* Or tkill, or tgkill. */
};

struct aux_guest {
    const char *name; /* qemu's. */
    struct aux_guest_insn (*classify)(struct aux_bytes code);
    /* Names the instruction, unless it is a basic one that qemu is sure to have. */
    bool (*name_extension)(struct aux_bytes code, char name[AUX_GUEST_INSN_NAME]);
    enum aux_call (*call)(int64_t number);
    /* For a thread that may be about to start a signal handler. NULL if nothing needs it. */
    void (*mend_signal_frame)(void);
};

extern const struct aux_guest aux_guest_x86_64, aux_guest_aarch64;
