/* Bytes that are not perf.data: what they seem to be instead. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

#include <stdbool.h>

enum {
    /* PT writes a PSB every few kilobytes by default, so the start of a file is enough. */
    AUX_FOREIGN_SEARCH_SIZE = 4 << 20,
};

/* Says that `file` is not perf.data and, where we can tell, what it is and what to do. */
AUX_MUST_USE struct aux_error *aux_foreign_file_error(const char *name, struct aux_bytes file);

/* Whether all of it is ASCII text, and too long to be the start of a record's type. */
bool aux_is_text(struct aux_bytes bytes);
