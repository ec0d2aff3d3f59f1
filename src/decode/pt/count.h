/*
 * The fast path of a flow that only counts. It goes from node to node, and ignores the clock.
 *
 * Each step has to wait for the node that the last one loaded, and nobody can guess where a return
 * or a TIP comes. So a step takes all kinds of token with one addition (node.h), and the loop takes
 * a step in each of several lanes (lane.h) in turn: the processor overlaps them, and their cache
 * misses.
 */
#pragma once

#include "decode/pt/walker.h"

/* The format's `count_abreast`. */
bool aux_pt_count_abreast(struct aux_finder *finder, aux_walker_source *source, void *self);
