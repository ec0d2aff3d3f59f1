/* What decoding yields, in a form that is the same for every trace format. */
#pragma once

#include "flow/block.h"
#include "flow/operation.h"
#include "machine/machine.h"

/* Why the flow of a thread is not known for a while. */
enum aux_gap_cause {
    AUX_GAP_OVERFLOW,
    AUX_GAP_LOST_DATA,
    AUX_GAP_NO_SYNC,
    AUX_GAP_BAD_PACKET,
    AUX_GAP_MISMATCH,
    AUX_GAP_MISSING_CODE,
    AUX_GAP_WRONG_BINARY,
    AUX_GAP_BAD_INSTRUCTION,
    AUX_GAP_ENDLESS_LOOP,
    AUX_GAP_UNTRACED_PATH,
    AUX_GAP_UNKNOWN_SOURCE,
    AUX_GAP_WRONG_CONFIGURATION,
    AUX_GAP_CAUSE_COUNT,
};

enum aux_event_type {
    AUX_EVENT_RUN,    /* Instructions ran, and the last did not branch. With none, time passed. */
    AUX_EVENT_BRANCH, /* Control went to `target`: after instructions, or by an interrupt. */
    AUX_EVENT_GAP,
    AUX_EVENT_SAMPLE, /* One instruction that stands for `period` of them. */
    AUX_EVENT_NOTE,
    AUX_EVENT_RECORD, /* One of the file's own, whose bytes are the payload. */
};

/* What a trace tells besides the flow. */
enum aux_note {
    /* perf's synthetic events, by their numbers. The payload is their raw data, after 4 zeros. */
    AUX_NOTE_PTWRITE,
    AUX_NOTE_MWAIT,
    AUX_NOTE_POWER_ENTRY,
    AUX_NOTE_EXECUTION_STOP,
    AUX_NOTE_POWER_EXIT,
    AUX_NOTE_FREQUENCY,
    AUX_NOTE_SYNC,
    AUX_NOTE_INTERRUPT,
    AUX_NOTE_INTERRUPT_FLAG,

    AUX_NOTE_TRANSACTION,   /* Its start, its commit or its abort, as the flags say. */
    AUX_NOTE_PEBS,          /* The payload is pairs of BBP payload << 8 | item id, and value. */
    AUX_NOTE_CYCLES,        /* `target` more cycles have passed, up to the event that follows. */
    AUX_NOTE_ROUGH_CYCLES,  /* The same, up to some time before it. */
    AUX_NOTE_CYCLES_SAMPLE, /* Like AUX_EVENT_SAMPLE, with a period in cycles. */
    AUX_NOTE_RESTART,       /* Trace was left out before this, though by no fault. */
    AUX_NOTE_OPERATION,     /* The payload is a struct aux_operation. */
    AUX_NOTE_COUNT,
};

struct aux_event {
    uint64_t time; /* Nanoseconds, or 0 if the trace has no clock. */
    uint64_t ip;   /* Of the last instruction, the interrupt or the gap. 0 if not known. */
    union {
        uint64_t target; /* 0 if not known. */
        uint64_t until;  /* Of a gap with a time: it is over by then. UINT64_MAX if not known. */
    };
    union {
        const struct aux_block *block;   /* That holds `ip`, or NULL. */
        const struct aux_region *region; /* Of a gap: the code that it is about, or NULL. */
    };
    union {
        uint64_t ticks; /* Of the trace's clock, plus one for each instruction since it moved. */
        uint64_t ran;   /* With `needs.scopes`: instructions since the last event, its own too. */
        uint64_t period;
        uint64_t offset; /* Of a gap: where the damage lies in the input, or AUX_NO_OFFSET. */
    };
    uint32_t annex; /* One more than its index in the batch's annexes, or 0 for none. */
    uint32_t stint; /* Its index in the batch's stints. */
    uint16_t depth; /* Of the thread's call stack, if anyone keeps that. */
    uint16_t flags; /* AUX_FLAG_* */
    uint16_t at;    /* How far into the block `ip` lies. */
    uint8_t type;   /* enum aux_event_type */
    union {
        uint8_t instructions; /* How many ran, from the start of the block. */
        uint8_t cause;        /* enum aux_gap_cause */
        uint8_t note;         /* enum aux_note */
    };
};

/* Some of a batch's words. */
struct aux_words {
    uint32_t first, count;
};

/* What only some events have. */
struct aux_annex {
    struct aux_words payload;
    struct aux_words chain, branches; /* As in a sample's call chain and branch stack. */
    uint64_t instructions, cycles;    /* Since the last event of its kind that had them. */
};

struct aux_counts {
    uint64_t instructions, taken_branches, calls;
};

/* A stretch of flow in one context. */
struct aux_stint {
    struct aux_context context;
    struct aux_counts counts;
};

/* A piece of one queue's flow. Its times never go back. */
struct aux_batch {
    AUX_VEC(struct aux_event) events;
    AUX_VEC(struct aux_stint) stints;
    AUX_VEC(struct aux_annex) annexes;
    AUX_VEC(uint64_t) words;
    /* Where its first segment starts in the queue's trace, or AUX_NO_OFFSET if within one. */
    uint64_t position;
    size_t queue;       /* Its index. */
    const char *source; /* The name of its queue, if that has one. */
    bool has_gaps;
};

/* Which events a consumer needs. Gaps and counts always come, and are fastest alone. */
struct aux_needs {
    uint16_t branches; /* Those with any of these flags. */
    uint16_t notes;    /* A bit for each enum aux_note. */
    bool indirect;     /* Indirect jumps too. */
    bool runs;         /* Every event, so that each instruction is accounted for. */
    bool ticks;        /* With `runs`: the `ticks` of each. Else they may be anything. */
    bool edges;        /* No event, but a tally of each block and branch: see tally.h. */
    bool edge_map;     /* No event, but the finder's map. Only for a format with `count_abreast`. */
    /*
     * An event wherever control leaves a scope, and so many more that `ran` accounts for each
     * instruction. The graph must have scopes.
     */
    bool scopes;
    /*
     * If 1, no code is read: each address that the trace gives is a sample. If 2, only those at
     * sync points are.
     */
    uint8_t quick;
};

void aux_batch_deinit(struct aux_batch *batch);
/* Empties it, and keeps its memory. */
void aux_batch_clear(struct aux_batch *batch);
/* The memory that it holds. */
size_t aux_batch_bytes(const struct aux_batch *batch);

/* The annex of one of its events, made if need be. NULL when memory runs out. */
struct aux_annex *aux_batch_annex(struct aux_batch *batch, struct aux_event *event);
/* Appends to `words`, which are empty or the batch's last. Pads to a word. False for no memory. */
AUX_MUST_USE bool aux_batch_add_words(struct aux_batch *batch, struct aux_words *words,
                                      const void *data, size_t size);

/* Gives a stint with this context, which may be a new one. False when memory runs out. */
AUX_MUST_USE bool aux_batch_find_stint(struct aux_batch *batch, const struct aux_context *context,
                                       uint32_t *stint);
/* Appends an event of `from`, with its context, payload and IPC. NULL when memory runs out. */
struct aux_event *aux_batch_copy_event(struct aux_batch *batch, const struct aux_batch *from,
                                       const struct aux_event *event);
/* For rewriting a batch's events, whose stints and annexes stay where they are. */
void aux_batch_swap_events(struct aux_batch *a, struct aux_batch *b);

/* An event with no annex has an empty one. */
const struct aux_annex *aux_annex_of(const struct aux_batch *batch, const struct aux_event *event);

static inline struct aux_bytes aux_bytes_of(const struct aux_batch *batch, struct aux_words words)
{
    return (struct aux_bytes){words.count ? (const uint8_t *)(batch->words.items + words.first)
                                          : NULL,
                              words.count * sizeof(uint64_t)};
}

static inline const struct aux_context *aux_context_of(const struct aux_batch *batch,
                                                       const struct aux_event *event)
{
    return &batch->stints.items[event->stint].context;
}

/* Whether `instructions` is what its last field holds. */
static inline bool aux_event_has_run(const struct aux_event *event)
{
    return event->type == AUX_EVENT_RUN || event->type == AUX_EVENT_BRANCH;
}

static inline bool aux_needs_only_counts(struct aux_needs needs)
{
    return !needs.branches && !needs.notes && !needs.runs && !needs.scopes && !needs.quick;
}

static inline void aux_counts_add(struct aux_counts *sum, const struct aux_counts *counts)
{
    sum->instructions += counts->instructions;
    sum->taken_branches += counts->taken_branches;
    sum->calls += counts->calls;
}
