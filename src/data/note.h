/*
 * What our recorder says and perf has no record for. A note is an EVENT_UPDATE of a type of our
 * own, with id 0: perf passes over it in silence and `perf inject` keeps it.
 */
#pragma once

#include <stdint.h>

/* In the file these read "auxclock" and "aux mark". */
#define AUX_NOTE_VIRTUAL_CLOCK UINT64_C(0x6b636f6c63787561)
#define AUX_NOTE_MARK UINT64_C(0x6b72616d20787561)

enum aux_mark_cause {
    AUX_MARK_REQUEST, /* SIGUSR2. */
    AUX_MARK_TRIGGER,
    AUX_MARK_EXIT,
    AUX_MARK_CRASH,
};

/* Why and when a snapshot was taken, or a crash with none. A note has the fields in this order. */
struct aux_mark {
    uint64_t time;     /* In perf's nanoseconds, or 0 if it is not known. */
    uint64_t duration; /* Of the slow call that ended at `time`, or 0. */
    int32_t pid, tid;  /* -1 if no thread is the cause, or it is not known which. */
    uint32_t cause;    /* enum aux_mark_cause */
    uint32_t signal;   /* Of a crash. */
};
