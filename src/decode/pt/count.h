/*
 * The second half of the fast path, for a flow that only counts. It follows the tokens of a run
 * through the nodes of the code graph. It knows only the common cases: on meeting any other it
 * changes nothing, and the plain walk, its twin, takes that run.
 */
#pragma once

#include "decode/pt/walker.h"

/* Takes as many runs as it can from the walker's reader, perhaps none. */
void aux_pt_count(struct aux_pt_walker *walker);
