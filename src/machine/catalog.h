/* Every binary that a trace maps, and every part of one, each held once for all processes. */
#pragma once

#include "base/arena.h"
#include "base/table.h"
#include "machine/binary.h"
#include "machine/patch.h"
#include "machine/quota.h"

/* A range of a binary that some process maps. Processes that map the same one share its code. */
struct aux_region {
    struct aux_binary *binary;
    uint64_t file_offset, size;
    const char *name; /* What perf prints as its dso. The binary's, unless it is given. */
    struct aux_code_version version;
    size_t index; /* Regions are numbered from 0, for side tables. */
};

/* All zeros, and then `search`, is an empty catalog. */
struct aux_catalog {
    struct aux_search_path search;
    AUX_VEC(struct aux_binary *) binaries; /* In the order in which they were first mapped. */
    size_t region_count;
    struct aux_table binary_table, region_table;
    struct aux_arena arena;
    struct aux_quotas quotas; /* Of its machine. */
    struct aux_shortage shortage;
};

void aux_catalog_deinit(struct aux_catalog *catalog);

/* Each finds its object, or adds it. NULL when memory runs out. */
struct aux_binary *aux_catalog_binary(struct aux_catalog *catalog,
                                      const struct aux_wanted_file *wanted);
const struct aux_region *aux_catalog_region(struct aux_catalog *catalog, struct aux_region wanted);
