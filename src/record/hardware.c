/* The unit that records through the kernel: trace hardware, and any other events that it has. */
#include "record/command.h"
#include "record/existing.h"
#include "record/kernel.h"
#include "record/tracepoint.h"
#include "record/trigger.h"

#include <errno.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* The first places in the list that is polled. The sideband's events follow, then the trigger's. */
enum {
    WATCH_WAKE,
    WATCH_COMMAND,
    WATCH_EVENTS,
};

struct kernel_ring {
    struct aux_ring ring;
    int owner;     /* The descriptor that it was mapped from. */
    uint64_t tail; /* The AUX tail when the trace was last restarted. */
};

/* An event, as opened on one thread and one CPU. */
struct instance {
    int descriptor;
    size_t event;
    struct kernel_ring *ring;
};

struct hardware {
    struct aux_unit unit;
    struct aux_plan plan;
    struct aux_command command;
    aux_id_list threads; /* Just -1 if CPUs are traced. */
    AUX_VEC(struct kernel_ring) rings;
    AUX_VEC(struct instance) instances;
    struct aux_trigger *trigger;
    aux_poll_list watched;
    size_t watched_events;
    struct aux_text trace_info, tracing_data;
    bool stopping, ended;
};

static struct hardware *hardware_of(struct aux_unit *unit)
{
    return (struct hardware *)unit;
}

static size_t sideband_of(const struct hardware *hardware)
{
    return hardware->plan.events.count - 1;
}

static bool is_trace(const struct hardware *hardware, size_t event)
{
    return hardware->plan.tracer && event == 0;
}

/* A JIT that sees this stamps its jitdump with the trace's clock. */
static struct aux_error *fork_command(struct hardware *hardware)
{
    const struct aux_unit_request *request = hardware->plan.request;
    size_t count = 0;
    while (environ[count])
        count++;
    char **environment = calloc(count + 2, sizeof *environment);
    AUX_TRY_ALLOC(environment);
    memcpy(environment, environ, count * sizeof *environment);
    if (hardware->plan.tracer == &aux_intel_pt_tracer)
        environment[count] = "JITDUMP_USE_ARCH_TIMESTAMP=1";
    const struct aux_target *target = &request->options->target;
    struct aux_error *error = aux_command_init(
        &hardware->command, &(struct aux_command_setup){request->program, target->command,
                                                        environment, target->stdout_to_stderr});
    free(environment);
    return error;
}

static struct aux_error *find_threads(struct hardware *hardware)
{
    const struct aux_target *target = &hardware->plan.request->options->target;
    aux_id_list *threads = &hardware->threads;
    if (hardware->plan.cpu_wide || hardware->plan.from_exec)
        AUX_TRY_ALLOC(AUX_PUSH(threads, hardware->plan.cpu_wide ? -1 : hardware->command.pid));
    AUX_EACH (pid, &target->pids) {
        if (aux_process_of(*pid) != *pid || !*pid)
            return aux_error_create(AUX_ERROR_INPUT, "there is no process %d", *pid);
        AUX_TRY(aux_threads_of(*pid, threads));
    }
    AUX_EACH (tid, &target->tids) {
        if (!aux_process_of(*tid))
            return aux_error_create(AUX_ERROR_INPUT, "there is no thread %d", *tid);
        AUX_TRY_ALLOC(aux_id_list_has(threads, *tid) || AUX_PUSH(threads, *tid));
    }
    return NULL;
}

/* The descriptor of the event's leader, which was opened a moment ago, or -1. */
static int group_of(const struct hardware *hardware, size_t event)
{
    const size_t leader = hardware->plan.events.items[event].leader;
    const size_t place = hardware->instances.count - (event - leader);
    return leader == event ? -1 : hardware->instances.items[place].descriptor;
}

static struct aux_error *attach_trace(struct hardware *hardware, const struct instance *instance)
{
    const struct aux_plan *plan = &hardware->plan;
    struct aux_ring *ring = &instance->ring->ring;
    if (plan->filter.count &&
        ioctl(instance->descriptor, PERF_EVENT_IOC_SET_FILTER, plan->filter.items))
        return aux_error_system(errno, "the kernel refuses the filter \"%s\"", plan->filter.items);
    if (ring->aux.data)
        return NULL;
    const bool overwrite = aux_plan_overwrites(plan);
    AUX_TRY(aux_kernel_map_trace(ring, instance->descriptor, plan->aux_size, overwrite));
    ring->aux_head_wraps = plan->tracer->head_wraps;
    if (overwrite && !plan->request->snapshots)
        ring->aux.size = 0; /* Only the kernel reads it, into samples. */
    return NULL;
}

static struct aux_error *open_instance(struct hardware *hardware, size_t event, int32_t tid,
                                       struct kernel_ring *ring)
{
    const struct aux_planned_event *planned = &hardware->plan.events.items[event];
    struct instance instance = {.event = event, .ring = ring};
    AUX_TRY_ALLOC(AUX_RESERVE(&hardware->instances, 1));
    AUX_TRY(aux_kernel_open(&planned->attr, planned->name, tid, ring->ring.cpu,
                            group_of(hardware, event), &instance.descriptor));
    hardware->instances.items[hardware->instances.count++] = instance;
    AUX_TRY(aux_kernel_attach(&ring->ring, &ring->owner, instance.descriptor,
                              hardware->plan.data_size));
    if (is_trace(hardware, event))
        AUX_TRY(attach_trace(hardware, &instance));
    if (event == sideband_of(hardware))
        AUX_TRY_ALLOC(
            AUX_PUSH(&hardware->watched, (struct pollfd){instance.descriptor, POLLIN, 0}));

    struct aux_event_id id = {.queue = ring->ring.queue, .cpu = ring->ring.cpu, .tid = tid};
    if (ioctl(instance.descriptor, PERF_EVENT_IOC_ID, &id.id))
        return aux_error_system(errno, "cannot identify %s", planned->name);
    AUX_TRY_ALLOC(AUX_PUSH(&hardware->unit.events.items[event].ids, id));
    return NULL;
}

/* Opens all events of a thread on a ring. A thread that has ended meanwhile is passed over. */
static struct aux_error *open_events(struct hardware *hardware, int32_t tid,
                                     struct kernel_ring *ring)
{
    const struct aux_plan *plan = &hardware->plan;
    const bool traced = !plan->per_cpu || aux_id_list_has(&plan->cpus, ring->ring.cpu);
    struct aux_error *error = NULL;
    for (size_t i = traced ? 0 : sideband_of(hardware); !error && i < plan->events.count; i++)
        error = open_instance(hardware, i, tid, ring);
    if (!error || error->errnum != ESRCH)
        return error;
    aux_error_destroy(error);
    return NULL;
}

static struct aux_error *open_rings(struct hardware *hardware)
{
    const bool per_cpu = hardware->plan.per_cpu;
    const aux_id_list *owners = per_cpu ? &hardware->plan.online : &hardware->threads;
    AUX_TRY_ALLOC(AUX_RESERVE(&hardware->rings, owners->count));
    AUX_EACH (owner, owners) {
        struct kernel_ring *ring = &hardware->rings.items[hardware->rings.count];
        *ring = (struct kernel_ring){.ring = {.queue = (uint32_t)hardware->rings.count++,
                                              .tid = per_cpu ? hardware->threads.items[0] : *owner,
                                              .cpu = per_cpu ? *owner : -1}};
        AUX_EACH (tid, &hardware->threads)
            if (per_cpu || tid == owner)
                AUX_TRY(open_events(hardware, *tid, ring));
        /* NOLINTNEXTLINE(bugprone-sizeof-expression): the items are indeed pointers. */
        AUX_TRY_ALLOC(!ring->ring.control || AUX_PUSH(&hardware->unit.rings, &ring->ring));
    }
    hardware->watched_events = hardware->watched.count - WATCH_EVENTS;
    return hardware->watched_events
               ? NULL
               : aux_error_create(AUX_ERROR_INPUT, "all the threads to trace have ended");
}

static bool sees_kernel(const struct aux_plan *plan)
{
    bool seen = false;
    AUX_EACH (event, &plan->events)
        seen |= !event->attr.exclude_kernel;
    return seen;
}

static struct aux_error *describe(struct hardware *hardware)
{
    const struct aux_plan *plan = &hardware->plan;
    struct aux_unit *unit = &hardware->unit;
    unit->description = plan->tracer ? plan->events.items->name : "events only, and no trace";
    unit->timebase = aux_kernel_timebase(unit->rings.items[0]);
    if (sees_kernel(plan))
        unit->kernel_build_id = aux_kernel_build_id();
    if (plan->tracer) {
        unit->trace_type = plan->tracer->trace_type;
        plan->tracer->describe(plan, &unit->timebase, &hardware->trace_info);
    }
    aux_put_tracing_data(&hardware->tracing_data, plan);
    unit->trace_info = aux_text_bytes(&hardware->trace_info);
    unit->tracing_data = aux_text_bytes(&hardware->tracing_data);
    AUX_TRY_ALLOC(!hardware->trace_info.failed && !hardware->tracing_data.failed);
    return NULL;
}

static struct aux_error *prepare(struct hardware *hardware, const struct aux_unit_request *request)
{
    AUX_TRY(aux_plan_init(&hardware->plan, request));
    AUX_EACH (event, &hardware->plan.events)
        AUX_TRY_ALLOC(AUX_PUSH(&hardware->unit.events,
                               (struct aux_unit_event){.attr = event->attr, .name = event->name}));
    if (request->program)
        AUX_TRY(fork_command(hardware));
    const int pidfd = request->program ? hardware->command.pidfd : -1;
    AUX_TRY_ALLOC(AUX_PUSH(&hardware->watched, (struct pollfd){-1, POLLIN, 0}) &&
                  AUX_PUSH(&hardware->watched, (struct pollfd){pidfd, POLLIN, 0}));
    AUX_TRY(find_threads(hardware));
    AUX_TRY(open_rings(hardware));
    if (request->trigger.path)
        AUX_TRY(aux_trigger_create(&hardware->plan, &hardware->threads, &hardware->watched,
                                   &hardware->trigger));
    return describe(hardware);
}

static void destroy(struct aux_unit *unit)
{
    struct hardware *hardware = hardware_of(unit);
    aux_command_deinit(&hardware->command);
    aux_trigger_destroy(hardware->trigger);
    AUX_EACH (ring, &hardware->rings)
        aux_kernel_unmap(&ring->ring);
    AUX_EACH (instance, &hardware->instances)
        close(instance->descriptor);
    AUX_EACH (event, &unit->events)
        free(event->ids.items);
    free(unit->events.items);
    free(unit->rings.items);
    aux_text_deinit(&unit->records);
    aux_plan_deinit(&hardware->plan);
    free(hardware->threads.items);
    free(hardware->rings.items);
    free(hardware->instances.items);
    free(hardware->watched.items);
    aux_text_deinit(&hardware->trace_info);
    aux_text_deinit(&hardware->tracing_data);
    free(hardware);
}

static struct aux_error *create(const struct aux_unit_request *request, struct aux_unit **result)
{
    struct hardware *hardware = calloc(1, sizeof *hardware);
    AUX_TRY_ALLOC(hardware);
    hardware->unit.type = &aux_hardware_unit;
    struct aux_error *error = prepare(hardware, request);
    if (error)
        destroy(&hardware->unit);
    else
        *result = &hardware->unit;
    return error;
}

/* Enables or disables the events from `first` up to `end`, and all that inherited them. */
static struct aux_error *control(const struct hardware *hardware, size_t first, size_t end,
                                 unsigned long request)
{
    AUX_EACH (instance, &hardware->instances)
        if (instance->event >= first && instance->event < end &&
            ioctl(instance->descriptor, request, 0))
            return aux_error_system(errno, "cannot switch %s on or off",
                                    hardware->plan.events.items[instance->event].name);
    return NULL;
}

static struct aux_error *put_existing(struct hardware *hardware)
{
    const struct aux_plan *plan = &hardware->plan;
    struct aux_text *records = &hardware->unit.records;
    if (sees_kernel(plan))
        aux_put_kernel(records);
    if (plan->from_exec) {
        aux_put_thread(records, hardware->command.pid, hardware->command.pid);
        return NULL;
    }
    aux_id_list pids = {0};
    struct aux_error *error = plan->cpu_wide ? aux_id_list_scan(&pids, "/proc") : NULL;
    AUX_EACH (tid, &hardware->threads) {
        const int32_t pid = aux_process_of(*tid);
        if (!error && pid && !aux_id_list_has(&pids, pid) && !AUX_PUSH(&pids, pid))
            error = aux_error_memory();
    }
    AUX_EACH (pid, &pids)
        aux_put_process(records, *pid);
    free(pids.items);
    return error;
}

/* The sideband is on before /proc is read, so that no change falls between the two. */
static struct aux_error *start(struct aux_unit *unit)
{
    struct hardware *hardware = hardware_of(unit);
    const struct aux_unit_request *request = hardware->plan.request;
    const size_t sideband = sideband_of(hardware);
    AUX_TRY(control(hardware, sideband, sideband + 1, PERF_EVENT_IOC_ENABLE));
    AUX_TRY(put_existing(hardware));
    if (!hardware->plan.from_exec)
        AUX_TRY(control(hardware, 0, sideband, PERF_EVENT_IOC_ENABLE));
    if (hardware->trigger)
        aux_trigger_tend(hardware->trigger);
    return request->program ? aux_command_release(&hardware->command, request->program) : NULL;
}

/* An event hangs up once its thread and all that inherited from it have ended. */
static bool has_ended(struct hardware *hardware)
{
    size_t live = 0;
    for (size_t i = WATCH_EVENTS; i < hardware->watched.count; i++) {
        struct pollfd *watch = &hardware->watched.items[i];
        if (watch->revents & POLLHUP)
            watch->fd = -1;
        live += watch->fd >= 0 && i < WATCH_EVENTS + hardware->watched_events;
    }
    return hardware->command.pid ? aux_command_poll(&hardware->command)
                                 : hardware->stopping || !live;
}

static struct aux_error *wait_for_news(struct aux_unit *unit, int wake, int timeout_ms,
                                       struct aux_unit_news *news)
{
    struct hardware *hardware = hardware_of(unit);
    const int trigger_ms = hardware->trigger ? aux_trigger_tend(hardware->trigger) : INT_MAX;
    const int sleep_ms = hardware->ended ? 0 : AUX_MIN(timeout_ms, trigger_ms);
    hardware->watched.items[WATCH_WAKE].fd = wake;
    if (poll(hardware->watched.items, hardware->watched.count, sleep_ms) < 0 && errno != EINTR)
        return aux_error_system(errno, "cannot wait for the trace");
    if (!hardware->ended && has_ended(hardware)) {
        hardware->ended = true;
        AUX_TRY(control(hardware, 0, hardware->plan.events.count, PERF_EVENT_IOC_DISABLE));
    }
    if (hardware->trigger)
        AUX_TRY(aux_trigger_poll(hardware->trigger, news));
    news->ended = hardware->ended && !news->triggered;
    news->wait_status = hardware->command.wait_status;
    return NULL;
}

/* The kernel disables a trace whose ring is full. */
static struct aux_error *drained(struct aux_unit *unit)
{
    struct hardware *hardware = hardware_of(unit);
    AUX_EACH (instance, &hardware->instances)
        if (!hardware->ended && is_trace(hardware, instance->event) &&
            instance->ring->tail != instance->ring->ring.control->aux_tail &&
            ioctl(instance->descriptor, PERF_EVENT_IOC_ENABLE, 0))
            return aux_error_system(errno, "cannot restart the trace");
    AUX_EACH (ring, &hardware->rings)
        ring->tail = ring->ring.control ? ring->ring.control->aux_tail : 0;
    return NULL;
}

static struct aux_error *switch_trace(struct aux_unit *unit, unsigned long request)
{
    const struct hardware *hardware = hardware_of(unit);
    return hardware->plan.tracer && !hardware->ended ? control(hardware, 0, 1, request) : NULL;
}

static struct aux_error *pause_trace(struct aux_unit *unit)
{
    return switch_trace(unit, PERF_EVENT_IOC_DISABLE);
}

static struct aux_error *resume_trace(struct aux_unit *unit)
{
    return switch_trace(unit, PERF_EVENT_IOC_ENABLE);
}

static void stop(struct aux_unit *unit, int signal)
{
    hardware_of(unit)->stopping = true;
    aux_command_signal(&hardware_of(unit)->command, signal);
}

static uint64_t read_clock(struct aux_unit *unit)
{
    (void)unit;
    return aux_kernel_clock();
}

const struct aux_unit_type aux_hardware_unit = {
    .name = "hardware",
    .create = create,
    .destroy = destroy,
    .start = start,
    .wait = wait_for_news,
    .drained = drained,
    .pause = pause_trace,
    .resume = resume_trace,
    .stop = stop,
    .clock = read_clock,
};
