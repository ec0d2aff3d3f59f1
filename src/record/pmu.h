/* A PMU as sysfs describes it: Documentation/ABI/testing/sysfs-bus-event_source-devices-*. */
#pragma once

#include "record/system.h"

#include <limits.h>
#include <linux/perf_event.h>

struct aux_pmu {
    char name[NAME_MAX + 1];
    char folder[PATH_MAX];
    uint32_t type;
};

/* As in perf, "arm_spe" also finds "arm_spe_0". False if there is none. */
bool aux_pmu_find(const char *name, struct aux_pmu *pmu);

/* One of its files as a number in `base`, or `fallback`. */
uint64_t aux_pmu_number(const struct aux_pmu *pmu, const char *file, int base, uint64_t fallback);
/* The bits that a term has in its word of the attr, or 0 if there is no such term. */
uint64_t aux_pmu_mask(const struct aux_pmu *pmu, const char *term);
uint64_t aux_pmu_get(const struct aux_pmu *pmu, const struct perf_event_attr *attr,
                     const char *term);
AUX_MUST_USE struct aux_error *aux_pmu_set(const struct aux_pmu *pmu, struct perf_event_attr *attr,
                                           const char *term, uint64_t value);
/* The same for a default, which a PMU that lacks the term goes without. */
void aux_pmu_prefer(const struct aux_pmu *pmu, struct perf_event_attr *attr, const char *term,
                    uint64_t value);
