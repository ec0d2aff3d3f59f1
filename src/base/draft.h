/* An output file that appears whole or not at all. Only its owner may read it. */
#pragma once

#include "base/text.h"

#include <limits.h>

struct aux_draft {
    const char *path;
    char temporary_path[PATH_MAX];
    int fd;
};

/* `path` must be a regular file, or not exist yet. */
AUX_MUST_USE struct aux_error *aux_draft_open(struct aux_draft *draft, const char *path);
struct aux_writer aux_draft_writer(struct aux_draft *draft);
/* Puts the file in place or, given an error, removes it. Returns that error, or its own. */
AUX_MUST_USE struct aux_error *aux_draft_close(struct aux_draft *draft, struct aux_error *error);
