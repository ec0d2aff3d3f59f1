#include "record/plan.h"

#include "record/event.h"

#include <unistd.h>

enum {
    KB = 1024
};

static const struct aux_tracer *tracer_named(const char *name)
{
    static const struct aux_tracer *const tracers[] = {&aux_intel_pt_tracer, &aux_intel_bts_tracer,
                                                       &aux_cs_etm_tracer, &aux_arm_spe_tracer};
    for (size_t i = 0; i < AUX_COUNT(tracers); i++)
        if (strncmp(name, tracers[i]->prefix, strlen(tracers[i]->prefix)) == 0)
            return tracers[i];
    return NULL;
}

static struct aux_error *refuse_absent(const char *name)
{
    struct aux_text text = {0};
    aux_read_file(&text, "/proc/cpuinfo");
    const char *cpuinfo = aux_text_string(&text);
    const char *cause = "its driver is not loaded, or the CPU lacks one";
    if (strstr(cpuinfo, "AuthenticAMD"))
        cause = "AMD CPUs have no trace unit";
    else if (strstr(cpuinfo, " hypervisor"))
        cause = "it is a virtual machine, whose host does not pass one through";
    aux_text_deinit(&text);
    return aux_error_create(AUX_ERROR_UNSUPPORTED, "this machine has no %s PMU (%s)", name, cause);
}

/* BTS slows a program down many times over, and SPE holds no flow, so neither is a default. */
static struct aux_error *choose_default(struct aux_plan *plan)
{
    if (aux_pmu_find("intel_pt", &plan->pmu))
        return aux_event_specs_parse(&plan->default_specs, "intel_pt//u");
    if (aux_pmu_find("cs_etm", &plan->pmu))
        return aux_event_specs_parse(&plan->default_specs, "cs_etm//u");
    return refuse_absent("intel_pt or cs_etm");
}

static struct aux_error *find_trace(struct aux_plan *plan, const struct aux_event_specs *specs)
{
    AUX_EACH (spec, specs) {
        const struct aux_tracer *tracer = tracer_named(spec->name);
        if (!tracer)
            continue;
        if (plan->tracer || spec->follower)
            return aux_error_create(AUX_ERROR_USAGE,
                                    "a recording has one trace event, which leads any group that "
                                    "it is in, so %s is out of place",
                                    spec->text);
        if (!aux_pmu_find(spec->name, &plan->pmu))
            return refuse_absent(spec->name);
        plan->tracer = tracer;
        plan->spec = spec;
    }
    return NULL;
}

static struct aux_error *choose_cpus(struct aux_plan *plan)
{
    const struct aux_target *target = &plan->request->options->target;
    char line[AUX_LINE_SIZE];
    if (!aux_read_line(line, "%s/devices/system/cpu/online", aux_sysfs()))
        return aux_error_create(AUX_ERROR_UNSUPPORTED, "cannot list the CPUs: mount sysfs on %s",
                                aux_sysfs());
    AUX_TRY(aux_id_list_parse(&plan->online, "the list of CPUs", line));
    AUX_EACH (cpu, &target->cpus)
        if (!aux_id_list_has(&plan->online, *cpu))
            return aux_error_create(AUX_ERROR_USAGE, "CPU %d is not online; these are: %s", *cpu,
                                    line);

    /* Where the cores differ, a PMU may serve only some of them. */
    if (plan->tracer)
        aux_read_line(line, "%s/cpumask", plan->pmu.folder);
    aux_id_list served = {0};
    struct aux_error *error = *line ? aux_id_list_parse(&served, "a PMU's CPUs", line) : NULL;
    AUX_EACH (cpu, &plan->online)
        if (!error && (!served.count || aux_id_list_has(&served, *cpu)) &&
            (!target->cpus.count || aux_id_list_has(&target->cpus, *cpu)) &&
            !AUX_PUSH(&plan->cpus, *cpu))
            error = aux_error_memory();
    free(served.items);
    if (!error && !plan->cpus.count)
        error = aux_error_create(AUX_ERROR_USAGE, "%s serves only CPUs %s", plan->pmu.name, line);
    return error;
}

/* perf's defaults. Without privilege, both rings must fit in kernel.perf_event_mlock_kb. */
static void choose_sizes(struct aux_plan *plan)
{
    const struct aux_record_options *options = plan->request->options;
    const bool privileged =
        !geteuid() || (int64_t)aux_read_number(10, 2, "/proc/sys/kernel/perf_event_paranoid") < 0;
    plan->data_size = options->data_size;
    if (!plan->data_size)
        plan->data_size = plan->tracer && !privileged ? 256 * KB : 512 * KB;
    plan->aux_size = plan->tracer ? options->aux_size : 0;
    if (plan->aux_size || !plan->tracer)
        return;

    uint64_t needed = options->snapshot.size;
    AUX_EACH (event, &plan->events)
        needed = AUX_MAX(needed, event->attr.aux_sample_size);
    if (!needed)
        needed = privileged ? 4096 * KB : 128 * KB;
    for (plan->aux_size = (uint64_t)sysconf(_SC_PAGESIZE); plan->aux_size < needed;)
        plan->aux_size *= 2;
}

static struct aux_error *add_other(struct aux_plan *plan, const struct aux_event_spec *spec,
                                   size_t leader)
{
    struct aux_planned_event event = {.leader = leader};
    event.attr.aux_sample_size = plan->request->options->aux_sample_size;
    AUX_TRY(aux_event_resolve(spec, &event));
    event.attr.sample_type |= PERF_SAMPLE_PERIOD;
    if (event.attr.type == PERF_TYPE_BREAKPOINT)
        event.attr.sample_type |= PERF_SAMPLE_ADDR;
    if (event.attr.aux_sample_size)
        event.attr.sample_type |= PERF_SAMPLE_AUX;

    /* The kernel lets an event act on the trace only from within the trace's group. */
    if (event.attr.aux_sample_size || event.attr.aux_output || aux_attr_action(&event.attr)) {
        if (!plan->tracer)
            return aux_error_create(AUX_ERROR_USAGE,
                                    "%s acts on a trace, so add one, as with -e intel_pt//u",
                                    spec->text);
        if (aux_attr_action(&event.attr) == AUX_ACTION_START_PAUSED)
            return aux_error_create(AUX_ERROR_USAGE,
                                    "aux-action=start-paused is for the trace event, not for %s",
                                    spec->text);
        event.leader = 0;
    }
    AUX_TRY_ALLOC(AUX_PUSH(&plan->events, event));
    return NULL;
}

static struct aux_error *add_events(struct aux_plan *plan, const struct aux_event_specs *specs)
{
    AUX_TRY_ALLOC(!plan->tracer || AUX_PUSH(&plan->events, (struct aux_planned_event){0}));
    size_t leader = 0;
    AUX_EACH (spec, specs) {
        if (!spec->follower)
            leader = spec == plan->spec ? 0 : plan->events.count;
        if (spec != plan->spec)
            AUX_TRY(add_other(plan, spec, leader));
        /* Groups do not nest, so if a leader has joined the trace's, its followers go along. */
        leader = plan->events.items[leader].leader;
    }
    if (plan->request->options->aux_sample_size && plan->events.count < 2)
        return aux_error_create(AUX_ERROR_USAGE,
                                "--aux-sample needs the trace and an event to sample it with, as "
                                "in -e intel_pt//u -e branch-misses:u");
    return NULL;
}

static struct aux_error *check_filters(struct aux_plan *plan)
{
    const struct aux_address_filters *filters = &plan->request->filters;
    aux_address_filters_format(filters, &plan->filter);
    aux_text_string(&plan->filter);
    AUX_TRY_ALLOC(!plan->filter.failed);
    if (filters->count && !plan->tracer)
        return aux_error_create(AUX_ERROR_USAGE, "--filter needs a trace, such as -e intel_pt//u");
    const uint64_t room = plan->tracer ? aux_pmu_number(&plan->pmu, "nr_addr_filters", 10, 0) : 0;
    if (filters->count > room)
        return aux_error_create(AUX_ERROR_UNSUPPORTED,
                                "%s has %u address filters, and %zu are asked for; one range can "
                                "cover several functions, as in 'filter first / last'",
                                plan->pmu.name, (unsigned)room, filters->count);
    AUX_EACH (filter, filters)
        if (filter->range.path && plan->cpu_wide)
            return aux_error_create(AUX_ERROR_USAGE,
                                    "the kernel filters by file only within processes, so "
                                    "--filter cannot go with -a or -C");
    const char *unwritable = aux_address_filters_unwritable_path(filters);
    if (unwritable)
        return aux_error_create(AUX_ERROR_UNSUPPORTED,
                                "the kernel cannot filter by a path with a blank or a comma in it: "
                                "move or copy %s",
                                unwritable);
    return NULL;
}

static struct aux_error *configure_trace(struct aux_plan *plan)
{
    struct aux_planned_event *event = plan->events.items;
    struct perf_event_attr *attr = &event->attr;
    attr->type = plan->pmu.type;
    attr->sample_period = 1;
    if (plan->tracer->prefer)
        plan->tracer->prefer(plan, attr);
    AUX_TRY(aux_event_apply(plan->spec, &plan->pmu, event));
    if (aux_attr_action(attr) & (AUX_ACTION_PAUSE | AUX_ACTION_RESUME))
        return aux_error_create(AUX_ERROR_USAGE,
                                "aux-action=pause and resume are for other events than the trace");
    if (attr->aux_sample_size || attr->aux_output)
        return aux_error_create(
            AUX_ERROR_USAGE, "aux-sample-size and aux-output are for other events than the trace");
    AUX_EACH (other, &plan->events)
        if (other->attr.aux_sample_size > plan->aux_size)
            return aux_error_create(AUX_ERROR_USAGE,
                                    "a sample cannot be larger than the ring: raise -m ,SIZE");
    if (!aux_plan_overwrites(plan) && plan->aux_size < 8 * KB)
        return aux_error_create(AUX_ERROR_USAGE,
                                "the AUX ring must be at least 8K: raise -m ,SIZE");
    return plan->tracer->check(plan, attr);
}

static struct aux_error *add_sideband(struct aux_plan *plan)
{
    const bool kernel_traced = plan->tracer && !plan->events.items->attr.exclude_kernel;
    const struct aux_planned_event event = {
        .attr = {.type = PERF_TYPE_SOFTWARE,
                 .config = PERF_COUNT_SW_DUMMY,
                 .sample_period = 1,
                 .exclude_kernel = true,
                 .exclude_hv = true,
                 .mmap = true,
                 .mmap2 = true,
                 .comm = true,
                 .comm_exec = true,
                 .task = true,
                 .build_id = true,
                 .context_switch = plan->tracer && plan->per_cpu,
                 .ksymbol = kernel_traced,
                 .text_poke = kernel_traced},
        .name = "dummy:u",
        .leader = plan->events.count,
    };
    AUX_TRY_ALLOC(AUX_PUSH(&plan->events, event));
    return NULL;
}

/* One layout serves all events, so that any record can be placed in time before it is parsed. */
static void set_common_fields(struct aux_plan *plan)
{
    const struct aux_target *target = &plan->request->options->target;
    for (size_t i = 0; i < plan->events.count; i++) {
        struct perf_event_attr *attr = &plan->events.items[i].attr;
        attr->size = sizeof *attr;
        attr->sample_type |= PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                             PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
        attr->read_format = PERF_FORMAT_ID;
        attr->sample_id_all = true;
        attr->inherit = plan->per_cpu && !plan->cpu_wide && !target->tids.count;
        const bool leads = plan->events.items[i].leader == i;
        attr->disabled = leads;
        /* The kernel takes these only from a leader, for its whole group. */
        attr->pinned &= leads;
        attr->exclusive &= leads;
        /* The sideband starts sooner, to see the command switched in before its trace starts. */
        attr->enable_on_exec = attr->disabled && plan->from_exec && i + 1 < plan->events.count;
    }
}

struct aux_error *aux_plan_init(struct aux_plan *plan, const struct aux_unit_request *request)
{
    const struct aux_target *target = &request->options->target;
    plan->request = request;
    plan->per_cpu = !target->per_thread;
    plan->cpu_wide = target->all_cpus || target->cpus.count;
    plan->from_exec = !plan->cpu_wide && !target->pids.count && !target->tids.count;
    if (!request->events.count)
        AUX_TRY(choose_default(plan));
    const struct aux_event_specs *specs =
        request->events.count ? &request->events : &plan->default_specs;
    AUX_TRY(find_trace(plan, specs));
    AUX_TRY(choose_cpus(plan));
    AUX_TRY(add_events(plan, specs));
    choose_sizes(plan);
    AUX_TRY(check_filters(plan));
    if (plan->tracer)
        AUX_TRY(configure_trace(plan));
    AUX_TRY(add_sideband(plan));
    set_common_fields(plan);
    return NULL;
}

void aux_plan_deinit(struct aux_plan *plan)
{
    free(plan->events.items);
    free(plan->online.items);
    free(plan->cpus.items);
    aux_text_deinit(&plan->filter);
    aux_event_specs_deinit(&plan->default_specs);
}
