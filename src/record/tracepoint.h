/* Tracepoints, as tracefs describes them. */
#pragma once

#include "record/plan.h"

/* `name` is "system:event", and outlives `event`. */
AUX_MUST_USE struct aux_error *aux_tracepoint_resolve(const char *name,
                                                      struct aux_planned_event *event);

/* Appends the formats of the plan's tracepoints as perf's TRACING_DATA, if it has any. */
void aux_put_tracing_data(struct aux_text *bytes, const struct aux_plan *plan);
