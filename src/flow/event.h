/* What decoding yields, in a form that is the same for every trace format. */
#pragma once

#include "flow/block.h"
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
    AUX_GAP_CAUSE_COUNT,
};

enum aux_event_type {
    AUX_EVENT_RUN,    /* Instructions ran, and the last did not branch. With none, time passed. */
    AUX_EVENT_BRANCH, /* Control went to `target`: after instructions, or by an interrupt. */
    AUX_EVENT_GAP,
    AUX_EVENT_SAMPLE, /* One instruction that stands for `period` of them. Never from a decoder. */
};

struct aux_event {
    uint64_t time;   /* Nanoseconds, or 0 if the trace has no clock. */
    uint64_t ip;     /* Of the last instruction, the interrupt or the gap. 0 if not known. */
    uint64_t target; /* 0 if not known. */
    union {
        const struct aux_block *block;   /* That holds `ip`, or NULL. */
        const struct aux_region *region; /* Of a gap: the code that it is about, or NULL. */
    };
    union {
        uint64_t
            ticks; /* Of the trace's own clock, plus one for each instruction since it moved. */
        uint64_t period;
    };
    uint16_t flags; /* AUX_FLAG_* */
    uint16_t stint; /* Its index in the batch's stints. */
    uint16_t at;    /* How far into the block `ip` lies. */
    uint8_t type;   /* enum aux_event_type */
    union {
        uint8_t instructions; /* How many ran, from the start of the block. */
        uint8_t cause;        /* enum aux_gap_cause */
    };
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
    bool has_gaps;
};

/* Which events a consumer needs. Gaps and counts always come, and are fastest alone. */
struct aux_needs {
    uint16_t branches; /* Those with any of these flags. */
    bool runs;         /* Every event, so that each instruction is accounted for. */
};

static inline void aux_counts_add(struct aux_counts *sum, const struct aux_counts *counts)
{
    sum->instructions += counts->instructions;
    sum->taken_branches += counts->taken_branches;
    sum->calls += counts->calls;
}
