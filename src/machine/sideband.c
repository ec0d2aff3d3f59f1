#include "machine/sideband.h"

#include "data/tracepoint.h"
#include "machine/jit.h"
#include "machine/maps.h"
#include "machine/system.h"

#include <stdio.h>

/* The system that a record speaks of. */
struct scope {
    struct aux_machine *machine;
    struct aux_system *system;
};

/* The functions here that return a pointer or a bool give NULL or false when memory or a quota runs
 * out. */

static struct aux_timeline *timeline_of(struct aux_machine *machine, struct aux_table *table,
                                        int32_t id)
{
    struct aux_timeline *timeline = aux_table_get(table, (uint32_t)id);
    if (timeline)
        return timeline;
    timeline = aux_arena_alloc(&machine->arena, sizeof *timeline);
    return timeline && AUX_PUSH(&machine->timelines, timeline) &&
                   aux_table_put(table, (uint32_t)id, timeline)
               ? timeline
               : NULL;
}

static struct aux_thread *holder(const struct aux_timeline *timeline)
{
    return timeline && timeline->turns.count ? AUX_LAST(&timeline->turns).thread : NULL;
}

/*
 * A turn starts as soon as the last thread is known to have left. The trace unit is switched on,
 * and writes its timestamp, a little before the kernel records that the next one has come.
 */
static bool begin_turn(struct aux_timeline *timeline, struct aux_thread *thread, uint64_t time)
{
    if (!timeline || !thread)
        return false;
    if (timeline->vacant_from)
        time = AUX_MIN(time, timeline->vacant_from);
    timeline->vacant_from = 0;
    if (holder(timeline) == thread)
        return true;
    time = holder(timeline) ? AUX_MAX(time, AUX_LAST(&timeline->turns).time) : 0;
    return AUX_PUSH(&timeline->turns, (struct aux_turn){time, thread});
}

static bool rename_thread(struct aux_thread *thread, const char *name, uint64_t time)
{
    time = thread->names.count ? AUX_MAX(time, AUX_LAST(&thread->names).time) : 0;
    return name && AUX_PUSH(&thread->names, (struct aux_thread_name){time, name});
}

static struct aux_space *new_space(const struct scope *scope, int32_t pid)
{
    struct aux_machine *machine = scope->machine;
    if (!aux_quota_take(&machine->catalog.quotas, AUX_QUOTA_PROCESSES, 1))
        return NULL;
    struct aux_space *space = aux_arena_alloc(&machine->arena, sizeof *space);
    if (!space || !AUX_PUSH(&machine->spaces, space))
        return NULL;
    space->shared = &scope->system->shared;
    if (machine->guest_code) {
        char name[24];
        snprintf(name, sizeof name, "[guest/%d]", pid);
        space->guest_name = aux_arena_strdup(&machine->arena, name);
        if (!space->guest_name)
            return NULL;
    }
    return aux_machine_touch(machine, space) &&
                   aux_table_put(&scope->system->space_of_pid, (uint32_t)pid, space)
               ? space
               : NULL;
}

static struct aux_space *space_of(const struct scope *scope, int32_t pid)
{
    struct aux_space *space = aux_table_get(&scope->system->space_of_pid, (uint32_t)pid);
    return space ? space : new_space(scope, pid);
}

/* Until a record names it, a thread has the name that perf makes up. */
static const char *stand_in_name(const struct scope *scope, int32_t tid)
{
    char name[16];
    snprintf(name, sizeof name, ":%d", tid);
    return tid == 0 ? "swapper" : aux_arena_strdup(&scope->machine->arena, name);
}

static bool is_unnamed(const struct aux_thread *thread)
{
    return thread->names.count == 1 && thread->names.items[0].name[0] == ':';
}

static struct aux_thread *new_thread(const struct scope *scope, int32_t pid, int32_t tid,
                                     uint64_t time)
{
    if (!aux_quota_take(&scope->machine->catalog.quotas, AUX_QUOTA_THREADS, 1))
        return NULL;
    struct aux_thread *thread = aux_arena_alloc(&scope->machine->arena, sizeof *thread);
    if (!thread || !AUX_PUSH(&scope->machine->threads, thread))
        return NULL;
    *thread = (struct aux_thread){.pid = pid,
                                  .tid = tid,
                                  .machine_pid = AUX_MAX(scope->system->owner, 0),
                                  .index = scope->machine->threads.count - 1,
                                  .space = space_of(scope, pid)};
    return thread->space && rename_thread(thread, stand_in_name(scope, tid), 0) &&
                   begin_turn(timeline_of(scope->machine, &scope->system->timeline_of_tid, tid),
                              thread, time)
               ? thread
               : NULL;
}

static struct aux_thread *known_thread(const struct scope *scope, int32_t tid)
{
    return holder(aux_table_get(&scope->system->timeline_of_tid, (uint32_t)tid));
}

/* A thread that has exited still counts: it runs on in the kernel for a while. */
static struct aux_thread *thread_of(const struct scope *scope, int32_t pid, int32_t tid,
                                    uint64_t time)
{
    struct aux_thread *thread = known_thread(scope, tid);
    return thread && (thread->pid == pid || pid == -1) ? thread : new_thread(scope, pid, tid, time);
}

static bool run_on_cpu(const struct scope *scope, const struct aux_origin *origin, int32_t pid,
                       int32_t tid)
{
    if (tid == -1)
        return true;
    struct aux_thread *thread = thread_of(scope, pid, tid, origin->time);
    if (origin->cpu < 0)
        return thread;
    return begin_turn(timeline_of(scope->machine, &scope->system->timeline_of_cpu, origin->cpu),
                      thread, origin->time);
}

static void leave_cpu(const struct scope *scope, const struct aux_origin *origin, int32_t tid)
{
    struct aux_timeline *cpu =
        aux_table_get(&scope->system->timeline_of_cpu, (uint32_t)origin->cpu);
    const struct aux_thread *thread = holder(cpu);
    if (thread && thread->tid == tid)
        cpu->vacant_from = origin->time + 1;
}

static bool on_switch(const struct scope *scope, const struct aux_origin *origin,
                      const struct aux_switch_record *record)
{
    if (!record->out)
        return run_on_cpu(scope, origin, origin->pid, origin->tid);

    /* The first record of a CPU may be of a thread that was there when the recording began. */
    const bool first =
        !holder(aux_table_get(&scope->system->timeline_of_cpu, (uint32_t)origin->cpu));
    if (first && !run_on_cpu(scope, origin, origin->pid, origin->tid))
        return false;
    if (origin->tid != -1 && !thread_of(scope, origin->pid, origin->tid, origin->time))
        return false;
    leave_cpu(scope, origin, origin->tid);
    return run_on_cpu(scope, origin, record->other_pid, record->other_tid);
}

static bool on_fork(const struct scope *scope, uint64_t time, const struct aux_task_record *fork)
{
    /* Records that perf makes up for running tasks come in any order, and have no time. */
    if (fork->synthesized || !time)
        return thread_of(scope, fork->pid, fork->tid, time);

    const struct aux_thread *parent = thread_of(scope, fork->parent_pid, fork->parent_tid, time);
    if (!parent)
        return false;
    if (fork->pid != fork->parent_pid) {
        struct aux_space *space = new_space(scope, fork->pid);
        if (!space || !aux_space_inherit(space, parent->space, &scope->machine->catalog))
            return false;
    }
    struct aux_thread *child = new_thread(scope, fork->pid, fork->tid, time);
    if (child && !is_unnamed(parent))
        child->names.items[0].name = AUX_LAST(&parent->names).name;
    return child;
}

static void on_exit_record(const struct scope *scope, const struct aux_origin *origin, int32_t tid)
{
    struct aux_thread *thread = known_thread(scope, tid);
    if (thread)
        thread->exited = true;
    leave_cpu(scope, origin, tid);
}

static bool clear_space(struct aux_machine *machine, struct aux_space *space, uint64_t time)
{
    if (space->has_jitdump)
        aux_jits_close(machine, space);
    return aux_machine_touch(machine, space) && aux_space_exec(space, &machine->catalog, time);
}

static bool on_comm(const struct scope *scope, const struct aux_origin *origin,
                    const struct aux_comm_record *comm)
{
    struct aux_thread *thread = thread_of(scope, comm->pid, comm->tid, origin->time);
    /* A thread that calls exec takes over the id of its process's first thread, which exits. */
    if (thread && thread->exited)
        thread = new_thread(scope, comm->pid, comm->tid, origin->time);
    if (!thread)
        return false;
    if (is_unnamed(thread))
        thread->names.count = 0;
    if (!rename_thread(thread, aux_arena_strdup(&scope->machine->arena, comm->name), origin->time))
        return false;
    if (!comm->exec)
        return true;
    return clear_space(scope->machine, thread->space, origin->time) &&
           (!origin->time || run_on_cpu(scope, origin, comm->pid, comm->tid));
}

static bool on_mmap(const struct scope *scope, const struct aux_record *record)
{
    const struct aux_mmap_record *mmap = &record->mmap;
    const uint64_t time = record->origin.time;
    if (mmap->kernel ||
        (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_GUEST_KERNEL)
        return aux_map_kernel(scope->machine, scope->system, time, mmap);
    const struct aux_thread *thread = thread_of(scope, mmap->pid, mmap->tid, time);
    return thread && aux_map_user(scope->machine, scope->system, thread, time, mmap);
}

/* The idle task is the only one whose pid a sched_switch implies. */
static bool switch_to(const struct scope *scope, const struct aux_origin *origin, int32_t tid)
{
    return run_on_cpu(scope, origin, tid ? -1 : 0, tid);
}

static bool on_sample(const struct scope *scope, const struct aux_origin *origin,
                      struct aux_bytes bytes)
{
    if (origin->tid != -1 && !thread_of(scope, origin->pid, origin->tid, origin->time))
        return false;
    struct aux_sample sample;
    int32_t next;
    if (!origin->attr || !origin->attr->format || scope->system->has_switch_records ||
        !aux_sample_parse(origin->attr, bytes, &sample) || !aux_tracepoint_next_pid(&sample, &next))
        return true;
    const struct aux_switch_record out = {.out = true, .other_pid = -1, .other_tid = -1};
    return on_switch(scope, origin, &out) && switch_to(scope, origin, next);
}

static bool apply(const struct scope *scope, const struct aux_origin *origin,
                  const struct aux_record *record)
{
    switch (record->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        return on_mmap(scope, record);
    case PERF_RECORD_KSYMBOL:
        return aux_map_ksymbol(scope->machine, scope->system, record);
    case PERF_RECORD_TEXT_POKE:
        return aux_map_text_poke(scope->system, record);
    case PERF_RECORD_COMM:
        return on_comm(scope, origin, &record->comm);
    case PERF_RECORD_FORK:
        return on_fork(scope, origin->time, &record->task);
    case PERF_RECORD_EXIT:
        on_exit_record(scope, origin, record->task.tid);
        return true;
    case PERF_RECORD_ITRACE_START:
        return run_on_cpu(scope, origin, record->task.pid, record->task.tid);
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        scope->system->has_switch_records |= record->type == PERF_RECORD_SWITCH_CPU_WIDE;
        return on_switch(scope, origin, &record->context_switch);
    case PERF_RECORD_SAMPLE:
        return on_sample(scope, origin, record->bytes);
    default:
        return true;
    }
}

/* ID_INDEX gives each event of an injected guest the host thread that runs its vCPU. */
static bool note_vcpu(const struct scope *scope, const struct aux_origin *origin)
{
    const struct aux_instance *instance =
        aux_recording_instance(scope->machine->recording, origin->id);
    struct aux_table *table = &scope->system->vcpu_of_tid;
    if (!instance || instance->vcpu < 0 || aux_table_get(table, (uint32_t)instance->tid))
        return true;
    int32_t *vcpu = aux_arena_alloc(&scope->machine->arena, sizeof *vcpu);
    if (vcpu)
        *vcpu = instance->vcpu;
    return vcpu && aux_table_put(table, (uint32_t)instance->tid, vcpu);
}

static bool apply_to_its_system(struct aux_machine *machine, const struct aux_record *record)
{
    struct scope scope = {machine, &machine->host};
    struct aux_origin origin = record->origin;
    if (origin.machine_pid > 0) {
        scope.system = aux_systems_guest(machine, origin.machine_pid);
        origin.cpu = origin.vcpu;
        if (!scope.system || !note_vcpu(&scope, &origin))
            return false;
    } else if ((record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2) &&
               record->mmap.guest) {
        /* `perf kvm record` describes a guest's kernel under its hypervisor's pid. */
        scope.system = aux_systems_guest(machine, AUX_MAX(record->mmap.pid, 0));
    }
    return scope.system && apply(&scope, &origin, record);
}

struct aux_error *aux_machine_apply(struct aux_machine *machine,
                                    const struct aux_recording *recording,
                                    const struct aux_record *record)
{
    const struct aux_quotas *quotas = &machine->catalog.quotas;
    AUX_TRY_WITHIN(quotas, machine->recording || aux_systems_start(machine, recording));
    /* The records of a round are visited when the next one ends, so this looks far enough ahead. */
    if (record->type == AUX_RECORD_FINISHED_ROUND)
        AUX_TRY_ALLOC(aux_jits_refresh(machine));
    AUX_TRY_WITHIN(quotas, aux_index_build_ids(machine) &&
                               aux_jits_advance(machine, record->origin.time) &&
                               apply_to_its_system(machine, record));
    return NULL;
}
