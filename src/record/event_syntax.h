/* perf's -e syntax, taken apart and not yet given a meaning. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vec.h"

/* `name=value`. A bare name has the value "1", and `@sink` is named "@". */
struct aux_event_term {
    const char *name, *value;
};

/* `intel_pt/cyc,noretcomp/u`, `cpu-clock:u`, `sched:sched_switch` or `mem:0x1000/8:w`. */
struct aux_event_spec {
    const char *text;      /* All of it, which is its name in the file. */
    const char *name;      /* What comes before the terms and modifiers. */
    const char *modifiers; /* With those of its group. May be "". */
    AUX_VEC(struct aux_event_term) terms;
    bool follower; /* It is within braces, and not the first there. */
};

/* All zeros is an empty list. */
struct aux_event_specs {
    struct aux_event_spec *items;
    size_t count, capacity;
    struct aux_arena arena;
};

/* Appends the events of a list such as `{intel_pt//u,branch-misses:u},page-faults`. */
AUX_MUST_USE struct aux_error *aux_event_specs_parse(struct aux_event_specs *specs,
                                                     const char *text);
void aux_event_specs_deinit(struct aux_event_specs *specs);

/* The value of the last term of that name, or NULL. */
const char *aux_event_spec_term(const struct aux_event_spec *spec, const char *name);
