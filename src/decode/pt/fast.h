/*
 * The fast path. It scans a run of packets into tokens (scan.h), and follows those through the code
 * graph, in one loop for a flow that only counts (count.h) and in another for one with events
 * (follow.h). It knows only the common cases: on meeting any other it changes nothing, and the
 * plain walk, its twin, takes that run.
 */
#pragma once

#include "decode/pt/walker.h"

/* Whether the walker's state lets it take a run. */
bool aux_pt_is_ready(const struct aux_pt_walker *walker);

/* Takes as many runs as it can, perhaps none. A flow that only counts `waits` for that instead. */
void aux_pt_walk_fast(struct aux_pt_walker *walker);
