/* Bytes that are not perf.data: what they seem to be instead. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

#include <stdbool.h>

/* Says that `file` is not perf.data and, where we can tell, what it is and what to do. */
AUX_MUST_USE struct aux_error *aux_foreign_file_error(const char *name, struct aux_bytes file);

/* Whether all of it is ASCII text, and too long to be the start of a record's type. */
bool aux_is_text(struct aux_bytes bytes);
