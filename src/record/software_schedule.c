#include "record/software_schedule.h"

#include "record/records.h"

#include <sys/mman.h>

#define BYTES_OF(object) ((struct aux_bytes){(const uint8_t *)&(object), sizeof(object)})

struct task_body {
    int32_t pid, parent_pid, tid, parent_tid;
    uint64_t time;
};

void aux_schedule_pass_time(struct aux_schedule *schedule, struct aux_task *task, uint64_t until)
{
    task->time = AUX_MAX(task->time, until);
    aux_link_tell_time(schedule->link, task->time);
}

void aux_schedule_interrupt(const struct aux_task *task)
{
    struct aux_encoder *encoder = task && task->cpu ? task->cpu->encoder : NULL;
    if (encoder && encoder->enabled)
        encoder->type->interrupt(encoder);
}

/* The task holds a CPU. A record takes it two ticks. */
static struct aux_stamp stamp_seated(struct aux_schedule *schedule, struct aux_task *task)
{
    aux_schedule_interrupt(task);
    task->cpu->encoder->type->flush(task->cpu->encoder, false);
    const uint64_t time = schedule->record_time = AUX_MAX(schedule->record_time, task->time) + 1;
    aux_schedule_pass_time(schedule, task, time + 1);
    return (struct aux_stamp){task->pid, task->tid, time};
}

/* A loss is reported while the task that suffered it still holds the CPU. */
static void report_if_due(struct aux_schedule *schedule, const struct aux_task *task)
{
    if (!aux_cpu_report_is_due(task->cpu))
        return;
    uint64_t time = task->time;
    if (task->cpu->etr) {
        aux_schedule_cut(schedule);
        time = aux_schedule_now(schedule);
    }
    schedule->record_time = AUX_MAX(schedule->record_time, time);
    aux_cpu_report_trace(task->cpu,
                         (struct aux_stamp){task->pid, task->tid, schedule->record_time});
}

static void vacate(struct aux_schedule *schedule, struct aux_task *task)
{
    aux_cpu_switch_out(task->cpu, (struct aux_stamp){task->pid, task->tid, schedule->record_time});
    schedule->holders[task->last_cpu] = NULL;
    task->cpu = NULL;
}

static struct aux_stamp stamp_departure(struct aux_schedule *schedule, struct aux_task *task)
{
    stamp_seated(schedule, task);
    report_if_due(schedule, task);
    return stamp_seated(schedule, task);
}

void aux_schedule_unseat(struct aux_schedule *schedule, struct aux_task *task, bool preempted)
{
    if (!task->cpu)
        return;
    const uint16_t misc =
        PERF_RECORD_MISC_SWITCH_OUT | (preempted ? PERF_RECORD_MISC_SWITCH_OUT_PREEMPT : 0);
    aux_rings_record(&task->cpu->rings, PERF_RECORD_SWITCH, misc, (struct aux_bytes){0}, NULL,
                     stamp_departure(schedule, task));
    vacate(schedule, task);
}

static uint32_t choose_cpu(const struct aux_schedule *schedule, const struct aux_task *task)
{
    if (!schedule->holders[task->last_cpu])
        return task->last_cpu;
    uint32_t oldest = 0;
    for (uint32_t i = 0; i < schedule->cpu_count; i++) {
        if (!schedule->holders[i])
            return i;
        if (schedule->last_used[i] < schedule->last_used[oldest])
            oldest = i;
    }
    return oldest;
}

/* Writes no record. */
static void take_cpu(struct aux_schedule *schedule, struct aux_task *task)
{
    const uint32_t index = choose_cpu(schedule, task);
    if (schedule->holders[index])
        aux_schedule_unseat(schedule, schedule->holders[index], true);
    schedule->holders[index] = task;
    task->cpu = &schedule->cpus[index];
    task->last_cpu = index;
    aux_cpu_switch_in(task->cpu, task->tid);
    aux_schedule_pass_time(schedule, task, aux_schedule_now(schedule));
}

static void record_arrival(struct aux_schedule *schedule, struct aux_task *task)
{
    schedule->last_used[task->last_cpu] = ++schedule->uses;
    aux_rings_record(&task->cpu->rings, PERF_RECORD_SWITCH, 0, (struct aux_bytes){0}, NULL,
                     stamp_seated(schedule, task));
}

void aux_schedule_seat(struct aux_schedule *schedule, struct aux_task *task)
{
    if (task->cpu) {
        schedule->last_used[task->last_cpu] = ++schedule->uses;
    } else {
        take_cpu(schedule, task);
        record_arrival(schedule, task);
    }
}

struct aux_encoder *aux_schedule_trace(struct aux_schedule *schedule, struct aux_task *task)
{
    aux_schedule_seat(schedule, task);
    struct aux_encoder *encoder = task->cpu->encoder;
    if (!encoder->enabled)
        encoder->type->begin(encoder, task->ip, task->time);
    return encoder;
}

void aux_schedule_ran(struct aux_schedule *schedule, struct aux_task *task)
{
    aux_schedule_pass_time(schedule, task, task->cpu->encoder->time);
    report_if_due(schedule, task);
}

void aux_schedule_cut(struct aux_schedule *schedule)
{
    for (uint32_t i = 0; i < schedule->cpu_count; i++) {
        aux_schedule_interrupt(schedule->holders[i]);
        schedule->cpus[i].encoder->type->flush(schedule->cpus[i].encoder, true);
    }
}

void aux_schedule_flush(struct aux_schedule *schedule)
{
    for (uint32_t i = 0; i < schedule->cpu_count; i++)
        schedule->cpus[i].encoder->type->flush(schedule->cpus[i].encoder, false);
}

void aux_schedule_finish(struct aux_schedule *schedule)
{
    for (uint32_t i = 0; i < schedule->cpu_count; i++)
        aux_cpu_report_trace(&schedule->cpus[i],
                             (struct aux_stamp){-1, -1, aux_schedule_now(schedule)});
}

struct aux_stamp aux_schedule_stamp(struct aux_schedule *schedule, struct aux_task *task)
{
    aux_schedule_seat(schedule, task);
    return stamp_seated(schedule, task);
}

/* A thread with no CPU needs nothing: it will get one no sooner than now. */
struct aux_stamp aux_schedule_stamp_process(struct aux_schedule *schedule, struct aux_task *task)
{
    aux_schedule_seat(schedule, task);
    struct aux_task **const end = schedule->holders + schedule->cpu_count;
    for (struct aux_task **other = schedule->holders; other < end; other++)
        if (*other && (*other)->pid == task->pid)
            stamp_seated(schedule, *other);
    const struct aux_stamp stamp = stamp_seated(schedule, task);
    for (struct aux_task **other = schedule->holders; other < end; other++)
        if (*other && (*other)->pid == task->pid)
            aux_schedule_pass_time(schedule, *other, task->time);
    return stamp;
}

void aux_schedule_fork(struct aux_schedule *schedule, struct aux_task *task, int32_t parent_pid,
                       int32_t parent_tid)
{
    if (!task->cpu)
        take_cpu(schedule, task);
    const uint64_t time = stamp_seated(schedule, task).time;
    const struct task_body body = {task->pid, parent_pid, task->tid, parent_tid, time};
    aux_rings_record(&task->cpu->rings, PERF_RECORD_FORK, 0, BYTES_OF(body), NULL,
                     (struct aux_stamp){parent_pid, parent_tid, time});
    record_arrival(schedule, task);
}

void aux_schedule_name(struct aux_schedule *schedule, struct aux_task *task, const char *name,
                       bool exec)
{
    const struct aux_stamp stamp = aux_schedule_stamp(schedule, task);
    const int32_t body[] = {task->pid, task->tid};
    aux_rings_record(&task->cpu->rings, PERF_RECORD_COMM, exec ? PERF_RECORD_MISC_COMM_EXEC : 0,
                     BYTES_OF(body), name, stamp);
}

void aux_schedule_map(struct aux_schedule *schedule, struct aux_task *task, uint64_t start,
                      uint64_t size, uint64_t offset, const char *path,
                      const struct aux_build_id *id)
{
    const struct aux_stamp stamp = aux_schedule_stamp_process(schedule, task);
    struct aux_mmap2 mmap = {.pid = task->pid,
                             .tid = task->tid,
                             .start = start,
                             .size = size,
                             .file_offset = offset,
                             .id_size = id->size,
                             .protection = PROT_READ | PROT_EXEC,
                             .flags = MAP_PRIVATE};
    memcpy(mmap.id, id->bytes, id->size);
    const struct aux_bytes body = {(const uint8_t *)&mmap + sizeof mmap.header,
                                   sizeof mmap - sizeof mmap.header};
    const uint16_t misc = PERF_RECORD_MISC_USER | (id->size ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0);
    aux_rings_record(&task->cpu->rings, PERF_RECORD_MMAP2, misc, body, path, stamp);
}

void aux_schedule_exit(struct aux_schedule *schedule, struct aux_task *task, int32_t parent_pid)
{
    aux_schedule_seat(schedule, task);
    const struct aux_stamp stamp = stamp_departure(schedule, task);
    const struct task_body body = {task->pid, parent_pid, task->tid, parent_pid, stamp.time};
    aux_rings_record(&task->cpu->rings, PERF_RECORD_EXIT, 0, BYTES_OF(body), NULL, stamp);
    vacate(schedule, task);
}
