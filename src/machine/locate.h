/* The search for the file that a recording names. */
#pragma once

#include "machine/binary.h"

struct aux_wanted_file {
    const char *path;
    struct aux_build_id build_id;
    bool kernel;
    struct aux_search_path search;
};

/* A file that is not there is a result. False only when memory runs out. */
AUX_MUST_USE bool aux_locate(const struct aux_wanted_file *wanted, struct aux_binary_file *file);
/* Releases a result of aux_locate(), or all zeros. */
void aux_located_deinit(struct aux_binary_file *file);

bool aux_path_is_anonymous(const char *path);
/* The length of a recorded path without the mark that the kernel adds once the file is deleted. */
int aux_live_path_length(const char *path);
