/* The `data_src` column: a union perf_mem_data_src as a number, and in perf's words. */
#pragma once

#include "base/text.h"

void aux_text_data_source(struct aux_text *text, uint64_t source);
