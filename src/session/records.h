/* The file's own records that a consumer wants among the events of the trace, in time order. */
#pragma once

#include "data/recording.h"
#include "flow/event.h"

struct aux_kept_record {
    uint64_t time; /* Never before that of the last, so a record with none stays in its place. */
    struct aux_bytes bytes;
    bool copied;
};

/* All zeros is an empty log. */
struct aux_record_log {
    AUX_VEC(struct aux_kept_record) records;
    uint64_t time;
};

void aux_record_log_deinit(struct aux_record_log *log);

AUX_MUST_USE struct aux_error *aux_record_log_add(struct aux_record_log *log,
                                                  const struct aux_record *record);
/* Forgets the first `count`. */
void aux_record_log_drop(struct aux_record_log *log, size_t count);

/* Fills the empty `batch` with events for the records from `*next` on, and moves that past them. */
AUX_MUST_USE struct aux_error *aux_record_log_read(const struct aux_record_log *log, size_t *next,
                                                   const struct aux_recording *recording,
                                                   const struct aux_machine *machine,
                                                   struct aux_batch *batch);

/* Gives the record of an AUX_EVENT_RECORD. It points into `batch`. */
bool aux_event_record(const struct aux_recording *recording, const struct aux_batch *batch,
                      const struct aux_event *event, struct aux_record *record);
