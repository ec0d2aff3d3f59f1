/* From a trace to its profile. */
#pragma once

#include "analyse/call_stream.h"
#include "analyse/profile.h"

/* A sink for the stream of frames, for those who want more than a profile from one pass. */
struct aux_profiler;

struct aux_profiler *aux_profiler_create(void);
void aux_profiler_destroy(struct aux_profiler *profiler);
AUX_MUST_USE struct aux_error *aux_profiler_take(void *self, const struct aux_strand *strand,
                                                 const struct aux_call_event *events, size_t count);
/* Once, while the session is open. */
AUX_MUST_USE struct aux_error *aux_profiler_finish(struct aux_profiler *profiler,
                                                   struct aux_profile *profile);

/* Fills the empty `profile`, which must be deinitialised even on failure, and adds to `gaps`. */
AUX_MUST_USE struct aux_error *
aux_profile_compute(struct aux_profile *profile, struct aux_session *session,
                    const struct aux_selection *selection, const struct aux_run_options *options,
                    enum aux_detail detail, struct aux_gap_log *gaps);
