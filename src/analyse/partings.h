/* Walks the paths of two calls side by side, and prices each branch at which they part. */
#pragma once

#include "analyse/path.h"

/* What the slow call spent beyond the median. */
struct aux_path_extras {
    int64_t parted;     /* Where the paths differ. */
    int64_t uncompared; /* After one of them stopped short. */
};

/* Fills in the partings and the stall of `explanation`. False when memory runs out. */
AUX_MUST_USE bool aux_compare_paths(const struct aux_path paths[AUX_SIDES],
                                    const struct aux_sites *sites, struct aux_scopes *scopes,
                                    struct aux_explanation *explanation,
                                    struct aux_path_extras *extras);
