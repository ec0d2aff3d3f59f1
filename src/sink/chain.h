/* A walk through tables that are not trusted. It gathers a buffer's regions, and always ends. */
#pragma once

#include "base/table.h"
#include "sink/memory.h"

enum {
    AUX_CHAIN_MAX_REGIONS = 1 << 20 /* 4 GiB in single pages. */
};

struct aux_chain_region {
    uint64_t address, size;
};

/* Set the first three members, and zero the rest. */
struct aux_chain {
    const struct aux_memory *memory;
    const char *title; /* Of the kind of table, for messages. */
    size_t entry_size;

    uint64_t table, index, entry; /* The current entry: where it is, and what it holds. */
    struct aux_table tables_seen;
    AUX_VEC(struct aux_chain_region) regions;
    uint64_t size; /* Of all the regions. */
};

void aux_chain_deinit(struct aux_chain *chain);

/* An error that names the current entry. */
AUX_MUST_USE AUX_PRINTF(2, 3) __attribute__((returns_nonnull)) struct aux_error *aux_chain_refuse(
    const struct aux_chain *chain, const char *format, ...);

/* Goes to entry 0 of the first table, or of the one that the current entry links to. */
AUX_MUST_USE struct aux_error *aux_chain_enter(struct aux_chain *chain, uint64_t table);
/* Loads the current entry, which must have none of the `reserved` bits. */
AUX_MUST_USE struct aux_error *aux_chain_load(struct aux_chain *chain, uint64_t reserved);
/* Takes the region that the current entry gives, and goes to the next entry. */
AUX_MUST_USE struct aux_error *aux_chain_add(struct aux_chain *chain, uint64_t address,
                                             uint64_t size);
/* Takes a buffer that has no tables. */
AUX_MUST_USE struct aux_error *aux_chain_add_whole(struct aux_chain *chain, uint64_t address,
                                                   uint64_t size);

/* Appends the buffer, oldest first, given the offset at which the next byte would be written. */
AUX_MUST_USE struct aux_error *aux_chain_unroll(const struct aux_chain *chain, uint64_t offset,
                                                bool wrapped, struct aux_ranges *ranges);
