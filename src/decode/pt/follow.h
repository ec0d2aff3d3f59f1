/* The fast path of a flow with events. It goes from block to block, or leaves the run to skim.h. */
#pragma once

#include "decode/pt/walker.h"

/* Takes a run from aux_pt_scan_timed(). If it cannot, it changes nothing and gives false. */
bool aux_pt_follow_run(struct aux_pt_walker *walker, const struct aux_pt_run *run);
