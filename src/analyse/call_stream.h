/*
 * The frames of each thread as they open and close, for any trace format. For one thread, times and
 * counts never go back, and the events are balanced: each ENTER gets its LEAVE, innermost first,
 * and each AWAY its BACK, with no ENTER, LEAVE or AWAY between those two. Every instruction runs
 * inside a frame, and no frame is open when a thread's clock starts. Different threads are not in
 * time order, but their order does not depend on the number of workers.
 */
#pragma once

#include "analyse/gaps.h"
#include "machine/scope.h"
#include "session/consumer.h"

enum aux_call_type {
    AUX_CALL_ENTER,
    AUX_CALL_LEAVE,
    AUX_CALL_MOVE, /* To another scope of the innermost function. */
    AUX_CALL_AWAY, /* Time passes out of sight. The frames stay open. */
    AUX_CALL_BACK,
    AUX_CALL_GAP, /* No frame is open. */
    AUX_CALL_PTWRITE,
    AUX_CALL_RUN, /* Instructions have run in the innermost frame, or a branch was taken. */
};

/* How a frame opens or closes. */
enum aux_call_manner {
    AUX_BY_CALL, /* Or by its return. System calls, interrupts and signals count as calls. */
    /*
     * A LEAVE and an ENTER, at one depth, are a tail call or the jump of a PLT stub: the function
     * that was left returns when the one that was entered does.
     */
    AUX_BY_JUMP,
    AUX_BY_UNWINDING, /* LEAVE only: an exception, a longjmp() or an abort took the frame away. */
    /*
     * The frame began earlier, or goes on, where we cannot see: beyond a gap, the selection or an
     * end of the trace, or while another coroutine runs. Also an ENTER in mid-function.
     */
    AUX_BY_CUT,
};

enum aux_absence {
    AUX_AWAY_SYSCALL,
    AUX_AWAY_INTERRUPT, /* Or a page fault: a trace of user space shows both alike. */
    AUX_AWAY_BLOCKED,   /* Off the CPU, by the switch records. */
    AUX_AWAY_PREEMPTED, /* The same, though it could have run. */
    AUX_AWAY_UNTRACED,  /* In code that a filter leaves out. */
    AUX_AWAY_COUNT,
};

/* "[syscall]" and so on. */
const char *aux_absence_name(enum aux_absence absence);

struct aux_call_event {
    uint64_t time;         /* Nanoseconds, or 0 if the trace has no clock. */
    uint64_t instructions; /* The selected ones that the thread has run so far. */
    /* Of the frame that opens or closes, or else of the innermost. NULL if there is none. */
    const struct aux_scope *scope;
    union {
        /* ENTER: where its caller goes on, or 0. AWAY, BACK: where the thread does, or 0. */
        uint64_t address;
        uint64_t value;                 /* PTWRITE */
        const struct aux_event *source; /* GAP, RUN. It lasts only for the call to the sink. */
    };
    uint32_t depth; /* How many frames lie outside that of `scope`. */
    uint8_t type;   /* enum aux_call_type */
    union {
        uint8_t manner;  /* ENTER, LEAVE: enum aux_call_manner */
        uint8_t absence; /* AWAY, BACK: enum aux_absence */
    };
};

/* A thread or, where the trace names none or the CPU is idle, a queue. It lasts for the run. */
struct aux_strand {
    size_t index;                  /* From 0, in the order of their first events. */
    const struct aux_queue *queue; /* In which it was first seen. */
    struct aux_context context;    /* The latest. Its thread may be NULL. */
};

struct aux_call_sink {
    void *self;
    bool wants_runs; /* AUX_CALL_RUN, for each RUN and BRANCH of the flow. Several times slower. */
    /* One call at a time, though not always on the same thread. */
    struct aux_error *(*take)(void *self, const struct aux_strand *strand,
                              const struct aux_call_event *events, size_t count);
};

/* Decodes the session into `sink`, with names from `scopes`. Adds to `gaps`, which may be NULL. */
AUX_MUST_USE struct aux_error *
aux_call_stream_run(struct aux_session *session, const struct aux_selection *selection,
                    const struct aux_run_options *options, struct aux_scopes *scopes,
                    const struct aux_call_sink *sink, struct aux_gap_log *gaps);
