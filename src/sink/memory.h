/* An image of physical memory, which may have holes, and lists of ranges in it. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "base/vec.h"

struct aux_extent {
    uint64_t address;
    struct aux_bytes bytes;
};

/* All zeros is an empty image. Add its extents, seal it, then read. */
struct aux_memory {
    AUX_VEC(struct aux_extent) extents;
    uint64_t size; /* Once sealed: of all the extents, but no more than the bytes that they span. */
};

/* A stream in pieces, oldest first, none of them empty. All zeros is an empty one. */
struct aux_ranges {
    struct aux_bytes *items;
    size_t count, capacity;
};

void aux_memory_deinit(struct aux_memory *memory);
/* False when memory runs out. */
AUX_MUST_USE bool aux_memory_add(struct aux_memory *memory, uint64_t address,
                                 struct aux_bytes bytes);
/* Where extents overlap, the one that starts lower is kept. */
void aux_memory_seal(struct aux_memory *memory);

bool aux_memory_holds(const struct aux_memory *memory, uint64_t address, uint64_t size);
/* Loads a little-endian number of at most 8 bytes. False if the image lacks any of them. */
AUX_MUST_USE bool aux_memory_load(const struct aux_memory *memory, uint64_t address, size_t size,
                                  uint64_t *value);
/* Appends bytes that the image holds. False when memory runs out. */
AUX_MUST_USE bool aux_memory_append(const struct aux_memory *memory, uint64_t address,
                                    uint64_t size, struct aux_ranges *ranges);
