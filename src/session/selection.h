/* Which part of a trace the user wants: perf's --pid, --tid, --cpu, --comms and --time. */
#pragma once

#include "base/error.h"
#include "machine/machine.h"

/* Both ends are inside. */
struct aux_interval {
    uint64_t first, last;
};

/* If there are none, every number is inside. */
struct aux_intervals {
    struct aux_interval *items;
    size_t count, capacity;
};

/* All zeros selects everything. */
struct aux_selection {
    struct aux_intervals pids, tids, cpus, times;
    const char *comms;               /* Separated by commas, or NULL. */
    const struct aux_roster *roster; /* For call stacks and gaps: only this shard's. Or NULL. */
};

void aux_selection_deinit(struct aux_selection *selection);

/* Adds a list such as "1,4-7". `option` is for the message. */
AUX_MUST_USE struct aux_error *aux_parse_ids(const char *option, const char *text,
                                             struct aux_intervals *ids);
/*
 * Adds "START,END" in seconds, with either left out, and more of them after spaces; or shares of
 * `whole`, as in "10%/2,40%-60%". They end up sorted and apart.
 */
AUX_MUST_USE struct aux_error *aux_parse_times(const char *text, struct aux_interval whole,
                                               struct aux_intervals *times);

/* Reads seconds, as in "5.25", as nanoseconds. False if `text` is anything else. */
bool aux_parse_seconds(const char *text, uint64_t *time);

/* Whether `name` is in a list with commas. */
bool aux_list_has(const char *list, const char *name);
bool aux_intervals_hold(const struct aux_intervals *intervals, uint64_t number);
/* Whether any number of `wanted` is inside. */
bool aux_intervals_meet(const struct aux_intervals *intervals, struct aux_interval wanted);
bool aux_selects_thread(const struct aux_selection *selection, int32_t pid, int32_t tid,
                        const char *comm);
bool aux_selects_context(const struct aux_selection *selection, const struct aux_context *context);

/* A time of 0 is not known, and is selected. */
static inline bool aux_selects_time(const struct aux_selection *selection, uint64_t time)
{
    return !selection->times.count || !time || aux_intervals_hold(&selection->times, time);
}
