#include "machine/sideband.h"

#include <stdio.h>

/* The functions here that return a pointer or a bool give NULL or false when memory runs out. */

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

static bool touch(struct aux_machine *machine, struct aux_space *space)
{
    if (space->changed || !space->shared)
        return true;
    space->changed = true;
    return AUX_PUSH(&machine->changed, space);
}

static struct aux_space *new_space(struct aux_machine *machine, int32_t pid)
{
    struct aux_space *space = aux_arena_alloc(&machine->arena, sizeof *space);
    if (space)
        space->shared = &machine->host.shared;
    return space && AUX_PUSH(&machine->spaces, space) && touch(machine, space) &&
                   aux_table_put(&machine->host.space_of_pid, (uint32_t)pid, space)
               ? space
               : NULL;
}

static struct aux_space *space_of(struct aux_machine *machine, int32_t pid)
{
    struct aux_space *space = aux_table_get(&machine->host.space_of_pid, (uint32_t)pid);
    return space ? space : new_space(machine, pid);
}

/* Until a record names it, a thread has the name that perf makes up. */
static const char *stand_in_name(struct aux_machine *machine, int32_t tid)
{
    char name[16];
    snprintf(name, sizeof name, ":%d", tid);
    return tid == 0 ? "swapper" : aux_arena_strdup(&machine->arena, name);
}

static bool is_unnamed(const struct aux_thread *thread)
{
    return thread->names.count == 1 && thread->names.items[0].name[0] == ':';
}

static struct aux_thread *new_thread(struct aux_machine *machine, int32_t pid, int32_t tid,
                                     uint64_t time)
{
    struct aux_thread *thread = aux_arena_alloc(&machine->arena, sizeof *thread);
    if (!thread || !AUX_PUSH(&machine->threads, thread))
        return NULL;
    *thread = (struct aux_thread){.pid = pid,
                                  .tid = tid,
                                  .index = machine->threads.count - 1,
                                  .space = space_of(machine, pid)};
    return thread->space && rename_thread(thread, stand_in_name(machine, tid), 0) &&
                   begin_turn(timeline_of(machine, &machine->host.timeline_of_tid, tid), thread,
                              time)
               ? thread
               : NULL;
}

static struct aux_thread *known_thread(const struct aux_machine *machine, int32_t tid)
{
    return holder(aux_table_get(&machine->host.timeline_of_tid, (uint32_t)tid));
}

/* A thread that has exited still counts: it runs on in the kernel for a while. */
static struct aux_thread *thread_of(struct aux_machine *machine, int32_t pid, int32_t tid,
                                    uint64_t time)
{
    struct aux_thread *thread = known_thread(machine, tid);
    return thread && (thread->pid == pid || pid == -1) ? thread
                                                       : new_thread(machine, pid, tid, time);
}

static bool run_on_cpu(struct aux_machine *machine, const struct aux_origin *origin, int32_t pid,
                       int32_t tid)
{
    if (tid == -1)
        return true;
    struct aux_thread *thread = thread_of(machine, pid, tid, origin->time);
    if (origin->cpu < 0)
        return thread;
    return begin_turn(timeline_of(machine, &machine->host.timeline_of_cpu, origin->cpu), thread,
                      origin->time);
}

static void leave_cpu(struct aux_machine *machine, const struct aux_origin *origin, int32_t tid)
{
    struct aux_timeline *cpu = aux_table_get(&machine->host.timeline_of_cpu, (uint32_t)origin->cpu);
    const struct aux_thread *thread = holder(cpu);
    if (thread && thread->tid == tid)
        cpu->vacant_from = origin->time + 1;
}

static bool on_switch(struct aux_machine *machine, const struct aux_origin *origin,
                      const struct aux_switch_record *record)
{
    if (!record->out)
        return run_on_cpu(machine, origin, origin->pid, origin->tid);

    /* The first record of a CPU may be of a thread that was there when the recording began. */
    const bool first =
        !holder(aux_table_get(&machine->host.timeline_of_cpu, (uint32_t)origin->cpu));
    if (first && !run_on_cpu(machine, origin, origin->pid, origin->tid))
        return false;
    leave_cpu(machine, origin, origin->tid);
    return run_on_cpu(machine, origin, record->other_pid, record->other_tid);
}

static bool on_fork(struct aux_machine *machine, uint64_t time, const struct aux_task_record *fork)
{
    /* Records that perf makes up for running tasks come in any order, and have no time. */
    if (fork->synthesized || !time)
        return thread_of(machine, fork->pid, fork->tid, time);

    const struct aux_thread *parent = thread_of(machine, fork->parent_pid, fork->parent_tid, time);
    if (!parent)
        return false;
    if (fork->pid != fork->parent_pid) {
        struct aux_space *space = new_space(machine, fork->pid);
        if (!space || !aux_space_inherit(space, parent->space))
            return false;
    }
    struct aux_thread *child = new_thread(machine, fork->pid, fork->tid, time);
    if (child && !is_unnamed(parent))
        child->names.items[0].name = AUX_LAST(&parent->names).name;
    return child;
}

static void on_exit_record(struct aux_machine *machine, const struct aux_origin *origin,
                           int32_t tid)
{
    struct aux_thread *thread = known_thread(machine, tid);
    if (thread)
        thread->exited = true;
    leave_cpu(machine, origin, tid);
}

static bool on_comm(struct aux_machine *machine, const struct aux_origin *origin,
                    const struct aux_comm_record *comm)
{
    struct aux_thread *thread = thread_of(machine, comm->pid, comm->tid, origin->time);
    /* A thread that calls exec takes over the id of its process's first thread, which exits. */
    if (thread && thread->exited)
        thread = new_thread(machine, comm->pid, comm->tid, origin->time);
    if (!thread)
        return false;
    if (is_unnamed(thread))
        thread->names.count = 0;
    if (!rename_thread(thread, aux_arena_strdup(&machine->arena, comm->name), origin->time))
        return false;
    if (!comm->exec)
        return true;
    return touch(machine, thread->space) &&
           aux_space_unmap(thread->space, AUX_MAPPED, &machine->catalog, origin->time, 0,
                           UINT64_MAX) &&
           (!origin->time || run_on_cpu(machine, origin, comm->pid, comm->tid));
}

static const struct aux_build_id *build_id_of(const struct aux_features *features,
                                              const struct aux_mmap_record *mmap)
{
    if (!mmap->build_id.size)
        AUX_EACH (named, &features->build_ids)
            if (strcmp(named->path, mmap->path) == 0)
                return &named->id;
    return &mmap->build_id;
}

static bool on_mmap(struct aux_machine *machine, const struct aux_features *features, uint64_t time,
                    const struct aux_mmap_record *mmap)
{
    const uint64_t size = AUX_MIN(mmap->size, UINT64_MAX - mmap->start);
    if (mmap->guest || !size)
        return true;
    struct aux_space *space = &machine->host.shared;
    if (!mmap->kernel) {
        const struct aux_thread *thread = thread_of(machine, mmap->pid, mmap->tid, time);
        if (!thread)
            return false;
        space = thread->space;
    }
    struct aux_catalog *catalog = &machine->catalog;
    if (!touch(machine, space))
        return false;
    if (!mmap->executable)
        return aux_space_unmap(space, AUX_MAPPED, catalog, time, mmap->start, mmap->start + size);

    struct aux_binary *binary =
        aux_catalog_binary(catalog, mmap->path, build_id_of(features, mmap), mmap->kernel);
    /* The vdso is a whole ELF file, whatever offset is recorded for it. */
    const uint64_t file_offset = strncmp(mmap->path, "[vdso", 5) == 0 ? 0 : mmap->file_offset;
    const struct aux_region *region =
        binary ? aux_catalog_region(catalog,
                                    (struct aux_region){binary, file_offset, size, .index = 0})
               : NULL;
    return region && aux_space_map(space, AUX_MAPPED, catalog, time, mmap->start, region);
}

static bool apply(struct aux_machine *machine, const struct aux_features *features,
                  const struct aux_record *record)
{
    const struct aux_origin *origin = &record->origin;
    switch (record->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        return on_mmap(machine, features, origin->time, &record->mmap);
    case PERF_RECORD_COMM:
        return on_comm(machine, origin, &record->comm);
    case PERF_RECORD_FORK:
        return on_fork(machine, origin->time, &record->task);
    case PERF_RECORD_EXIT:
        on_exit_record(machine, origin, record->task.tid);
        return true;
    case PERF_RECORD_ITRACE_START:
        return run_on_cpu(machine, origin, record->task.pid, record->task.tid);
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        return on_switch(machine, origin, &record->context_switch);
    case PERF_RECORD_SAMPLE:
        return origin->tid == -1 || thread_of(machine, origin->pid, origin->tid, origin->time);
    default:
        return true;
    }
}

struct aux_error *aux_machine_apply(struct aux_machine *machine,
                                    const struct aux_features *features,
                                    const struct aux_record *record)
{
    AUX_TRY_ALLOC(apply(machine, features, record));
    return NULL;
}

struct aux_error *aux_machine_switch_to(struct aux_machine *machine, int32_t cpu, int32_t next_tid,
                                        uint64_t time)
{
    const struct aux_origin origin = {.time = time, .cpu = cpu};
    AUX_TRY_ALLOC(run_on_cpu(machine, &origin, next_tid ? -1 : 0, next_tid));
    return NULL;
}
