/* A sample's call chain, one frame to a line. */
#pragma once

#include "data/sample.h"
#include "machine/machine.h"

/* `most` frames, or all if that is 0. */
void aux_text_call_chain(struct aux_text *text, uint64_t fields, const struct aux_view *view,
                         const struct aux_sample *sample, size_t most);
