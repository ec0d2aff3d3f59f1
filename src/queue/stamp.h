/*
 * Judges the time at a sync point, since one damaged timestamp must cost no more than its segment.
 * Only later trace is consulted: what came earlier may have been released.
 */
#pragma once

#include "queue/stream.h"

struct aux_stamp {
    uint64_t sync, next; /* Where its segment starts and ends. */
    uint64_t time;       /* 0 if it gives none, or is damaged. */
    uint64_t ceiling;    /* Nothing in the segment is later than this. Or UINT64_MAX. */
    bool damaged;        /* It is later than its buffer, or than the two sync points after it. */
};

/* `sync` may be the stream's size, which has no time. */
struct aux_stamp aux_stamp_at(const struct aux_stream *stream, const struct aux_decoder *decoder,
                              uint64_t sync);

/* Whether `time` is later than `bound` by more than a sound clock can slip. */
static inline bool aux_is_past(uint64_t time, uint64_t bound)
{
    return time > bound && time - bound > AUX_MAX_SLIP;
}
