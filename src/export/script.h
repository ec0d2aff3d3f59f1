/* What `perf script` prints. */
#pragma once

#include "analyse/gaps.h"
#include "export/fields.h"
#include "session/engine.h"
#include "synth/itrace.h"

struct aux_script_options {
    struct aux_itrace itrace;
    struct aux_field_request fields;
    bool nanoseconds;
};

/* Adds the gaps to `gaps`, whether or not they are printed. */
AUX_MUST_USE struct aux_error *
aux_script_write(const struct aux_session *session, const struct aux_selection *selection,
                 const struct aux_script_options *options, const struct aux_run_options *run,
                 const struct aux_writer *writer, struct aux_gap_log *gaps);
