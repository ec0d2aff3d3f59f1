/* The fast path of a flow that only counts. It goes from node to node, and ignores the clock. */
#pragma once

#include "decode/pt/walker.h"

/* Takes the run, or a part of it. If it cannot, it changes nothing and gives false. */
bool aux_pt_count_run(struct aux_pt_walker *walker, const struct aux_pt_run *run);
