/*
 * Runs threads on virtual CPUs by the virtual clock, and writes the records that say so. It is
 * told afterwards what the threads did, so no real thread ever waits for a virtual CPU.
 *
 * Times never go back on a CPU, for a thread, or from one record to the next. A record is later
 * than the packets that it follows and earlier than those that follow it.
 */
#pragma once

#include "base/vec.h"
#include "data/build_id.h"
#include "record/options.h"
#include "record/software_cpu.h"

struct aux_task {
    int32_t pid, tid;
    uint64_t time;
    uint64_t ip;         /* Of its next instruction. */
    struct aux_cpu *cpu; /* The one that it holds, or NULL. */
    uint32_t last_cpu;
};

struct aux_schedule {
    struct aux_software_link *link;
    struct aux_cpu cpus[AUX_MAX_VIRTUAL_CPUS];
    struct aux_task *holders[AUX_MAX_VIRTUAL_CPUS];
    uint64_t last_used[AUX_MAX_VIRTUAL_CPUS]; /* By `uses`. */
    uint32_t cpu_count;
    uint64_t uses;
    uint64_t record_time; /* Of the latest record. */
};

/* The time of the thread that is furthest on. */
static inline uint64_t aux_schedule_now(const struct aux_schedule *schedule)
{
    return schedule->link->now;
}

/* Gives the task a CPU if it has none, if need be the one that has waited longest for work. */
void aux_schedule_seat(struct aux_schedule *schedule, struct aux_task *task);
void aux_schedule_unseat(struct aux_schedule *schedule, struct aux_task *task, bool preempted);
/* Seats the task and enables its encoder. Call aux_schedule_ran() after using that. */
struct aux_encoder *aux_schedule_trace(struct aux_schedule *schedule, struct aux_task *task);
/* Takes the time from the task's encoder. */
void aux_schedule_ran(struct aux_schedule *schedule, struct aux_task *task);
void aux_schedule_pass_time(struct aux_schedule *schedule, struct aux_task *task, uint64_t until);

/* Disables the task's encoder, if it is enabled. */
void aux_schedule_interrupt(const struct aux_task *task);
/* Interrupts every task and writes out all trace, so that what follows decodes by itself. */
void aux_schedule_cut(struct aux_schedule *schedule);
void aux_schedule_flush(struct aux_schedule *schedule);
/* Reports the trace that no AUX record covers yet. */
void aux_schedule_finish(struct aux_schedule *schedule);

/* Seats and interrupts the task, and gives the time for a record about it. */
struct aux_stamp aux_schedule_stamp(struct aux_schedule *schedule, struct aux_task *task);
/* The same for a change of its code: every thread of the process stops, and goes on after it. */
struct aux_stamp aux_schedule_stamp_process(struct aux_schedule *schedule, struct aux_task *task);

/* The records. `aux_schedule_exit` takes the task's CPU away. */
void aux_schedule_fork(struct aux_schedule *schedule, struct aux_task *task, int32_t parent_pid,
                       int32_t parent_tid);
void aux_schedule_name(struct aux_schedule *schedule, struct aux_task *task, const char *name,
                       bool exec);
void aux_schedule_map(struct aux_schedule *schedule, struct aux_task *task, uint64_t start,
                      uint64_t size, uint64_t offset, const char *path,
                      const struct aux_build_id *id);
void aux_schedule_exit(struct aux_schedule *schedule, struct aux_task *task, int32_t parent_pid);
