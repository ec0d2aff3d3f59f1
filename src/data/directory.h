/* The data.N files of `perf record --threads`: bare records, which have no rounds. */
#pragma once

#include "data/recording.h"

/* Maps the files that the features say there are, in the order of their numbers. */
AUX_MUST_USE struct aux_error *aux_parts_open(struct aux_recording *recording);

/* Visits the records of one file after another. */
AUX_MUST_USE struct aux_error *aux_parts_read(struct aux_recording *recording,
                                              aux_record_visitor *visit, void *self);

/* Says that every record with this time or an earlier one has been visited. */
typedef struct aux_error *aux_settled_visitor(void *self, uint64_t time);

/* Visits the records in pieces, each from the file that has the oldest record left. */
AUX_MUST_USE struct aux_error *aux_parts_merge(struct aux_recording *recording,
                                               aux_record_visitor *visit,
                                               aux_settled_visitor *settle, void *self);
