/*
 * The executable mappings of one process, over its whole life.
 *
 * Its history is cut into epochs. A new one starts only when code goes away: at an exec, or when a
 * mapping is replaced. A mapping that is merely added counts from the start of its epoch, because
 * nothing else ran at its address. So a coarse trace clock cannot miss a dlopen(), and what a
 * decoder has cached stays good for as long as possible.
 */
#pragma once

#include "machine/catalog.h"

/* For a trace with no clock: of all that ever held an address, take the last. */
#define AUX_ANY_EPOCH UINT32_MAX

struct aux_mapping {
    uint64_t start, end;
    const struct aux_region *region;
    uint32_t born, died; /* It lives in the epochs from `born` up to, but not in, `died`. */
    uint64_t reach;      /* The highest `end` of this mapping and those sorted before it. */
};

struct aux_epoch {
    uint64_t time;
};

/* All zeros is an empty space. */
struct aux_space {
    AUX_VEC(struct aux_mapping) live;    /* While it is built: the present, by address. */
    AUX_VEC(struct aux_mapping) history; /* The dead. Once it is frozen: all, by address. */
    AUX_VEC(struct aux_epoch) epochs;    /* When each epoch after the first began. */
    uint32_t first_view;                 /* Its machine numbers the epochs of all spaces. */
};

void aux_space_deinit(struct aux_space *space);

/* Building, in time order. Each is false when memory runs out. */

/* Removes what lies from `start` up to `end`. */
AUX_MUST_USE bool aux_space_unmap(struct aux_space *space, struct aux_catalog *catalog,
                                  uint64_t time, uint64_t start, uint64_t end);
/* Puts `region` at `start`, in place of what was there. */
AUX_MUST_USE bool aux_space_map(struct aux_space *space, struct aux_catalog *catalog, uint64_t time,
                                uint64_t start, const struct aux_region *region);
/* Gives the empty `child` what `parent` holds at present. */
AUX_MUST_USE bool aux_space_inherit(struct aux_space *child, const struct aux_space *parent);
AUX_MUST_USE bool aux_space_freeze(struct aux_space *space);

/*
 * In a frozen space: the mapping that holds `address` in `epoch`, or else the next one to hold it,
 * since a trace's clock lags the records' by up to a timing packet.
 */
const struct aux_mapping *aux_space_find(const struct aux_space *space, uint32_t epoch,
                                         uint64_t address);
