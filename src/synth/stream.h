/*
 * The samples that --itrace makes, with the gaps and with the file's own records, in time order.
 * `script`, `inject` and the public callbacks are its sinks.
 */
#pragma once

#include "session/consumer.h"
#include "synth/attrs.h"
#include "synth/pebs.h"

struct aux_synth_options {
    struct aux_itrace itrace;
    const struct aux_selection *selection;
    bool depths; /* Each branch needs its `depth`. */
    bool ipc;    /* Samples need their instructions and cycles. */
    /* Keep each sample of the file as it is, and not one for each counter that it reads. */
    bool whole_samples;
};

/* What a sink may read. It is constant while slices are rendered. */
struct aux_synth {
    const struct aux_session *session;
    const struct aux_synth_options *options;
    struct aux_synth_attrs attrs;
    struct aux_pebs_events pebs;
};

/* The stages of struct aux_consumer that are left to the sink. Any but `render` may be NULL. */
struct aux_sample_sink {
    void *self;
    struct aux_error *(*sift)(void *self, const struct aux_record *record, bool *keep);
    struct aux_error *(*begin)(void *self, const struct aux_synth *synth);
    /* Sees each batch of trace before anything is made of it or left out: for its gaps. */
    struct aux_error *(*admit)(void *self, const struct aux_batch *batch);
    /* The events are gaps, records, and those that aux_synth_sample() makes samples of. */
    struct aux_error *(*render)(void *self, unsigned worker, struct aux_merge *events,
                                struct aux_text *text);
    bool renders_in_order;
    struct aux_writer writer;
};

AUX_MUST_USE struct aux_error *aux_synth_run(struct aux_session *session,
                                             const struct aux_synth_options *options,
                                             const struct aux_sample_sink *sink,
                                             const struct aux_run_options *run);

/* Gives the record of an AUX_EVENT_RECORD. It points into `batch`. */
bool aux_synth_record(const struct aux_synth *synth, const struct aux_batch *batch,
                      const struct aux_event *event, struct aux_record *record);

/*
 * Gives an event as a sample, which points into `batch` and `storage`. False for a gap, and for a
 * record that is no sample. The flags, the instruction and the IPC are in the event and its annex.
 */
bool aux_synth_sample(const struct aux_synth *synth, const struct aux_batch *batch,
                      const struct aux_event *event, struct aux_sample *sample,
                      struct aux_pebs_storage *storage);
