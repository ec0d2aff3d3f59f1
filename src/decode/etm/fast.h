/*
 * The fast paths, for A64 code and a unit that does not speculate. Each stops at whatever is not an
 * atom or the address of a branch, and leaves that to the plain walk, which is their twin.
 */
#pragma once

#include "decode/etm/walker.h"

/* Walks as far as it can, which may be nowhere. */
void aux_etm_walk_fast(struct aux_etm_walker *walker);

/*
 * Each walks the stretches that start before `stop`, and returns the atoms that it has read and
 * could not walk. The first only counts, and goes by nodes.
 */
struct aux_etm_atoms aux_etm_count(struct aux_etm_walker *walker, const uint8_t *stop);
struct aux_etm_atoms aux_etm_follow(struct aux_etm_walker *walker, const uint8_t *stop);
