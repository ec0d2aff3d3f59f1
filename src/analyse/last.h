/* What each thread did last, before a crash, a trigger or a time, and its frames there. */
#pragma once

#include "analyse/gaps.h"
#include "analyse/locus.h"
#include "session/consumer.h"

enum aux_last_view {
    AUX_LAST_CALLS,
    AUX_LAST_BRANCHES,
    AUX_LAST_LINES,
};

struct aux_last_options {
    enum aux_last_view view;
    unsigned count;    /* Of steps, for each thread. */
    uint64_t at;       /* The last time that counts, or 0. */
    unsigned snapshot; /* Whose mark to end at, from 1. Or 0. */
    bool full;         /* Decode all, and not only the tail. */
};

enum aux_step_kind {
    AUX_STEP_CALL,
    AUX_STEP_TAIL_CALL,
    AUX_STEP_HANDLER, /* Of a signal or an interrupt. */
    AUX_STEP_SYSCALL,
    AUX_STEP_STRAY, /* A branch to where nothing is mapped, or a return but not to the caller. */
    AUX_STEP_BRANCH,
    AUX_STEP_LINE,
    AUX_STEP_GAP,
};

struct aux_last_step {
    enum aux_step_kind kind;
    uint64_t time;
    uint64_t instructions; /* How many the thread ran after it. */
    uint64_t repeats;      /* In a row. The time is of the last. */
    unsigned level;        /* Of its frame, above the lowest among the thread's steps. */
    bool is_open;          /* Of a call: it has not returned. */
    unsigned flags;        /* Of a branch. */
    enum aux_gap_cause cause;
    const char *callee;
    struct aux_locus from, to;
};

struct aux_last_frame {
    struct aux_locus locus; /* If `source.inlined` is set, the next frame has the same address. */
    uint64_t repeats;       /* Of the frame that holds it, in a recursion. */
};

/* How the trace of a thread ends. */
enum aux_last_state {
    AUX_LAST_RUNNING,
    AUX_LAST_INTERRUPTED, /* By a fault, a signal or an interrupt, before its innermost address. */
    AUX_LAST_AT_RETURN,   /* The same, where that is a return, which faults if it has no target. */
    AUX_LAST_AT_INDIRECT, /* Or an indirect call or jump. */
    AUX_LAST_IN_SYSCALL,
    AUX_LAST_IN_GAP,
};

struct aux_last_thread {
    const struct aux_thread *thread; /* NULL if the trace does not say. */
    const struct aux_queue *queue;
    const char *comm;
    int32_t cpu;
    uint64_t time;
    enum aux_last_state state;
    bool is_marked;  /* It crashed, or met the trigger. */
    bool is_suspect; /* The mark of a crash names no thread, and this is the likeliest. */
    bool is_whole;   /* All its trace up to there was decoded. */
    AUX_VEC(struct aux_last_step) steps;   /* Oldest first. */
    AUX_VEC(struct aux_last_frame) frames; /* Innermost first. */
    uint64_t frames_left_out;              /* The outermost of a very deep stack. */
};

struct aux_last {
    enum aux_last_view view;
    bool has_clock;
    const struct aux_mark *mark;             /* Or NULL. */
    uint64_t until;                          /* UINT64_MAX for the end of the trace. */
    AUX_VEC(struct aux_last_thread) threads; /* The marked one, and then the latest first. */
    struct aux_gap_log gaps;                 /* In what was decoded. */
    struct aux_scopes *scopes;               /* Holds the names. */
};

/* Loads the session and fills `last`, which starts as all zeros and must be deinitialised. */
AUX_MUST_USE struct aux_error *aux_last_compute(struct aux_last *last, struct aux_session *session,
                                                const struct aux_selection *selection,
                                                const struct aux_run_options *run,
                                                const struct aux_last_options *options);
void aux_last_deinit(struct aux_last *last);
