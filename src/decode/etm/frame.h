/*
 * The formatter's frames, which carry the bytes of many sources: Arm IHI 0029, "Trace Formatter".
 * An even byte is a new trace id if its lowest bit is set, and otherwise data whose lowest bit is
 * in the frame's last byte. Odd bytes are data.
 */
#pragma once

#include "base/bytes.h"
#include "sink/barrier.h"

enum {
    /* The ids of sources. 0 is padding, and the others mark flushes and triggers. */
    AUX_FIRST_TRACE_ID = 1,
    AUX_LAST_TRACE_ID = 0x6f,
    /* In place of an id: whichever was current before the first frame. */
    AUX_ID_INHERITED = 0x80,
    /* In place of an id: trace was lost here, and what follows up to the next id is nobody's. */
    AUX_ID_BARRIER,
    AUX_ID_COUNT,
};

/* The data from `start` up to the start of the next run is of one id. There may be none. */
struct aux_id_run {
    uint32_t start;
    uint8_t id;
};

/* `data` has room for as many bytes as the frames, and `runs` for aux_max_id_runs(). */
struct aux_deformatted {
    uint8_t *data;
    struct aux_id_run *runs; /* One more follows the last, and gives its end. */
    size_t run_count;
};

static inline size_t aux_max_id_runs(size_t size)
{
    return size / 2 + 2;
}

static inline uint32_t aux_id_run_size(const struct aux_id_run *run)
{
    return run[1].start - run->start;
}

static inline bool aux_is_source_id(uint64_t id)
{
    return id >= AUX_FIRST_TRACE_ID && id <= AUX_LAST_TRACE_ID;
}

/* Takes whole frames, less than 4 GB of them. No run has the id of the one before it. */
void aux_deformat(struct aux_bytes frames, struct aux_deformatted *result);
/* Its plain twin, which goes byte by byte and runs on any CPU. */
void aux_deformat_plain(struct aux_bytes frames, struct aux_deformatted *result);
