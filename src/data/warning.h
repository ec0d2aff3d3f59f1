/* Damage that the reader goes past. */
#pragma once

#include "data/recording.h"

/* Adds to the recording's warnings. Past a limit, one last warning says that there are more. */
AUX_MUST_USE AUX_PRINTF(2, 3) struct aux_error *aux_recording_warn(struct aux_recording *recording,
                                                                   const char *format, ...);

/* An error with the cause of some damage, such as "it is too short", for a caller to place. */
AUX_MUST_USE static inline struct aux_error *aux_damage(const char *cause)
{
    return aux_error_create(AUX_ERROR_INPUT, "%s", cause);
}

/*
 * Turns damage into a warning that the part at `offset`, such as the "COMM" "record", is left out.
 * Returns any other error as it is.
 */
AUX_MUST_USE struct aux_error *aux_recording_tolerate(struct aux_recording *recording,
                                                      struct aux_error *error, const char *name,
                                                      const char *kind, uint64_t offset);
