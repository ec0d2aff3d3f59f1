/* The AUX index: places where a record is known to start, whatever damage lies before them. */
#pragma once

#include "data/recording.h"

typedef AUX_VEC(uint64_t) aux_offsets;

/* Lists the offsets in the index at which there is indeed an AUXTRACE record, lowest first. */
AUX_MUST_USE struct aux_error *aux_buffer_index_read(const struct aux_recording *recording,
                                                     aux_offsets *offsets);
