/* Arm CoreSight and SPE, as drivers/hwtracing/coresight and drivers/perf present them. */
#include "record/etm_info.h"
#include "record/plan.h"

enum {
    ETE_ARCHITECTURE = 0x5a13, /* The low half of TRCDEVARCH. */
    DEFAULT_SPE_PERIOD = 4096,
};

static const uint64_t ABSENT = UINT64_MAX;

enum etm_kind {
    ETM_NONE,
    ETM_V3,
    ETM_V4,
    ETM_ETE,
};

static uint64_t etm_register(const struct aux_plan *plan, int32_t cpu, const char *name)
{
    return aux_read_number(16, ABSENT, "%s/cpu%d/%s", plan->pmu.folder, cpu, name);
}

static enum etm_kind etm_kind_of(const struct aux_plan *plan, int32_t cpu)
{
    if ((etm_register(plan, cpu, "mgmt/trcdevarch") & 0xffff) == ETE_ARCHITECTURE)
        return ETM_ETE;
    if (etm_register(plan, cpu, "trcidr/trcidr0") != ABSENT)
        return ETM_V4;
    return etm_register(plan, cpu, "mgmt/etmccer") != ABSENT ? ETM_V3 : ETM_NONE;
}

/* With a ring for each CPU, only the trace itself can tell which thread ran, and when. */
static void prefer_etm(const struct aux_plan *plan, struct perf_event_attr *attr)
{
    aux_pmu_prefer(&plan->pmu, attr, "timestamp", plan->per_cpu);
    aux_pmu_prefer(&plan->pmu, attr, "contextid", plan->per_cpu);
}

/* A term that is set and that the CPU's ID registers rule out, or NULL. */
static const char *etm_lacks(const struct aux_plan *plan, const struct perf_event_attr *attr,
                             int32_t cpu)
{
    const bool v4 = etm_kind_of(plan, cpu) != ETM_V3;
    const uint64_t idr0 = v4 ? etm_register(plan, cpu, "trcidr/trcidr0") : 0;
    const uint64_t idr2 = v4 ? etm_register(plan, cpu, "trcidr/trcidr2") : 0;
    const struct {
        const char *term;
        bool possible;
    } needs[] = {
        {"timestamp", idr0 >> 24 & 0x1f},                             /* TSSIZE */
        {"contextid1", (idr2 >> 5 & 0x1f) == 4},                      /* CIDSIZE */
        {"contextid2", (idr2 >> 29 & 3) && (idr2 >> 10 & 0x1f) >= 4}, /* VMIDOPT and VMIDSIZE */
        {"contextid", v4},
    };
    for (size_t i = 0; i < AUX_COUNT(needs); i++)
        if (!needs[i].possible && aux_pmu_get(&plan->pmu, attr, needs[i].term))
            return needs[i].term;
    return NULL;
}

static struct aux_error *check_etm(const struct aux_plan *plan, struct perf_event_attr *attr)
{
    const char *sink = aux_event_spec_term(plan->spec, "@");
    if (sink && !(uint32_t)attr->config2) {
        const uint64_t hash = aux_read_number(16, ABSENT, "%s/sinks/%s", plan->pmu.folder, sink);
        if (hash == ABSENT)
            return aux_error_create(AUX_ERROR_USAGE,
                                    "there is no sink %s in %s/sinks; name one of those, or none "
                                    "and let the kernel pick",
                                    sink, plan->pmu.folder);
        attr->config2 |= (uint32_t)hash;
    }
    AUX_EACH (cpu, &plan->cpus) {
        if (etm_kind_of(plan, *cpu) == ETM_NONE)
            return aux_error_create(AUX_ERROR_UNSUPPORTED,
                                    "CPU %d has no ETM: load the coresight drivers, or leave it "
                                    "out with -C",
                                    *cpu);
        const char *term = etm_lacks(plan, attr, *cpu);
        if (term)
            return aux_error_create(AUX_ERROR_UNSUPPORTED,
                                    "the ETM of CPU %d cannot trace with %s: use cs_etm/%s=0/, or "
                                    "--per-thread",
                                    *cpu, term, term);
    }
    return NULL;
}

/* TRCCONFIGR or ETMCR, as the driver will set it. Terms go by name, since their bits have moved. */
static uint64_t etm_configuration(const struct aux_plan *plan, bool v3)
{
    static const struct {
        const char *term;
        uint32_t bits;
    } terms[] = {
        {"branch_broadcast", AUX_TRCCONFIGR_BB},
        {"cycacc", AUX_TRCCONFIGR_CCI},
        {"contextid1", AUX_TRCCONFIGR_CID},
        {"contextid2", AUX_TRCCONFIGR_VMID | AUX_TRCCONFIGR_VMIDOPT},
        {"timestamp", AUX_TRCCONFIGR_TS},
        {"retstack", AUX_TRCCONFIGR_RS},
    };
    const struct perf_event_attr *attr = &plan->events.items->attr;
    if (v3)
        return attr->config;
    uint64_t configuration = 0;
    for (size_t i = 0; i < AUX_COUNT(terms); i++)
        configuration |= aux_pmu_get(&plan->pmu, attr, terms[i].term) ? terms[i].bits : 0;
    return configuration;
}

static void describe_etm_cpu(const struct aux_plan *plan, int32_t cpu, struct aux_text *info)
{
    static const char *const v3[] = {"mgmt/etmccer", "mgmt/etmidr"};
    static const char *const v4[] = {"trcidr/trcidr0", "trcidr/trcidr1",     "trcidr/trcidr2",
                                     "trcidr/trcidr8", "mgmt/trcauthstatus", "mgmt/trcdevarch"};
    static const struct {
        enum aux_etm_info_kind kind;
        const char *const *registers;
        size_t count;
    } layouts[] = {
        [ETM_V3] = {AUX_ETM_INFO_V3, v3, AUX_COUNT(v3)},
        [ETM_V4] = {AUX_ETM_INFO_V4, v4, AUX_COUNT(v4) - 1},
        [ETM_ETE] = {AUX_ETM_INFO_ETE, v4, AUX_COUNT(v4)},
    };
    const enum etm_kind kind = etm_kind_of(plan, cpu);
    uint64_t values[AUX_COUNT(v4) + 3];
    size_t count = 0;
    values[count++] = etm_configuration(plan, kind == ETM_V3);
    /* The id that older kernels give. Newer ones tell theirs in AUX_OUTPUT_HW_ID records. */
    values[count++] = 0x10 + 2 * ((uint64_t)cpu % 48);
    for (size_t i = 0; i < layouts[kind].count; i++)
        values[count++] = etm_register(plan, cpu, layouts[kind].registers[i]);
    if (kind != ETM_V3)
        values[count++] = etm_register(plan, cpu, "ts_source");
    aux_put_etm_cpu(info, layouts[kind].kind, (uint64_t)cpu, values, count);
}

static void describe_etm(const struct aux_plan *plan, const struct aux_timebase *timebase,
                         struct aux_text *info)
{
    (void)timebase;
    aux_put_etm_header(info, plan->pmu.type, plan->cpus.count, plan->request->snapshots);
    AUX_EACH (cpu, &plan->cpus)
        describe_etm_cpu(plan, *cpu, info);
}

const struct aux_tracer aux_cs_etm_tracer = {
    "cs_etm", AUX_INFO_CS_ETM, .head_wraps = false, prefer_etm, check_etm, describe_etm,
};

static void prefer_spe(const struct aux_plan *plan, struct perf_event_attr *attr)
{
    attr->sample_period = aux_pmu_number(&plan->pmu, "caps/min_interval", 10, DEFAULT_SPE_PERIOD);
    aux_pmu_prefer(&plan->pmu, attr, "ts_enable", plan->per_cpu);
}

/* perf gives the samples that it makes from the trace these fields of the trace's event. */
static struct aux_error *check_spe(const struct aux_plan *plan, struct perf_event_attr *attr)
{
    if (attr->freq)
        return aux_error_create(AUX_ERROR_USAGE, "arm_spe takes a period, and no freq");
    attr->sample_type |= PERF_SAMPLE_DATA_SRC;
    if (aux_pmu_get(&plan->pmu, attr, "pa_enable"))
        attr->sample_type |= PERF_SAMPLE_PHYS_ADDR;
    return NULL;
}

static void describe_spe(const struct aux_plan *plan, const struct aux_timebase *timebase,
                         struct aux_text *info)
{
    (void)timebase;
    aux_put_u64(info, plan->pmu.type);
    aux_put_u64(info, plan->per_cpu);
}

const struct aux_tracer aux_arm_spe_tracer = {
    "arm_spe", AUX_INFO_ARM_SPE, .head_wraps = false, prefer_spe, check_spe, describe_spe,
};
