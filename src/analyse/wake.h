/* The latest steps of one thread, and its open frames, kept as the stream of frames goes by. */
#pragma once

#include "analyse/call_stream.h"
#include "analyse/last.h"

/* All zeros, and then the first two fields, is one that has seen nothing. */
struct aux_wake {
    const struct aux_last_options *options;
    struct aux_scopes *scopes;

    struct aux_strand strand;
    AUX_VEC(struct aux_footprint) ring; /* The latest: one more than are wanted. */
    uint64_t step_count;
    AUX_VEC(struct aux_wake_frame) frames; /* By depth. Those past `depth` are over. */
    int64_t base;                          /* The level of depth 0, which returns lower. */
    bool expects_handler;

    /* As of the last instruction or branch. */
    bool has_run;
    uint64_t time, instructions;
    struct aux_whence place;
    const char *comm;
    int32_t cpu;
    uint32_t depth;
    enum aux_last_state state;
};

void aux_wake_deinit(struct aux_wake *wake);

/* Each is false when memory runs out. The events come with their runs. */
AUX_MUST_USE bool aux_wake_follow(struct aux_wake *wake, const struct aux_strand *strand,
                                  const struct aux_call_event *events, size_t count);
/* Fills `thread`, which starts as all zeros. */
AUX_MUST_USE bool aux_wake_report(const struct aux_wake *wake, struct aux_last_thread *thread);
