/* The trace of each CPU or thread: its buffers, joined into streams. */
#pragma once

#include "queue/stream.h"

/* The kernel's ring was full at `offset`, and it dropped the trace that came next. */
struct aux_loss {
    int32_t cpu, tid;
    uint64_t offset, time;
};

struct aux_queue {
    int32_t cpu, tid; /* `cpu` is -1 in a thread's queue. Both are, for a bare trace. */
    AUX_VEC(struct aux_buffer_record) buffers;
    AUX_VEC(struct aux_loss) losses;
    AUX_VEC(struct aux_stream) streams;
    uint64_t size;       /* Of all its streams. */
    uint64_t start_time; /* None of its events is earlier. */
};

/* All zeros is an empty set. */
struct aux_queues {
    AUX_VEC(struct aux_queue *) all; /* Once joined, in order of CPU and thread. */
    struct aux_table by_owner;
    AUX_VEC(struct aux_loss) losses; /* A record does not say which kind of queue it is about. */
};

void aux_queues_deinit(struct aux_queues *queues);

/* Takes note of a buffer, or of a loss. Records of other kinds are ignored. */
AUX_MUST_USE struct aux_error *aux_queues_apply(struct aux_queues *queues,
                                                const struct aux_record *record);
/* Makes the streams, once all records are in. */
AUX_MUST_USE struct aux_error *aux_queues_join(struct aux_queues *queues,
                                               const struct aux_decoder *decoder);

/* Appends "cpu 3", "thread 4100" or "trace". */
void aux_queue_name(const struct aux_queue *queue, struct aux_text *text);
