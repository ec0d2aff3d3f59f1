/* What `perf script` prints. */
#pragma once

#include "analyse/gaps.h"
#include "export/layout.h"
#include "synth/stream.h"

struct aux_script_options {
    struct aux_itrace itrace;
    struct aux_layout layout; /* Without `name_width`. */
    unsigned shown_records;   /* enum aux_shown_records */
    bool follows_calls;       /* Then sampled branches will not do. */
};

/* All zeros, before the script is written. */
struct aux_script_outcome {
    struct aux_gap_log gaps; /* Whether or not they were printed. */
    uint64_t records;        /* How many of the file's own there were to print. */
};

AUX_MUST_USE struct aux_error *
aux_script_write(struct aux_session *session, const struct aux_selection *selection,
                 const struct aux_script_options *options, const struct aux_run_options *run,
                 const struct aux_writer *writer, struct aux_script_outcome *outcome);
