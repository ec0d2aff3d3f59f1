/*
 * Shares out the threads of a loaded session among shards, for results that need each thread's
 * whole history. A queue stands for whatever ran on it with no thread, or while idle. Every shard
 * of one trace works out the same roster.
 */
#pragma once

#include "session/portion.h"

struct aux_roster;

/* `shard` is from 0 up to `count`. NULL when memory runs out. */
struct aux_roster *aux_roster_create(const struct aux_session *session,
                                     const struct aux_selection *selection, unsigned shard,
                                     unsigned count);
void aux_roster_destroy(struct aux_roster *roster);

/* The trace that this shard has to decode. */
const struct aux_portions *aux_roster_portions(const struct aux_roster *roster);
/* Whether this shard follows `thread`, which may be NULL, when it runs on that queue. */
bool aux_roster_has_thread(const struct aux_roster *roster, const struct aux_thread *thread,
                           size_t queue);
/* Whether it counts the gaps at that time. All that have one queue and time go to one shard. */
bool aux_roster_has_gap(const struct aux_roster *roster, size_t queue, uint64_t time);
/* Fails if some of the batch belongs to a shard that does not decode it. */
AUX_MUST_USE struct aux_error *aux_roster_check(const struct aux_roster *roster,
                                                const struct aux_batch *batch);
