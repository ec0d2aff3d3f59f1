/* From an event in perf's syntax to its attr. */
#pragma once

#include "record/plan.h"

/* The bits of aux_action, which Linux 6.13 put in the word after aux_sample_size. */
enum {
    AUX_ACTION_START_PAUSED = 1 << 0,
    AUX_ACTION_PAUSE = 1 << 1,
    AUX_ACTION_RESUME = 1 << 2,
    AUX_ACTION_OFFSET = offsetof(struct perf_event_attr, aux_sample_size) + sizeof(uint32_t),
};

static inline uint32_t aux_attr_action(const struct perf_event_attr *attr)
{
    uint32_t action;
    memcpy(&action, (const char *)attr + AUX_ACTION_OFFSET, sizeof action);
    return action;
}

/* Any event but the trace: a counter, a tracepoint, a breakpoint, or one of a PMU. */
AUX_MUST_USE struct aux_error *aux_event_resolve(const struct aux_event_spec *spec,
                                                 struct aux_planned_event *event);
/* Applies the terms and modifiers over what `event` holds. `pmu` may be NULL. */
AUX_MUST_USE struct aux_error *aux_event_apply(const struct aux_event_spec *spec,
                                               const struct aux_pmu *pmu,
                                               struct aux_planned_event *event);
