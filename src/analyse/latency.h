/*
 * The distribution of the latencies of calls, in bounded memory. It is plain data, with no pointer
 * into a session, and does not depend on the order in which calls are added.
 */
#pragma once

#include "base/vec.h"

enum {
    AUX_LATENCY_MOST_BINS = 1 << 16,
    AUX_COMM_SIZE = 16,
};

/* One call of a function, with enough to find it in the trace again. */
struct aux_call {
    uint64_t latency;    /* Nanoseconds or instructions. */
    uint64_t start, end; /* Times, or 0 if the trace has no clock. */
    uint64_t instructions;
    uint64_t first_instruction; /* How many its thread had run before it. */
    uint32_t ordinal;           /* How many of the thread's earlier entries had the same time. */
    uint32_t owner;             /* The index of its thread or, if it has none, of its queue. */
    int32_t pid, tid, cpu;      /* Each is -1 if it is not known. */
    bool has_thread;
    bool lacks_start, lacks_end;
    char comm[AUX_COMM_SIZE + 1];
};

/* The calls whose latencies agree in their leading bits. */
struct aux_latency_bin {
    uint64_t count;
    struct aux_call example; /* The shortest, and of those the earliest. */
};

/* All zeros is an empty one. */
struct aux_latencies {
    uint64_t count, total, longest;
    /* How many leading bits tell bins apart: the most that leave few enough. 0 for all of them. */
    unsigned precision;
    AUX_VEC(struct aux_latency_bin) bins; /* A hash table until it is finished, and then sorted. */
};

struct aux_histogram_row {
    uint64_t from, to; /* Up to, but not including. */
    uint64_t count;
};

enum {
    AUX_HISTOGRAM_MOST_ROWS = 60
};

void aux_latencies_deinit(struct aux_latencies *latencies);
/* False when memory runs out. */
AUX_MUST_USE bool aux_latencies_add(struct aux_latencies *latencies, const struct aux_call *call);
/* Nothing can be added after it, and nothing asked before. */
void aux_latencies_finish(struct aux_latencies *latencies);

/* The call of the nearest rank to `percent`. There must be some. */
const struct aux_call *aux_latencies_percentile(const struct aux_latencies *latencies,
                                                unsigned percent);
/* Rows with the bounds 1, 2, 5, 10 and so on, from the first that has a call to the last. */
size_t aux_latencies_histogram(const struct aux_latencies *latencies,
                               struct aux_histogram_row rows[AUX_HISTOGRAM_MOST_ROWS]);

/* The longest calls. All zeros, and then `most`, has none yet. */
struct aux_longest_calls {
    struct aux_call *items;
    size_t count, capacity;
    size_t most;
    bool is_full; /* The first `most` are in order. */
};

/* False when memory runs out. */
AUX_MUST_USE bool aux_longest_calls_offer(struct aux_longest_calls *calls,
                                          const struct aux_call *call);
/* Leaves no more than `most`, the longest first. */
void aux_longest_calls_finish(struct aux_longest_calls *calls);
