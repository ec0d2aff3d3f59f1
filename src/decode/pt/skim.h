/* The fast walk for a flow that needs no event of a jump, unless it is indirect or leaves a scope.
 */
#pragma once

#include "decode/pt/moments.h"
#include "decode/pt/walker.h"

/* As aux_pt_follow_run(), which has read the run's moments and made room for its events. */
bool aux_pt_skim_run(struct aux_pt_walker *walker, const struct aux_pt_run *run,
                     const struct aux_pt_moments *moments);
