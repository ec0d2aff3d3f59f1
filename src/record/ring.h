/*
 * The buffers of one CPU or thread, driven as <linux/perf_event.h> describes. The producer, which
 * is the kernel or the software unit, writes bytes and then stores `data_head` or `aux_head` with
 * release order. The reader loads the head with acquire order, saves the bytes, and stores the tail
 * with release order. Heads and tails only grow, and byte N lies at N modulo the size. No other
 * field of the control page is read here.
 */
#pragma once

#include "base/bytes.h"

#include <linux/perf_event.h>
#include <stdbool.h>

struct aux_ring {
    /* The unit sets these, and zeroes the rest. */
    struct perf_event_mmap_page *control;
    /* Whole records, each a multiple of 8 bytes, which may straddle the end. A power of two. */
    struct aux_bytes data;
    /* Trace, or empty. Any size. For snapshots, the producer overwrites it and ignores the tail. */
    struct aux_bytes aux;
    uint32_t queue;   /* perf's idx. It ties one to a single thread or CPU for the whole file. */
    int32_t tid, cpu; /* Either may be -1. */
    /* `aux_head` starts again at 0 when the trace wraps, as that of Intel PT does for snapshots. */
    bool aux_head_wraps;

    /* The reader's own. */
    uint64_t aux_saved; /* Where the last snapshot ended, among all the bytes ever held. */
    uint64_t aux_print; /* A hash of the bytes before that place. */
};

/* Bytes of a ring, in two parts if they straddle its end. */
struct aux_ring_span {
    struct aux_bytes parts[2];
    uint64_t offset; /* Of the first, among all the bytes ever held. */
};

static inline uint64_t aux_ring_span_size(const struct aux_ring_span *span)
{
    return span->parts[0].size + span->parts[1].size;
}

/* What lies between tail and head. It stays valid until it is released. */
struct aux_ring_span aux_ring_records(const struct aux_ring *ring);
void aux_ring_release_records(struct aux_ring *ring, const struct aux_ring_span *span);
struct aux_ring_span aux_ring_trace(const struct aux_ring *ring);
void aux_ring_release_trace(struct aux_ring *ring, const struct aux_ring_span *span);

/*
 * The latest trace that no earlier snapshot took, `limit` bytes at most. The producer must be
 * paused for as long as the span is in use.
 */
struct aux_ring_span aux_ring_snapshot(struct aux_ring *ring, uint64_t limit);
