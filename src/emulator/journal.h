/*
 * The memory that the recorder shares with the plugin in every traced process.
 *
 * Each thread logs its steps and events in a journal of its own, and the recorder makes the trace
 * of them. So no thread ever waits for another, only for room, and whenever one is killed its
 * journal is sound: entries up to the head are whole, and the one at the head holds its progress
 * through the current block.
 */
#pragma once

#include "emulator/clock.h"
#include "emulator/launch.h"
#include "encode/step.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

enum {
    AUX_JOURNALS = 8192,
    AUX_JOURNAL_ENTRIES = 1 << 16,
    AUX_PLACE_RULES = 33,
    AUX_EVENT_DATA = 4352, /* Holds a path, or a block of code. */
};

/* Entries that are not steps. */
enum {
    /* The thread goes on at `to`. If it was not in the kernel, it was interrupted. */
    AUX_ENTRY_RESUME = AUX_STEP_KINDS,
    /* `instructions` is its type and `to` its real time. The next entries hold `size` bytes. */
    AUX_ENTRY_EVENT,
};

/* What is special about the address to which an entry leads, as bits of `places`. */
enum {
    AUX_PLACE_OUTSIDE = 1 << 0, /* There are ranges to trace, and it is in none. */
    AUX_PLACE_START = 1 << 1,
    AUX_PLACE_STOP = 1 << 2,
    AUX_PLACE_TRACESTOP = 1 << 3,
    AUX_PLACE_TRIGGER = 1 << 4,
};

/* Code in this part of a file is such a place, or for AUX_PLACE_OUTSIDE is not. */
struct aux_place_rule {
    uint64_t offset, size;
    uint16_t place;
    char path[PATH_MAX];
};

enum aux_journal_event_type {
    AUX_JOURNAL_TICK,     /* Only tells the time. */
    AUX_JOURNAL_EXEC,     /* First event of a new program. Data: its name. */
    AUX_JOURNAL_FORK,     /* First event of another thread. Values: its parent's pid and tid. */
    AUX_JOURNAL_NAME,     /* Data: the thread's name. */
    AUX_JOURNAL_MAP,      /* Values: address, size and file offset. Data: build id, then path. */
    AUX_JOURNAL_CODE,     /* Values: the address. Data: code that is in no file. */
    AUX_JOURNAL_ENTER,    /* A system call begins. Values: its effect; whether it may raise. */
    AUX_JOURNAL_RETURN,   /* Values: whether another thread is what it waited for. */
    AUX_JOURNAL_RELAUNCH, /* The process is about to carry on in a new journal. */
    AUX_JOURNAL_UNTRACED, /* Its execve() is left to qemu. Data: why. */
    AUX_JOURNAL_DOUBT,    /* qemu may lack an instruction. Values: its address. Data: its name. */
};

enum aux_call_effect {
    AUX_EFFECT_RECEIVES, /* It may wait, and may see what other threads did. */
    AUX_EFFECT_SENDS,    /* It may wait. */
    AUX_EFFECT_PRIVATE,  /* It does neither. */
    AUX_EFFECT_ENDS_PROCESS,
};

/* Only as much of it as is used is logged. */
struct aux_journal_body {
    uint64_t values[3];
    char data[AUX_EVENT_DATA];
};

enum aux_journal_state {
    AUX_JOURNAL_FREE,
    AUX_JOURNAL_CLAIMED,
    AUX_JOURNAL_OPEN,
};

/* Head and tail count entries, and only grow. */
struct aux_journal {
    _Alignas(64) _Atomic uint64_t head;
    /* The plugin's own count. The head's parity picks the one that goes with it. */
    uint64_t instructions[2];
    uint64_t faulted_at; /* The head at its latest memory fault, or 0. */

    _Alignas(64) _Atomic uint64_t tail;
    _Atomic uint32_t state; /* enum aux_journal_state */
    _Atomic bool wants_room;
    int32_t pid, tid;
    sem_t room;           /* The recorder posts it if `wants_room` is set. */
    sem_t birth;          /* A forked child posts it once it has logged its first event. */
    pthread_mutex_t life; /* Robust: the kernel releases it when the thread ends or calls exec. */
};

struct aux_journals {
    uint64_t layout; /* First in every version, since the plugin may be of another build. */
    struct aux_emulator emulator;
    uint32_t rule_count;
    struct aux_place_rule rules[AUX_PLACE_RULES];

    pthread_mutex_t recorder_life; /* Robust, and held by the recorder. */
    _Atomic bool closed;           /* Nobody reads the journals any more. */
    sem_t doorbell;                /* A journal is filling up. */
    _Atomic uint32_t used;         /* No journal from this one on was ever claimed. */
    _Atomic uint32_t refused;      /* Threads that found no journal free. */

    struct aux_journal journals[AUX_JOURNALS];
    struct aux_step entries[AUX_JOURNALS][AUX_JOURNAL_ENTRIES];
};

static inline size_t aux_entries_for(size_t bytes)
{
    return (bytes + sizeof(struct aux_step) - 1) / sizeof(struct aux_step);
}

/* Gives up at `deadline`, a real time. A signal does not end the wait. */
void aux_semaphore_wait(sem_t *semaphore, uint64_t deadline);
/* Makes a robust mutex that processes share, and locks it. */
void aux_life_begin(pthread_mutex_t *life);
/* Whether the thread that began it has ended or let go. */
bool aux_life_is_over(pthread_mutex_t *life);
/* Differs between builds that cannot share journals. */
uint64_t aux_journals_layout(void);
/* Maps the System V segment, which needs no descriptor or name. NULL, with errno, on failure. */
struct aux_journals *aux_journals_attach(int id);
