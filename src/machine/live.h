/*
 * Mappings that do not overlap, by address. They are kept in short runs, so that a JIT can add a
 * million functions in any order.
 */
#pragma once

#include "base/vec.h"
#include "machine/mapping.h"

struct aux_live_run {
    uint64_t end;                 /* Of its last mapping. */
    struct aux_mappings mappings; /* Never empty. */
};

/* All zeros is an empty one. */
struct aux_live {
    AUX_VEC(struct aux_live_run) runs;
};

void aux_live_deinit(struct aux_live *live);

/* The first that ends after `address`, or NULL. The pointer lasts until the next change. */
const struct aux_mapping *aux_live_next(const struct aux_live *live, uint64_t address);

/* Each is false when memory runs out. */

/* Its addresses must be free. */
AUX_MUST_USE bool aux_live_insert(struct aux_live *live, struct aux_mapping mapping);
/* Moves those that have any address from `start` up to `end` to the end of `removed`, in order. */
AUX_MUST_USE bool aux_live_remove(struct aux_live *live, uint64_t start, uint64_t end,
                                  struct aux_mappings *removed);
