/* A region at an address, for some of the epochs of a space. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* For a trace with no clock: of all that ever held an address, take the last. */
#define AUX_ANY_EPOCH UINT32_MAX

struct aux_mapping {
    uint64_t start, end;
    const struct aux_region *region;
    uint32_t born, died; /* It lives in the epochs from `born` up to, but not in, `died`. */
    uint64_t reach;      /* In an atlas: the highest `end` of this one and those before it. */
};

struct aux_mappings {
    struct aux_mapping *items;
    size_t count, capacity;
};
