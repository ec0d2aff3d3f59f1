/*
 * The fast path. It scans a run of packets into tokens (scan.h), and follows those through the code
 * graph, in one loop for a flow that only counts (count.h) and in another for one with events
 * (follow.h). It knows only the common cases: on meeting any other it changes nothing, and the
 * plain walk, its twin, takes that run.
 */
#pragma once

#include "decode/pt/walker.h"

/* Takes as many runs as it can from the walker's reader, perhaps none. */
void aux_pt_walk_fast(struct aux_pt_walker *walker);
