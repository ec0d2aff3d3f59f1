/* A thread's last branches. */
#pragma once

#include "flow/event.h"

#include <linux/perf_event.h>

struct aux_past_branch {
    uint64_t from, to;
    uint16_t flags;
};

/* All zeros, and then `ring` and `size`, is an empty one. `size` is a power of two. */
struct aux_history {
    struct aux_past_branch *ring;
    size_t size;
    uint64_t count; /* Of all that were ever added. */
};

static inline void aux_history_add(struct aux_history *history, const struct aux_event *branch)
{
    struct aux_past_branch *slot = &history->ring[history->count++ & (history->size - 1)];
    slot->from = branch->ip;
    slot->to = branch->target;
    slot->flags = branch->flags;
}

/*
 * How many of the newest branches came after a sample at `ip` was due, on the way to the code that
 * recorded it.
 */
size_t aux_history_lag(const struct aux_history *history, uint64_t ip);

/* Writes up to `most` branches, the newest first, after leaving out `lag`. Says how many. */
size_t aux_history_read(const struct aux_history *history, size_t lag,
                        struct perf_branch_entry *entries, size_t most);
