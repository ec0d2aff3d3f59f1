/* Structures that start with their size, to and from a caller of any release. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Refuses a size that was never set. `theirs` may be NULL. `name` is for messages. */
AUX_MUST_USE struct aux_error *aux_sized_check(const void *theirs, const char *name);
/* Fills `ours` from `theirs`, or with zeros if that is NULL. */
AUX_MUST_USE struct aux_error *aux_sized_read(void *ours, size_t size, const void *theirs,
                                              const char *name);
/* Fills `theirs`, if it is not NULL, and leaves its size as it is. False if that was never set. */
bool aux_sized_write(void *theirs, const void *ours, size_t size);

/* Refuses the flags of a later release. */
AUX_MUST_USE struct aux_error *aux_check_flags(uint64_t flags, uint64_t known, const char *name);
