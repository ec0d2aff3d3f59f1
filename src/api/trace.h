/* What lies behind a public session. */
#pragma once

#include "api/live.h"
#include "session/consumer.h"

#include <auxtrace/decoder.h>

struct aux_trace {
    struct aux_arena arena; /* The copies of the caller's strings. */
    struct aux_session_options options;
    struct aux_run_options run;
    AUX_VEC(struct aux_decoder_type) decoders;
    struct aux_live *live; /* NULL unless it is of a recorder. */
    struct aux_session *session;
    bool busy;                         /* A run is under way. */
    AUX_VEC(struct aux_counts) counts; /* By thread, from the last count. */
};

/* Every run lies between these. The second takes the run's error, and returns the one to report. */
AUX_MUST_USE struct aux_error *aux_trace_enter(struct aux_trace *trace);
AUX_MUST_USE struct aux_error *aux_trace_leave(struct aux_trace *trace, struct aux_error *error);

struct aux_event_info aux_export_event(const struct aux_attr *attr);

/* Only an error ends the engine's work early. A run that a callback stopped drops this one. */
static inline struct aux_error *aux_trace_stop_error(void)
{
    return aux_error_create(AUX_ERROR_USAGE, "a callback stopped the run");
}
