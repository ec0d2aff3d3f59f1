/*
 * Each thread's calls as bars along its time or, with no clock, along its instructions. There is
 * room for only so many, and the shortest calls are folded into their callers to keep to that.
 */
#pragma once

#include "analyse/call_stream.h"

enum {
    /* Perfetto shows no more than 512 levels. */
    AUX_CHART_DEPTH = 500,
    /* A tail call is drawn inside the call that it ends. After so many in a row, beside it. */
    AUX_CHART_TAIL_CALLS = 8,
};

enum aux_bar_kind {
    AUX_BAR_CALL,
    AUX_BAR_ABSENCE,
    AUX_BAR_GAP,
};

enum {
    AUX_BAR_CUT_START = 1 << 0,
    AUX_BAR_CUT_END = 1 << 1,
};

struct aux_bar {
    uint64_t start, end;
    union {
        const struct aux_function *function;
        enum aux_absence absence;
        enum aux_gap_cause cause;
    };
    union {
        uint32_t calls;  /* That were made inside a call, folded or not. It saturates. */
        uint32_t number; /* Of a gap, among those of all threads. */
    };
    uint16_t depth;
    uint8_t kind; /* enum aux_bar_kind */
    uint8_t cuts;
};

/* What a PTWRITE wrote. */
struct aux_chart_value {
    uint64_t place, value;
    size_t number; /* Among those of all threads. */
};

/* A bar that has not ended. */
struct aux_open_bar {
    size_t index;
    uint64_t calls_before;
    unsigned tail_calls; /* How many of the bars around it end when it does. */
};

struct aux_chart_thread {
    const struct aux_thread *thread; /* NULL if the trace names none. */
    const struct aux_queue *queue;
    AUX_VEC(struct aux_bar) bars; /* By start, each before those inside it. */
    AUX_VEC(struct aux_chart_value) values;

    AUX_VEC(struct aux_open_bar) open;
    uint64_t calls;
    size_t too_deep; /* How many open frames have no bar. */
    bool jumps;      /* The innermost frame has been left by a tail call. */
    bool in_gap;     /* The last bar is a gap, which ends by the next event. */
};

/* How many of a kind of thing there were, and how many are shown. */
struct aux_chart_share {
    uint64_t seen;
    size_t kept;
};

/* All zeros, and then the first two fields, is an empty chart. */
struct aux_chart {
    size_t room; /* For bars and values. It takes in half as many again before it folds. */
    bool keeps_values;

    AUX_VEC(struct aux_chart_thread) threads; /* In the order of their first events. */
    bool has_clock;                           /* By its events: a pipe cannot be asked first. */
    bool has_instructions;
    uint64_t first, last;         /* The places of the first and last events. */
    uint64_t shortest;            /* No call or absence that is kept is shorter. */
    uint64_t too_deep;            /* How many lay below AUX_CHART_DEPTH. */
    uint64_t untimed;             /* The calls, pauses and values from before the clock started. */
    size_t unfoldable;            /* How many had not ended at the last fold. */
    struct aux_chart_share calls; /* With the absences. */
    struct aux_chart_share gaps, values; /* Those kept are the first. */
};

void aux_chart_deinit(struct aux_chart *chart);

/* The `take` of a struct aux_call_sink. */
AUX_MUST_USE struct aux_error *aux_chart_take(void *self, const struct aux_strand *strand,
                                              const struct aux_call_event *events, size_t count);
/* After the last event. */
void aux_chart_finish(struct aux_chart *chart);
/* Keeps no more than `room` bars and values, apart from bars that have not ended. */
void aux_chart_fold(struct aux_chart *chart, size_t room);

static inline size_t aux_chart_size(const struct aux_chart *chart)
{
    return chart->calls.kept + chart->gaps.kept + chart->values.kept;
}
