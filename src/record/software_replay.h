/* Acts out the entries of the threads' journals: the clock, filters, triggers and sideband. */
#pragma once

#include "base/text.h"
#include "emulator/journal.h"
#include "record/options.h"
#include "record/software_jit.h"
#include "record/software_schedule.h"
#include "record/software_stopwatch.h"

enum {
    /* A thread gives up its CPU for a system call that lasts longer. */
    AUX_BRIEF_CALL_NS = 50000,
    AUX_DOUBT_SIZE = 64,
    AUX_REASON_SIZE = 512,
};

struct aux_replayed {
    struct aux_task task;
    int32_t parent_pid;
    bool in_kernel; /* Or not yet begun. */
    bool outside, stopped;
    uint64_t call_began; /* The real time at which its system call did, or 0 if it is in none. */
    enum aux_call_effect effect;
    bool may_raise; /* Its last system call sent a signal, or ended a handler, which may have. */
    bool relaunching;
    char untraced[AUX_REASON_SIZE]; /* Why its execve() is not followed, until that fails. */
    bool has_run;
    bool running; /* It is in no system call that may wait. */
    struct aux_stopwatch *stopwatch;
    uint64_t doubted_ip;
    char doubt[AUX_DOUBT_SIZE];
};

/* How much a thread's last moment suggests that it brought its process down. */
enum aux_suspicion {
    AUX_SUSPECT_NOT,
    AUX_SUSPECT_RETURNING, /* From a system call, where qemu holds bystanders at a death. */
    AUX_SUSPECT_RUNNING,
    AUX_SUSPECT_RAISING, /* Returning from a call such as that of abort(). */
    AUX_SUSPECT_FAULTED,
};

/* What is known of how the command's own process ended. */
struct aux_ending {
    int32_t exiting_tid;
    enum aux_suspicion suspicion;
    int32_t suspect_tid; /* 0 unless one thread is more suspect than all others. */
    int32_t doubting_tid;
    char doubt[AUX_DOUBT_SIZE];
};

/* How a journal ends. */
struct aux_last_entry {
    bool died; /* Otherwise the recording ends first, and the rest is zero. */
    bool faulted;
    struct aux_step step; /* The entry at the head. */
};

struct aux_replay {
    /* The caller sets these, and zeroes the rest. */
    struct aux_schedule schedule;
    struct aux_jit_writer jit;
    const char *cache; /* Where binaries are kept, or NULL. */
    const struct aux_snapshot_options *snapshot;
    bool starts_stopped; /* There is a `start` filter. */
    int32_t command_pid;
    uint64_t start_time; /* Real, and virtual too. */

    uint64_t last_real_time;
    unsigned running;
    bool tracestopped;
    unsigned triggers;

    bool command_began;
    struct aux_ending ending;
    unsigned untraced_programs, unbegun_programs, survivors;
    bool lacked_instruction, lost_code;
    struct aux_text notes; /* Sentences for the user. */
};

struct aux_journal_event {
    enum aux_journal_event_type type;
    uint64_t real_time;
    size_t data_size;
    struct aux_journal_body body; /* A NUL follows the data. */
    bool brief;                   /* For AUX_JOURNAL_ENTER: the call is known to be. */
};

void aux_replay_deinit(struct aux_replay *replay);

/* NULL when memory runs out. */
struct aux_replayed *aux_replay_add(struct aux_replay *replay, int32_t pid, int32_t tid);
/* Acts out entries up to the first event, and returns how many. */
size_t aux_replay_steps(struct aux_replay *replay, struct aux_replayed *thread,
                        const struct aux_step *steps, size_t count);
void aux_replay_event(struct aux_replay *replay, struct aux_replayed *thread,
                      const struct aux_journal_event *event);
/* Frees the thread. */
void aux_replay_remove(struct aux_replay *replay, struct aux_replayed *thread,
                       const struct aux_last_entry *last);

/* Whether it is in an execve(), which has succeeded if its journal goes no further. */
static inline bool aux_replayed_is_in_exec(const struct aux_replayed *thread)
{
    return thread->relaunching || thread->untraced[0];
}

/* Starts a sentence in `notes`. */
struct aux_text *aux_replay_note(struct aux_replay *replay);
