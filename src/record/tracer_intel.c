/* Intel PT and BTS, as the drivers in arch/x86/events/intel present them. */
#include "record/plan.h"

#include <inttypes.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

enum {
    PREFERRED_PERIOD = 3,
    SWITCHES_OF_TASKS = 2,
    SWITCHES_OF_CPUS = 3,
};

/* The largest choice up to the preferred one, or else the smallest. */
static unsigned pick_period(uint64_t choices)
{
    const uint64_t low = choices & ((2U << PREFERRED_PERIOD) - 1);
    return (unsigned)(low ? 63 - __builtin_clzll(low) : __builtin_ctzll(choices));
}

/* The bit of each value that a term may take. 0 is always allowed. */
static uint64_t choices_of(const struct aux_pmu *pmu, const char *capability, const char *list)
{
    return aux_pmu_number(pmu, capability, 10, 1) ? aux_pmu_number(pmu, list, 16, 0) : 0;
}

static void prefer_pt(const struct aux_plan *plan, struct perf_event_attr *attr)
{
    const struct aux_pmu *pmu = &plan->pmu;
    const uint64_t mtc_periods = choices_of(pmu, "caps/mtc", "caps/mtc_periods");
    const uint64_t psb_periods = choices_of(pmu, "caps/psb_cyc", "caps/psb_periods");
    const bool sampled = aux_plan_overwrites(plan) && !plan->request->snapshots;
    aux_pmu_prefer(pmu, attr, "tsc", 1);
    if (mtc_periods) {
        aux_pmu_prefer(pmu, attr, "mtc", 1);
        aux_pmu_prefer(pmu, attr, "mtc_period", pick_period(mtc_periods));
    }
    /* A sample is short, and decodes only from a PSB. */
    if (mtc_periods && psb_periods && !sampled)
        aux_pmu_prefer(pmu, attr, "psb_period", pick_period(psb_periods));
    if (aux_pmu_mask(pmu, "pt"))
        aux_pmu_prefer(pmu, attr, "branch", 1);
}

static struct aux_error *check_choice(const struct aux_pmu *pmu, const struct perf_event_attr *attr,
                                      const char *term, uint64_t choices)
{
    const uint64_t value = aux_pmu_get(pmu, attr, term);
    if (!value || (value < 64 && choices >> value & 1))
        return NULL;
    struct aux_text list = {0};
    for (unsigned i = 1; i < 64; i++)
        if (choices >> i & 1)
            aux_text_printf(&list, ", %u", i);
    struct aux_error *error =
        aux_error_create(AUX_ERROR_USAGE, "this CPU cannot trace with %s=%" PRIu64 "; it takes 0%s",
                         term, value, aux_text_string(&list));
    aux_text_deinit(&list);
    return error;
}

static struct aux_error *check_pt(const struct aux_plan *plan, struct perf_event_attr *attr)
{
    static const struct {
        const char *term, *capability, *choices;
    } needs[] = {
        {"cyc", "caps/psb_cyc", NULL},
        {"mtc", "caps/mtc", NULL},
        {"ptw", "caps/ptwrite", NULL},
        {"fup_on_ptw", "caps/ptwrite", NULL},
        {"pwr_evt", "caps/power_event_trace", NULL},
        {"event", "caps/event_trace", NULL},
        {"notnt", "caps/tnt_disable", NULL},
        {"cyc_thresh", "caps/psb_cyc", "caps/cycle_thresholds"},
        {"mtc_period", "caps/mtc", "caps/mtc_periods"},
        {"psb_period", "caps/psb_cyc", "caps/psb_periods"},
    };
    const struct aux_pmu *pmu = &plan->pmu;
    for (size_t i = 0; i < AUX_COUNT(needs); i++)
        AUX_TRY(check_choice(pmu, attr, needs[i].term,
                             needs[i].choices
                                 ? choices_of(pmu, needs[i].capability, needs[i].choices)
                                 : aux_pmu_number(pmu, needs[i].capability, 10, 1) << 1));
    AUX_EACH (filter, &plan->request->filters)
        if (filter->action == AUX_FILTER_START || !filter->range.size)
            return aux_error_create(AUX_ERROR_UNSUPPORTED,
                                    "intel_pt filters only by ranges: use filter or tracestop in "
                                    "place of start and stop");

    aux_pmu_prefer(pmu, attr, "pt", 1); /* The kernel takes `branch` only with this. */
    attr->exclude_guest =
        aux_read_number(10, 0, "%s/module/kvm_intel/parameters/pt_mode", aux_sysfs()) == 1;
    if (!aux_plan_overwrites(plan))
        attr->aux_watermark = (uint32_t)AUX_MIN(plan->aux_size / 4, UINT32_MAX);
    return NULL;
}

static void put_clock(const struct aux_plan *plan, const struct aux_timebase *timebase,
                      struct aux_text *info)
{
    aux_put_u64(info, plan->pmu.type);
    aux_put_u64(info, timebase->shift);
    aux_put_u64(info, timebase->mult);
    aux_put_u64(info, timebase->zero);
    aux_put_u64(info, timebase->mult != 0);
}

/* CPUID leaf 15H: the ratio of the TSC to the crystal clock. */
static void put_crystal_ratio(struct aux_text *info)
{
    unsigned registers[4] = {0};
#ifdef __x86_64__
    __get_cpuid(0x15, &registers[0], &registers[1], &registers[2], &registers[3]);
#endif
    aux_put_u64(info, registers[1]);
    aux_put_u64(info, registers[0]);
}

static void describe_pt(const struct aux_plan *plan, const struct aux_timebase *timebase,
                        struct aux_text *info)
{
    const struct aux_pmu *pmu = &plan->pmu;
    const bool has_switches = plan->per_cpu && aux_pmu_get(pmu, &plan->events.items->attr, "tsc");
    put_clock(plan, timebase, info);
    aux_put_u64(info, aux_pmu_mask(pmu, "tsc"));
    aux_put_u64(info, aux_pmu_mask(pmu, "noretcomp"));
    aux_put_u64(info, !has_switches ? 0 : plan->cpu_wide ? SWITCHES_OF_CPUS : SWITCHES_OF_TASKS);
    aux_put_u64(info, plan->request->snapshots);
    aux_put_u64(info, plan->per_cpu);
    aux_put_u64(info, aux_pmu_mask(pmu, "mtc"));
    aux_put_u64(info, aux_pmu_mask(pmu, "mtc_period"));
    put_crystal_ratio(info);
    aux_put_u64(info, aux_pmu_mask(pmu, "cyc"));
    aux_put_u64(info, aux_pmu_number(pmu, "max_nonturbo_ratio", 10, 0));
    aux_put_u64(info, plan->filter.count);
    if (plan->filter.count)
        aux_put_name(info, plan->filter.items);
    aux_put_u64(info, aux_pmu_number(pmu, "caps/event_trace", 10, 0));
}

const struct aux_tracer aux_intel_pt_tracer = {
    "intel_pt", AUX_INFO_INTEL_PT, .head_wraps = true, prefer_pt, check_pt, describe_pt,
};

static struct aux_error *check_bts(const struct aux_plan *plan, struct perf_event_attr *attr)
{
    (void)attr;
    if (plan->per_cpu)
        return aux_error_create(
            AUX_ERROR_USAGE, "intel_bts has no clock to tell threads apart by: add --per-thread");
    if (aux_plan_overwrites(plan) && !plan->request->snapshots)
        return aux_error_create(AUX_ERROR_USAGE, "intel_bts cannot be sampled: use -S instead");
    return NULL;
}

static void describe_bts(const struct aux_plan *plan, const struct aux_timebase *timebase,
                         struct aux_text *info)
{
    put_clock(plan, timebase, info);
    aux_put_u64(info, plan->request->snapshots);
}

const struct aux_tracer aux_intel_bts_tracer = {
    "intel_bts", AUX_INFO_INTEL_BTS, .head_wraps = true, NULL, check_bts, describe_bts,
};
