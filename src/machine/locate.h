/* The search for the file that a recording names. */
#pragma once

#include "machine/binary.h"
#include "machine/path.h"

/*
 * A file that is not there is a result. `other_paths`, a list that ends with NULL, may itself be
 * NULL. False only when memory runs out.
 */
AUX_MUST_USE bool aux_locate(const struct aux_wanted_file *wanted, const char *const *other_paths,
                             struct aux_binary_file *file);
/* Empty if there is none. */
struct aux_binary_file aux_locate_perf_map(const struct aux_wanted_file *wanted);
/* Releases a result of aux_locate(), or all zeros. */
void aux_located_deinit(struct aux_binary_file *file);

/* This process's vdso. Empty if there is none. */
struct aux_bytes aux_own_vdso(void);
