/* Follows the code from the target of each record to the source of the next. */
#pragma once

#include "queue/format.h"

/* All that it knows follows from the last record, so any record can start a segment. */
struct aux_bts_walker {
    struct aux_segment segment;
    const uint8_t *at;
    struct aux_flow *flow; /* Its `ip` is 0 while tracing is off. */
    bool hides_kernel, hides_user;
    bool lacks_code;                   /* At `ip`, and that has been reported. */
    const struct aux_mapping *mapping; /* That the flow's instruction set is right for, or NULL. */
};

void aux_bts_begin(void *self, const struct aux_decoder *decoder, const struct aux_segment *segment,
                   struct aux_flow *flow);
bool aux_bts_walk(void *self);
