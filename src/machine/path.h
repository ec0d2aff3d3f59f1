/* What a recorded path says by its form, and whether it is safe to follow. */
#pragma once

#include <stdbool.h>

bool aux_path_is_vdso(const char *path);
bool aux_path_is_anonymous(const char *path);
/* Whether `perf inject --jit` wrote it. */
bool aux_path_is_jitted(const char *path);
/* The length of a recorded path without the mark that the kernel adds once the file is deleted. */
int aux_live_path_length(const char *path);

/* Whether its ".." would lead out of a folder that stands for "/". No kernel records such a path.
 */
bool aux_path_climbs(const char *path);
/* Whether it names a regular file with a size, so that reading it ends. Few in /proc have one. */
bool aux_is_stored_file(const char *path);
