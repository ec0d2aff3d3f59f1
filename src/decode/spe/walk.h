/* From the records of a segment to notes of operations, and gaps. */
#pragma once

#include "decode/spe/config.h"

struct aux_spe_walker {
    const struct aux_decoder *decoder;
    struct aux_segment segment;
    struct aux_spe_reader reader;
    struct aux_flow *flow;
    enum aux_spe_encoding encoding;
};

uint64_t aux_spe_start_ticks(const struct aux_decoder *decoder, const struct aux_segment *segment);
void aux_spe_begin(void *self, const struct aux_decoder *decoder, const struct aux_segment *segment,
                   struct aux_flow *flow);
bool aux_spe_walk(void *self);
