/* PEBS records that were written into a PT trace: SDM volume 3, "PEBS Output to Intel PT". */
#pragma once

#include "data/sample.h"

enum {
    AUX_PEBS_COUNTERS = 64,
    AUX_PEBS_BLOCK_ITEMS = 32,
};

/* Which event each counter belongs to. All zeros knows of none. */
struct aux_pebs_events {
    const struct aux_attr *by_counter[AUX_PEBS_COUNTERS];
    uint64_t ids[AUX_PEBS_COUNTERS];
};

/* What the arrays of a PEBS sample point into. */
struct aux_pebs_storage {
    uint64_t registers[64];
    struct perf_branch_entry branches[AUX_PEBS_BLOCK_ITEMS];
};

/* Takes note of an AUX_OUTPUT_HW_ID record. Others are ignored. */
void aux_pebs_events_apply(struct aux_pebs_events *events, const struct aux_record *record);

/* A bit for each counter that the items of an AUX_NOTE_PEBS are a sample of. At least one is set.
 */
uint64_t aux_pebs_counters(struct aux_bytes items);

/*
 * Adds what the items say to `sample`, which has the note's origin and address. False if the file
 * has no event that they could be of.
 */
bool aux_pebs_sample(const struct aux_pebs_events *events, const struct aux_recording *recording,
                     const struct aux_timebase *timebase, struct aux_bytes items, unsigned counter,
                     struct aux_sample *sample, struct aux_pebs_storage *storage);
