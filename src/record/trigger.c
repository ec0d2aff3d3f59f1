#include "record/trigger.h"

#include "data/parse.h"
#include "emulator/clock.h"
#include "record/existing.h"
#include "record/kernel.h"

#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    RING_SIZE = 64 * 1024
};

struct hit {
    enum {
        HIT_FORK,
        HIT_ENTRY,
        HIT_RETURN,
        HIT_EXIT,
        HIT_LOSS
    } kind;
    int32_t pid, tid;
    uint64_t time;
};

struct cpu_ring {
    struct aux_ring ring;
    int owner;
    uint64_t return_id; /* Of the return probe on this CPU. */
};

struct aux_trigger {
    const struct aux_plan *plan;
    const struct aux_snapshot_options *options;
    aux_poll_list *watched;
    struct cpu_ring *rings; /* One for each CPU that is online. */
    AUX_VEC(int) descriptors;

    uint64_t arm_at; /* On the monotonic clock. 0 until the run starts. */
    bool armed;
    unsigned shots; /* How often it may yet fire. */

    /* A uprobe sees every process. If this is not empty, only these threads count. */
    aux_id_list threads;
    struct aux_text records;
    AUX_VEC(struct hit) hits; /* In time order. Those before `next_hit` are done with. */
    size_t next_hit;
    AUX_VEC(struct hit) calls; /* Entries that have not returned, oldest first. */
};

static struct aux_error *add_event(struct aux_trigger *trigger, struct perf_event_attr attr,
                                   int32_t tid, size_t ring)
{
    struct cpu_ring *cpu = &trigger->rings[ring];
    attr.size = sizeof attr;
    attr.sample_period = attr.wakeup_events = 1;
    attr.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
    attr.exclude_kernel = attr.exclude_hv = true;
    attr.inherit = tid >= 0 && AUX_LAST(&trigger->plan->events).attr.inherit;
    AUX_TRY_ALLOC(AUX_RESERVE(&trigger->descriptors, 1));
    int descriptor;
    struct aux_error *error = aux_kernel_open(&attr, "the trigger", tid,
                                              trigger->plan->online.items[ring], -1, &descriptor);
    if (error && error->errnum == ESRCH) { /* The thread has ended meanwhile. */
        aux_error_destroy(error);
        return NULL;
    }
    AUX_TRY(error);
    trigger->descriptors.items[trigger->descriptors.count++] = descriptor;
    AUX_TRY(aux_kernel_attach(&cpu->ring, &cpu->owner, descriptor, RING_SIZE));
    AUX_TRY_ALLOC(AUX_PUSH(trigger->watched, (struct pollfd){descriptor, POLLIN, 0}));
    return NULL;
}

static struct aux_error *add_breakpoints(struct aux_trigger *trigger, const aux_id_list *threads)
{
    const struct aux_code_range *place = &trigger->plan->request->trigger;
    AUX_EACH (tid, threads) {
        const struct perf_event_attr attr = {
            .type = PERF_TYPE_BREAKPOINT,
            .bp_type = HW_BREAKPOINT_X,
            .bp_addr = aux_address_in(*tid, place->path, place->start),
            .bp_len = sizeof(long),
            .disabled = true,
            .remove_on_exec = true,
        };
        for (size_t i = 0; attr.bp_addr && i < trigger->plan->online.count; i++)
            AUX_TRY(add_event(trigger, attr, *tid, i));
    }
    return NULL;
}

/*
 * A uprobe cannot be inherited, because the kernel would read its path from the forking process.
 * So it is set on the CPUs, and an inherited dummy tells which threads are ours.
 */
static struct aux_error *add_uprobes(struct aux_trigger *trigger, const aux_id_list *threads)
{
    const struct aux_code_range *place = &trigger->plan->request->trigger;
    struct aux_pmu pmu;
    if (!aux_pmu_find("uprobe", &pmu))
        return aux_error_create(AUX_ERROR_UNSUPPORTED,
                                "this trigger needs a kernel with CONFIG_UPROBE_EVENTS");
    const struct perf_event_attr entry = {.type = pmu.type,
                                          .uprobe_path = (uintptr_t)place->path,
                                          .probe_offset = place->start,
                                          .disabled = true};
    const struct perf_event_attr forks = {
        .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY, .task = true};
    struct perf_event_attr exit = entry;
    AUX_TRY(aux_pmu_set(&pmu, &exit, "retprobe", 1));
    for (size_t i = 0; i < trigger->plan->online.count; i++) {
        AUX_TRY(add_event(trigger, entry, -1, i));
        if (trigger->options->slower_than_ns) {
            AUX_TRY(add_event(trigger, exit, -1, i));
            ioctl(AUX_LAST(&trigger->descriptors), PERF_EVENT_IOC_ID, &trigger->rings[i].return_id);
        }
        AUX_EACH (tid, threads)
            AUX_TRY(*tid < 0 ? NULL : add_event(trigger, forks, *tid, i));
    }
    AUX_EACH (tid, threads)
        AUX_TRY_ALLOC(*tid < 0 || AUX_PUSH(&trigger->threads, *tid));
    return NULL;
}

static struct aux_error *add_events(struct aux_trigger *trigger, const aux_id_list *threads)
{
    const struct aux_plan *plan = trigger->plan;
    trigger->rings = calloc(plan->online.count, sizeof *trigger->rings);
    AUX_TRY_ALLOC(trigger->rings);
    if (!plan->from_exec && !plan->cpu_wide && !trigger->options->slower_than_ns)
        AUX_TRY(add_breakpoints(trigger, threads));
    struct aux_error *error = trigger->descriptors.count ? NULL : add_uprobes(trigger, threads);
    if (!error || (error->errnum != EACCES && error->errnum != EPERM))
        return error;
    aux_error_destroy(error);
    return aux_error_create(AUX_ERROR_UNSUPPORTED,
                            "this trigger needs a uprobe, which only root may set; a plain "
                            "--trigger on a running process (-p) needs none");
}

struct aux_error *aux_trigger_create(const struct aux_plan *plan, const aux_id_list *threads,
                                     aux_poll_list *watched, struct aux_trigger **result)
{
    struct aux_trigger *trigger = calloc(1, sizeof *trigger);
    AUX_TRY_ALLOC(trigger);
    trigger->plan = plan;
    trigger->options = &plan->request->options->snapshot;
    trigger->watched = watched;
    trigger->shots = AUX_MAX(trigger->options->count, 1);
    struct aux_error *error = add_events(trigger, threads);
    if (error)
        aux_trigger_destroy(trigger);
    else
        *result = trigger;
    return error;
}

void aux_trigger_destroy(struct aux_trigger *trigger)
{
    if (!trigger)
        return;
    for (size_t i = 0; trigger->rings && i < trigger->plan->online.count; i++)
        aux_kernel_unmap(&trigger->rings[i].ring);
    AUX_EACH (descriptor, &trigger->descriptors)
        close(*descriptor);
    free(trigger->rings);
    free(trigger->descriptors.items);
    free(trigger->threads.items);
    free(trigger->hits.items);
    free(trigger->calls.items);
    aux_text_deinit(&trigger->records);
    free(trigger);
}

static void control(const struct aux_trigger *trigger, unsigned long request)
{
    AUX_EACH (descriptor, &trigger->descriptors)
        ioctl(*descriptor, request, 0);
}

int aux_trigger_tend(struct aux_trigger *trigger)
{
    if (trigger->armed)
        return trigger->shots && trigger->next_hit < trigger->hits.count ? 0 : INT_MAX;
    const uint64_t now = aux_real_time();
    if (!trigger->arm_at)
        trigger->arm_at = now + trigger->options->after_ns;
    if (now < trigger->arm_at)
        return (int)AUX_MIN((trigger->arm_at - now) / 1000000 + 1, (uint64_t)INT_MAX);
    trigger->armed = true;
    control(trigger, PERF_EVENT_IOC_ENABLE);
    return INT_MAX;
}

/* False for a record that says nothing of the trigger. */
static bool parse_hit(const struct cpu_ring *cpu, uint32_t type, struct aux_cursor body,
                      struct hit *hit)
{
    const bool is_task = type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT;
    *hit = (struct hit){.kind = HIT_LOSS};
    if (is_task)
        hit->kind = type == PERF_RECORD_FORK ? HIT_FORK : HIT_EXIT;
    else if (type == PERF_RECORD_SAMPLE)
        hit->kind = aux_cursor_u64(&body) == cpu->return_id ? HIT_RETURN : HIT_ENTRY;
    else
        return type == PERF_RECORD_LOST;
    hit->pid = (int32_t)aux_cursor_uint(&body, is_task ? 8 : 4); /* Less that of the parent. */
    hit->tid = (int32_t)aux_cursor_uint(&body, is_task ? 8 : 4);
    hit->time = aux_cursor_u64(&body);
    return true;
}

static struct aux_error *read_ring(struct aux_trigger *trigger, struct cpu_ring *cpu)
{
    const struct aux_ring_span span = aux_ring_records(&cpu->ring);
    trigger->records.count = 0;
    aux_put_bytes(&trigger->records, span.parts[0]);
    aux_put_bytes(&trigger->records, span.parts[1]);
    aux_ring_release_records(&cpu->ring, &span);
    AUX_TRY_ALLOC(!trigger->records.failed);
    for (struct aux_cursor cursor = aux_cursor_over(aux_text_bytes(&trigger->records));;) {
        const struct perf_event_header header = aux_record_header_read(&cursor);
        const struct aux_bytes body = aux_cursor_take(&cursor, header.size - sizeof header);
        if (cursor.overrun)
            return NULL;
        struct hit hit;
        if (parse_hit(cpu, header.type, aux_cursor_over(body), &hit))
            AUX_TRY_ALLOC(AUX_PUSH(&trigger->hits, hit));
    }
}

static int compare_hits(const void *a, const void *b)
{
    return AUX_COMPARE(((const struct hit *)a)->time, ((const struct hit *)b)->time);
}

/* Takes out the thread's innermost call, and gives the time when it began, or 0. */
static uint64_t end_call(struct aux_trigger *trigger, int32_t tid)
{
    for (size_t i = trigger->calls.count; i--;) {
        struct hit *call = &trigger->calls.items[i];
        if (call->tid != tid)
            continue;
        const uint64_t time = call->time;
        memmove(call, call + 1, (--trigger->calls.count - i) * sizeof *call);
        return time;
    }
    return 0;
}

static void forget_thread(struct aux_trigger *trigger, int32_t tid)
{
    while (end_call(trigger, tid))
        continue;
    AUX_EACH (each, &trigger->threads)
        if (*each == tid && trigger->threads.count > 1)
            *each = trigger->threads.items[--trigger->threads.count];
}

static struct aux_error *judge(struct aux_trigger *trigger, struct hit hit,
                               struct aux_unit_news *news)
{
    const uint64_t threshold = trigger->options->slower_than_ns;
    const bool ours = !trigger->threads.count || aux_id_list_has(&trigger->threads, hit.tid);
    news->trigger = (struct aux_mark){.time = hit.time, .pid = hit.pid, .tid = hit.tid};
    switch (hit.kind) {
    case HIT_FORK:
        AUX_TRY_ALLOC(ours || AUX_PUSH(&trigger->threads, hit.tid));
        break;
    case HIT_ENTRY:
        news->triggered = ours && !threshold;
        AUX_TRY_ALLOC(!ours || !threshold || AUX_PUSH(&trigger->calls, hit));
        break;
    case HIT_RETURN: {
        const uint64_t start = end_call(trigger, hit.tid);
        news->trigger.duration = hit.time - start;
        news->triggered = start && hit.time >= start + threshold;
        break;
    }
    case HIT_EXIT:
        forget_thread(trigger, hit.tid);
        break;
    case HIT_LOSS: /* A return might now meet an older entry than its own. */
        trigger->calls.count = 0;
        break;
    }
    return NULL;
}

struct aux_error *aux_trigger_poll(struct aux_trigger *trigger, struct aux_unit_news *news)
{
    /* Hits that were left over are followed by fresh ones, so that the last poll misses none. */
    for (int round = 0; round < 2 && trigger->shots && !news->triggered; round++) {
        if (trigger->next_hit == trigger->hits.count) {
            trigger->next_hit = trigger->hits.count = 0;
            for (size_t i = 0; i < trigger->plan->online.count; i++)
                if (trigger->rings[i].ring.control)
                    AUX_TRY(read_ring(trigger, &trigger->rings[i]));
            AUX_SORT(&trigger->hits, compare_hits);
        }
        while (!news->triggered && trigger->next_hit < trigger->hits.count)
            AUX_TRY(judge(trigger, trigger->hits.items[trigger->next_hit++], news));
    }
    if (news->triggered && !--trigger->shots)
        control(trigger, PERF_EVENT_IOC_DISABLE);
    return NULL;
}
