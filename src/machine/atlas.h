/* All the mappings of a history, to be found by address and epoch. */
#pragma once

#include "base/vec.h"
#include "machine/mapping.h"

/* All zeros is an empty one. No two of its mappings hold one address in the same epoch. */
struct aux_atlas {
    struct aux_mappings mappings; /* By start, once it is indexed. */
    struct aux_atlas_tree *tree;  /* NULL unless many mappings share addresses. */
};

void aux_atlas_deinit(struct aux_atlas *atlas);

/* Call it after changing `mappings`. False when memory runs out. */
AUX_MUST_USE bool aux_atlas_index(struct aux_atlas *atlas);

/* The one that holds `address` in `epoch`, or else the next to hold it. NULL if there is none. */
const struct aux_mapping *aux_atlas_find(const struct aux_atlas *atlas, uint32_t epoch,
                                         uint64_t address);
