/*
 * The executable mappings of one process or one kernel, over its whole life.
 *
 * Its history is cut into epochs. A new one starts only when code goes away: at an exec, or when a
 * mapping is replaced or patched. A mapping that is merely added counts from the start of its
 * epoch, because nothing else ran at its address. So a coarse trace clock cannot miss a dlopen(),
 * and what a decoder has cached stays good for as long as possible.
 */
#pragma once

#include "machine/atlas.h"
#include "machine/catalog.h"
#include "machine/live.h"

enum aux_layer_name {
    AUX_MAPPED,    /* What mmap() put there. */
    AUX_GENERATED, /* Functions that a JIT or the kernel wrote into that memory. */
    AUX_LAYER_COUNT,
};

struct aux_layer {
    struct aux_live live; /* The present. */
    struct aux_mappings dead;
    struct aux_atlas atlas; /* Both, as of the last freeze. */
    uint32_t versions;      /* What that took of AUX_QUOTA_VERSIONS. */
    bool stale;
};

struct aux_epoch {
    uint64_t time;
};

/* All zeros is an empty space. */
struct aux_space {
    struct aux_layer layers[AUX_LAYER_COUNT];
    AUX_VEC(struct aux_epoch) epochs; /* When each epoch after the first began. */
    uint32_t exec_epoch;              /* The one in which its last exec left it. */
    struct aux_patches patches;

    /* Its machine's bookkeeping. */
    const struct aux_space *shared; /* What it sees besides: its kernel. */
    uint32_t first_view, view_count, view_capacity, timeless_view;
    bool changed, has_jitdump;
    const char *guest_name; /* The comm of a guest that runs its code. */
};

void aux_space_deinit(struct aux_space *space);

/* Building, in time order. Each is false when memory or a quota of the catalog runs out. */

/* Removes what a layer holds from `start` up to `end`. */
AUX_MUST_USE bool aux_space_unmap(struct aux_space *space, enum aux_layer_name name,
                                  struct aux_catalog *catalog, uint64_t time, uint64_t start,
                                  uint64_t end);
/* Puts `region` at `start`, in place of what the layer held there. */
AUX_MUST_USE bool aux_space_map(struct aux_space *space, enum aux_layer_name name,
                                struct aux_catalog *catalog, uint64_t time, uint64_t start,
                                const struct aux_region *region);
/* The same, in a space with no history: what it covers is forgotten, and so is no rival. */
AUX_MUST_USE bool aux_space_cover(struct aux_space *space, struct aux_catalog *catalog,
                                  uint64_t start, const struct aux_region *region);
/* Removes everything. */
AUX_MUST_USE bool aux_space_exec(struct aux_space *space, struct aux_catalog *catalog,
                                 uint64_t time);
/* Changes the bytes at `address`, whatever is mapped there. */
AUX_MUST_USE bool aux_space_poke(struct aux_space *space, uint64_t time, uint64_t address,
                                 struct aux_bytes before, struct aux_bytes after);
/* Gives the empty `child` what `parent` holds at present. */
AUX_MUST_USE bool aux_space_inherit(struct aux_space *child, const struct aux_space *parent,
                                    struct aux_catalog *catalog);
/* Indexes what has changed. Building may go on afterwards. */
AUX_MUST_USE bool aux_space_freeze(struct aux_space *space, struct aux_catalog *catalog);

/*
 * The mapping that holds `address` in `epoch`, or else the next one to hold it, since a trace's
 * clock lags the records' by up to a timing packet. The pointer lasts until the next freeze.
 */
const struct aux_mapping *aux_space_find(const struct aux_space *space, uint32_t epoch,
                                         uint64_t address);
/* Whether two files held `address` in turn, on the same side of the last exec. */
bool aux_space_is_contested(const struct aux_space *space, uint64_t address);
