/* The trace formats that we decode. */
#pragma once

#include "queue/format.h"

/* Each gives NULL for a format that we lack. */
const struct aux_format *aux_format_by_type(uint32_t type);
const struct aux_format *aux_format_by_name(const char *name);

/* The name for people of any type in AUXTRACE_INFO, also one that we do not decode. */
const char *aux_format_title(uint32_t type);
