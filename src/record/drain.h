/* The one reader of a unit's rings, whichever unit it is. */
#pragma once

#include "record/archive.h"
#include "record/survey.h"

/* What one snapshot kept. A time that is not known is 0. */
struct aux_snapshot {
    struct aux_mark mark;
    uint64_t bytes;
    uint64_t first_time; /* The oldest timestamp in it. */
    uint64_t whole_time; /* No ring has lost trace from here on. 0 if none has lost any. */
    unsigned unsynced;   /* How many rings gave trace with no sync point. */
};

/* The unit and the archive set, and the rest zero, is a new one. */
struct aux_drain {
    struct aux_unit *unit;
    struct aux_archive archive;
    uint64_t lost_records; /* That the kernel dropped. */
    uint64_t truncations;  /* How often a full ring stopped the trace. */
    uint64_t whole_time;   /* That of the last snapshot. */

    AUX_VEC(struct aux_ring_span) traces; /* Of each ring, in this pass. */
    struct aux_text records;
    struct aux_survey survey;
};

void aux_drain_deinit(struct aux_drain *drain);

AUX_MUST_USE struct aux_error *aux_drain_mark(struct aux_drain *drain, const struct aux_mark *mark);

/* Each of these saves the records of all rings. This one saves nothing more. */
AUX_MUST_USE struct aux_error *aux_drain_records(struct aux_drain *drain);
/* Also saves and releases the trace. */
AUX_MUST_USE struct aux_error *aux_drain_all(struct aux_drain *drain);
/* Also saves the last `limit` bytes of each paused ring and the mark, and fills in the rest. */
AUX_MUST_USE struct aux_error *aux_drain_snapshot(struct aux_drain *drain, uint64_t limit,
                                                  struct aux_snapshot *snapshot);
