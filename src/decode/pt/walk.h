/* The plain walk: one packet at a time, each bound to the instruction that it is about. */
#pragma once

#include "decode/pt/walker.h"

void aux_pt_begin(void *self, const struct aux_decoder *decoder, const struct aux_segment *segment,
                  struct aux_flow *flow);
bool aux_pt_walk(void *self);
