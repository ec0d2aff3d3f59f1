/* Finds where a ring's trace starts to be of use, with the decoder of the unit's format. */
#pragma once

#include "data/recording.h"
#include "record/unit.h"

/* All zeros is a new one. */
struct aux_survey {
    struct aux_recording header; /* As much as a decoder reads of the file that is being written. */
    struct aux_decoder *decoder; /* NULL until it is needed. */
};

struct aux_trace_start {
    bool unsynced; /* There is trace, and it is known to have no sync point. */
    uint64_t time; /* From which it decodes, or 0 if that is not known. */
};

void aux_survey_deinit(struct aux_survey *survey);
AUX_MUST_USE struct aux_error *aux_survey_span(struct aux_survey *survey, struct aux_unit *unit,
                                               const struct aux_ring_span *span,
                                               struct aux_trace_start *start);
