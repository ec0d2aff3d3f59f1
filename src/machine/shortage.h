/*
 * Files, symbols and lines are read when they are first asked for, by calls that can only say that
 * there are none. If memory was lacking they also set a flag, which aux_machine_check() reads.
 */
#pragma once

#include "base/error.h"

#include <errno.h>
#include <stdbool.h>

struct aux_shortage {
    _Atomic bool happened;
};

/* In each, `shortage` may be NULL. */

/* Takes note unless `allocated`, and returns that. */
static inline bool aux_allocated(struct aux_shortage *shortage, bool allocated)
{
    if (!allocated && shortage)
        shortage->happened = true;
    return allocated;
}

/* Returns `succeeded`. If it is false, errno must be what the call left, from 0. */
static inline bool aux_succeeded(struct aux_shortage *shortage, bool succeeded)
{
    aux_allocated(shortage, succeeded || errno != ENOMEM);
    return succeeded;
}

/* For a call that can fail for other reasons too. libelf and libdw tell those apart only by errno.
 */
#define AUX_SUCCEEDS(shortage, call) aux_succeeded(shortage, (errno = 0, (call)))

/* Destroys an error that means no more than that there is no file, unless it is of memory. */
static inline void aux_dismiss(struct aux_shortage *shortage, struct aux_error *error)
{
    aux_allocated(shortage, !error || (error->code != AUX_ERROR_MEMORY && error->errnum != ENOMEM));
    aux_error_destroy(error);
}
