/*
 * Where paths that part at a branch are bound to meet: at its immediate post-dominator, in the
 * graph of the ways that the paths took within each frame.
 */
#pragma once

#include "analyse/path.h"

/*
 * For each of `site_count` sites, the branch in its frame that always comes after it, or else
 * AUX_NO_SITE. The caller frees it. NULL when memory runs out.
 */
uint32_t *aux_find_junctions(const struct aux_path paths[AUX_SIDES], size_t site_count);
