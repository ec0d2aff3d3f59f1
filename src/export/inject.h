/* What `perf inject` writes: a perf.data with samples in place of its trace, or a plain copy. */
#pragma once

#include "analyse/gaps.h"
#include "data/writer.h"
#include "synth/stream.h"

struct aux_inject_options {
    struct aux_itrace itrace;
    bool strip; /* Leave out the file's own samples, and its context switches. */
};

/* The session has a recording, and the output is not compressed. */
AUX_MUST_USE struct aux_error *
aux_inject_write(struct aux_session *session, const struct aux_selection *selection,
                 const struct aux_inject_options *options, const struct aux_run_options *run,
                 const struct aux_data_output *output, struct aux_gap_log *gaps);

/* Reads the recording, and writes all of it with its trace as it is. */
AUX_MUST_USE struct aux_error *aux_inject_copy(struct aux_recording *recording,
                                               const struct aux_data_output *output);
