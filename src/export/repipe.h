/*
 * Carries what describes a recording, its events and features, over to a writer. File form holds
 * these in its header and pipe form in records, and either can become either.
 */
#pragma once

#include "data/recording.h"
#include "data/writer.h"

struct aux_pending_feature {
    unsigned feature;
    struct aux_text contents;
};

/* Start one with the first group of members, and the rest zero. */
struct aux_repipe {
    const struct aux_recording *recording;
    struct aux_data_writer *writer;
    bool pipe_form;
    uint64_t added_fields; /* PERF_SAMPLE_CALLCHAIN and _BRANCH_STACK, for the file's events. */
    bool adds_samples;

    bool started;
    size_t events_written;
    AUX_VEC(struct aux_pending_feature) features;
};

void aux_repipe_deinit(struct aux_repipe *repipe);

/* Sees each record as it is read. `*taken` says that it must not be written as it is. */
AUX_MUST_USE struct aux_error *aux_repipe_take(struct aux_repipe *repipe,
                                               const struct aux_record *record, bool *taken);
/* Hands the writer all that is new. Call it before writing records, and at the end. */
AUX_MUST_USE struct aux_error *aux_repipe_describe(struct aux_repipe *repipe);

/* One of the file's events, as it is written. */
struct aux_attr aux_repipe_event(const struct aux_repipe *repipe, const struct aux_attr *event);
AUX_MUST_USE struct aux_error *aux_write_event(struct aux_data_writer *writer,
                                               const struct aux_attr *event);
