/* The `synth` column: the raw data of perf's synthetic events, in its words. */
#pragma once

#include "data/sample.h"

void aux_text_synth(struct aux_text *text, const struct aux_sample *sample);
