/*
 * The times at which a thread's history is not continuous, though no gap says so.
 *
 * A snapshot holds the end of each CPU's trace, and one CPU's may be far older than another's. A
 * thread that ran where a ring has since been overwritten must not have its past joined to its
 * present. Nor must one range of --time be joined to the next.
 */
#pragma once

#include "session/session.h"

struct aux_break {
    uint64_t time;
    const struct aux_thread *thread; /* NULL for all. */
};

struct aux_breaks {
    struct aux_break *items;
    size_t count, capacity;
};

/* Fills the empty `breaks`, by time. False when memory runs out. */
AUX_MUST_USE bool aux_find_breaks(const struct aux_session *session,
                                  const struct aux_intervals *times, struct aux_breaks *breaks);
