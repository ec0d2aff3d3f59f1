/* What decoding gives, from a session or from a bare buffer. Times are in nanoseconds. */
#ifndef AUXTRACE_RESULTS_H
#define AUXTRACE_RESULTS_H

#include <auxtrace/base.h>

/* What kind of branch it is. The values are perf's, and all will fit in 32 bits. */
enum aux_branch_flags {
    AUX_BRANCH_ANY = 1 << 0, /* Every branch has this one. */
    AUX_BRANCH_CALL = 1 << 1,
    AUX_BRANCH_RETURN = 1 << 2,
    AUX_BRANCH_CONDITIONAL = 1 << 3,
    AUX_BRANCH_SYSCALL = 1 << 4,
    AUX_BRANCH_ASYNC = 1 << 5,
    AUX_BRANCH_INTERRUPT = 1 << 6,
    AUX_BRANCH_TX_ABORT = 1 << 7,
    AUX_BRANCH_TRACE_BEGIN = 1 << 8,
    AUX_BRANCH_TRACE_END = 1 << 9,
    AUX_BRANCH_IN_TX = 1 << 10,
    AUX_BRANCH_VM_ENTRY = 1 << 11,
    AUX_BRANCH_VM_EXIT = 1 << 12,
    AUX_BRANCH_INTERRUPTS_OFF = 1 << 13,
    AUX_BRANCH_INTERRUPTS_TOGGLED = 1 << 14
};

/* Why the flow of a thread is not known for a while. */
enum aux_cause {
    AUX_CAUSE_OVERFLOW = 0,
    AUX_CAUSE_LOST_DATA = 1,
    AUX_CAUSE_NO_SYNC = 2,
    AUX_CAUSE_BAD_PACKET = 3,
    AUX_CAUSE_MISMATCH = 4, /* The trace does not fit the code. */
    AUX_CAUSE_MISSING_CODE = 5,
    AUX_CAUSE_WRONG_BINARY = 6,
    AUX_CAUSE_BAD_INSTRUCTION = 7,
    AUX_CAUSE_ENDLESS_LOOP = 8,
    AUX_CAUSE_UNTRACED_PATH = 9,   /* The trace unit left it out, as it was set up to. */
    AUX_CAUSE_UNKNOWN_SOURCE = 10, /* A CoreSight trace id that we have no decoder for. */
    AUX_CAUSE_WRONG_CONFIGURATION = 11
};

#define AUX_NO_THREAD SIZE_MAX

/* An address space, as it was at one time. */
struct aux_view;

/* Who was running. A number that is not known is -1. */
struct aux_context_info {
    size_t size;
    size_t thread;    /* For aux_trace_thread(), or AUX_NO_THREAD. */
    const char *comm; /* The thread's name at the time, or NULL. Lasts as long as the session. */
    const struct aux_view *view;
    int32_t pid, tid, cpu;
    int32_t machine_pid; /* Of a guest that has records of its own. Else 0. */
    int32_t vcpu;
    uint32_t in_guest;
};

/* The strings last as long as the session or bare decoder. */
struct aux_symbol_info {
    size_t size;
    const char *binary; /* What perf prints as its dso. */
    const char *name;   /* Demangled. NULL if no symbol holds the address. */
    uint64_t file_offset;
    uint64_t offset; /* From the start of the symbol. */
};

/* Says what is at an address. False, with `symbol` zeroed, if no code is mapped there. */
AUX_API bool aux_view_symbol(const struct aux_view *view, uint64_t address,
                             struct aux_symbol_info *symbol);

/* A taken branch. It comes in arrays, so it never grows. */
struct aux_branch {
    uint64_t from, to; /* Either is 0 if it is not known, as where tracing begins or ends. */
    uint64_t time;     /* 0 if the trace has no clock. */
    uint64_t flags;    /* AUX_BRANCH_* */
};

/* Branches that one thread took one after another. */
struct aux_branch_batch {
    size_t size;
    const struct aux_context_info *context;
    const struct aux_branch *branches;
    size_t count; /* At least 1. */
};

struct aux_gap_info {
    size_t size;
    const struct aux_context_info *context;
    uint64_t time, ip;       /* Either is 0 if it is not known. */
    const char *name;        /* "overflow", "missing code" and so on, as in `stats --json`. */
    const char *explanation; /* What went wrong, and what to do about it. */
    uint64_t cause;          /* enum aux_cause */
};

/*
 * Takes branches in batches, in no order. Calls with different `worker`s may overlap, and calls
 * with the same never do. A callback may be NULL, and returns 0 to go on or any other value to
 * stop.
 */
struct aux_branch_tool {
    size_t size;
    void *self;
    int (*branches)(void *self, unsigned worker, const struct aux_branch_batch *batch);
    int (*gap)(void *self, unsigned worker, const struct aux_gap_info *gap);
    uint64_t flags; /* Only branches with any of these AUX_BRANCH_*. By default, all. */
};

/* As in `stats`. Taken branches are jumps, calls and returns, not system calls or interrupts. */
struct aux_totals {
    size_t size;
    uint64_t instructions, taken_branches, calls, gaps;
};

#endif
