/*
 * Reads the journals, and replays their events in the order of real time. An event is logged
 * before anything that it causes can happen, so causes come before their effects.
 */
#pragma once

#include "record/software_replay.h"

#include <stdio.h>

struct aux_merged {
    struct aux_replayed *thread; /* NULL if the journal is not in use. */
    uint64_t tail, head;
    bool dead;
};

struct aux_merge {
    /* The caller sets these, and zeroes the rest. */
    struct aux_journals *shared;
    struct aux_replay *replay;
    FILE *counts; /* If not NULL, takes the plugin's own count for each journal. */

    struct aux_merged readers[AUX_JOURNALS];
    uint32_t used;
    uint32_t waiting[AUX_JOURNALS]; /* The journals that have an event to replay. */
    uint32_t waiting_count;
    struct aux_journal_event event;
};

/*
 * Replays the events up to `horizon`, a real time that has passed. UINT64_MAX makes it the last
 * round, which also ends the threads that are still alive.
 */
AUX_MUST_USE struct aux_error *aux_merge_round(struct aux_merge *merge, uint64_t horizon);
