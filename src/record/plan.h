/* What to ask the kernel for: the attrs of all events, and the rings. Planning opens nothing. */
#pragma once

#include "record/pmu.h"
#include "record/unit.h"

struct aux_planned_event {
    struct perf_event_attr attr;
    const char *name;
    const char *tracepoint; /* "system:event", or NULL. */
    size_t leader;          /* The index of its group's first event, which may be its own. */
};

struct aux_plan {
    const struct aux_unit_request *request;
    /* The trace comes first, if there is one. The last is a dummy that carries the sideband. */
    AUX_VEC(struct aux_planned_event) events;
    const struct aux_tracer *tracer;   /* NULL if there is no trace. */
    const struct aux_event_spec *spec; /* The trace's. */
    struct aux_pmu pmu;                /* The trace's. */
    struct aux_text filter;            /* As the kernel takes it, with a NUL past its end. */

    bool per_cpu;
    bool cpu_wide;      /* All that runs on the CPUs is traced. */
    bool from_exec;     /* The command is traced, from its execve(). */
    aux_id_list online; /* Sideband is needed from all, because threads move. */
    aux_id_list cpus;   /* Those that are traced. */
    uint64_t data_size, aux_size;
    struct aux_event_specs default_specs;
};

/* All that differs from one kind of trace hardware to the next. */
struct aux_tracer {
    const char *prefix; /* Of its PMU's name. */
    uint32_t trace_type;
    bool head_wraps; /* In snapshot mode: see struct aux_ring. */
    /* Sets perf's defaults in an attr, before the user's terms apply. May be NULL. */
    void (*prefer)(const struct aux_plan *plan, struct perf_event_attr *attr);
    /* Holds the finished attr to what the hardware can do. */
    struct aux_error *(*check)(const struct aux_plan *plan, struct perf_event_attr *attr);
    /* Appends the details of AUXTRACE_INFO. */
    void (*describe)(const struct aux_plan *plan, const struct aux_timebase *timebase,
                     struct aux_text *info);
};

extern const struct aux_tracer aux_intel_pt_tracer, aux_intel_bts_tracer, aux_cs_etm_tracer,
    aux_arm_spe_tracer;

/* `plan` starts as all zeros, and must be deinitialised even on failure. */
AUX_MUST_USE struct aux_error *aux_plan_init(struct aux_plan *plan,
                                             const struct aux_unit_request *request);
void aux_plan_deinit(struct aux_plan *plan);

/* Whether the trace overwrites its ring, and so never waits for the reader. */
static inline bool aux_plan_overwrites(const struct aux_plan *plan)
{
    bool sampled = false;
    AUX_EACH (event, &plan->events)
        sampled |= event->attr.aux_sample_size != 0;
    return sampled || plan->request->snapshots;
}
