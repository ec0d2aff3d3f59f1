/* The trace of each CPU or thread: its buffers, joined into streams. */
#pragma once

#include "base/store.h"
#include "queue/stream.h"

/* The kernel's ring was full at `offset`, and it dropped the trace that came next. */
struct aux_loss {
    uint64_t offset, time;
};

/* What an AUX record said of the ring's bytes up to the offset `end`. */
struct aux_told_span {
    uint64_t end, time;
    uint32_t flags; /* PERF_AUX_FLAG_* */
    int32_t cpu;    /* Or -1. */
};

/* What the sideband has said of a queue so far, for decoding it while it still arrives. */
struct aux_activity {
    bool per_task;      /* Its trace stops whenever its thread leaves the CPU. */
    uint64_t started;   /* When its trace first started, or 0. */
    uint64_t stopped;   /* When it last stopped, or 0 while it runs. */
    uint64_t announced; /* The offset up to which AUX records have told of trace. */
};

/* A thread came to a CPU, or left it. */
struct aux_sighting {
    uint64_t time;
    int32_t tid;
    bool leaves;
    bool traced; /* The record is of a kind that only traced threads have. */
};

struct aux_queue {
    int32_t cpu, tid; /* `cpu` is -1 in a thread's queue. Both are, for a bare trace. */
    size_t index;     /* Queues are numbered from 0, for side tables. */
    const char *name; /* Of its source or its buffer, where no CPU or thread names it. Or NULL. */
    AUX_VEC(struct aux_buffer_record) buffers;
    AUX_VEC(struct aux_bytes) samples; /* The records of the buffers that came in samples. */
    AUX_VEC(struct aux_loss) losses;
    AUX_VEC(struct aux_told_span) spans;    /* Only if it is to be demultiplexed. */
    AUX_VEC(struct aux_sighting) sightings; /* By time. Only for snapshots. */
    struct aux_activity activity;
    uint64_t due_from, due_to; /* The offsets of the trace that the recorder was to save. */

    size_t buffers_joined, losses_joined;
    struct aux_bytes last_snapshot; /* The last that was joined, and is of any use. */
    AUX_VEC(struct aux_stream *) streams;
    bool start_is_read;
    uint64_t start_time; /* None of its events is earlier. */
};

/* One of the sources that share the rings. */
struct aux_source_entry {
    const char *name, *settings;
    uint64_t size; /* Of its trace. */
    int32_t cpu;   /* Or -1. */
    uint8_t id;    /* Or 0. */
};

/* All zeros is an empty set. */
struct aux_queues {
    AUX_VEC(struct aux_queue *) all;
    uint64_t size; /* Of all their buffers. */
    struct aux_table by_owner;
    size_t stretches;        /* Of snapshots, with trace left out between one and the next. */
    struct aux_arena copies; /* Of trace that lay in records which did not last, and of text. */

    /* From demultiplexing. */
    AUX_VEC(struct aux_source_entry) sources;
    AUX_VEC(const char *) notes; /* What was skipped, and what was assumed. Not escaped. */
    AUX_VEC(struct aux_store *) stores;
};

void aux_queues_deinit(struct aux_queues *queues);

/* Each gives NULL, or false, when memory runs out. */

/* Makes it if need be. */
struct aux_queue *aux_queues_of_cpu(struct aux_queues *queues, int32_t cpu);
/* One that no record will find. `cpu` may be -1, and `name` may be NULL. */
struct aux_queue *aux_queues_add(struct aux_queues *queues, int32_t cpu, const char *name);
/* Appends trace that no record tells of. */
AUX_MUST_USE bool aux_queues_add_bare(struct aux_queues *queues, struct aux_queue *queue,
                                      struct aux_bytes trace, uint64_t file_offset);
/* Adds to `notes`, unless they say so already. */
AUX_MUST_USE AUX_PRINTF(2, 3) bool aux_queues_note(struct aux_queues *queues, const char *format,
                                                   ...);

/* Room for trace that lasts as long as the queues. */
AUX_MUST_USE struct aux_error *aux_queues_add_store(struct aux_queues *queues, size_t size,
                                                    const struct aux_store **store);
void aux_queue_drop_streams(struct aux_queue *queue);

/* Takes note of what a record says of any queue. `decoder` and `recording` may be NULL. */
AUX_MUST_USE struct aux_error *aux_queues_apply(struct aux_queues *queues,
                                                const struct aux_decoder *decoder,
                                                const struct aux_recording *recording,
                                                const struct aux_record *record);

/*
 * After the last record. AUX records that name no owner, or only a thread where the buffers are by
 * CPU, tell of trace in some other queue, so it is no loss that theirs has none.
 */
void aux_queues_excuse_strays(struct aux_queues *queues);

/* Whether AUX records told of trace to be saved, and there is none. */
bool aux_queues_lack_trace(const struct aux_queues *queues);

/* After the last record: whether there is trace, and no AUX record said that it was to be saved. */
bool aux_queues_are_snapshots(const struct aux_queues *queues);

/* With no clock, all that places a thread's sample is that it follows the trace that it holds. */
static inline bool aux_samples_follow_trace(const struct aux_decoder *decoder)
{
    return decoder && !decoder->timebase.mult && !decoder->per_cpu;
}

/* Appends its name, "cpu 3", "thread 4100" or "trace". */
void aux_queue_name(const struct aux_queue *queue, struct aux_text *text);
