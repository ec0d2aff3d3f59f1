/* A fuzzer's map: a byte for each edge, by a hash of its two addresses, that counts up to 255. */
#pragma once

#include "base/vec.h"
#include "flow/node.h"

/* Where a region's code is mapped. */
struct aux_base {
    const struct aux_code *code;
    uint64_t address;
};

/* Apart from its bytes, all zeros is an empty one. It numbers nodes, as a tally would. */
struct aux_edge_map {
    uint8_t *bytes;
    size_t mask; /* One less than their number, which is a power of two. */

    AUX_VEC(struct aux_base) bases;
    AUX_VEC(struct aux_edge_ends) ends; /* Of each node, by its number. */
    uint32_t nodes;                     /* How many have been given one. */
};

void aux_edge_map_deinit(struct aux_edge_map *map);
/* Forgets where code is mapped. */
void aux_edge_map_forget(struct aux_edge_map *map);

/* Whether a branch of this kind makes edges. */
static inline bool aux_makes_edge(enum aux_exit exit)
{
    return aux_needs_trace(exit) && exit != AUX_EXIT_FAR;
}

/* Half of the hash, which a node can keep. */
static inline uint64_t aux_edge_spread(uint64_t address)
{
    return address * UINT64_C(0x9e3779b97f4a7c15);
}

static inline size_t aux_edge_byte(uint64_t spread_from, uint64_t to, size_t mask)
{
    return (size_t)(aux_edge_spread(spread_from ^ to) >> 32) & mask;
}

/* Adds nothing if `to` is 0, which is not known. */
static inline void aux_edge_map_add(const struct aux_edge_map *map, uint64_t from, uint64_t to)
{
    uint8_t *counter = &map->bytes[aux_edge_byte(aux_edge_spread(from), to, map->mask)];
    *counter = (uint8_t)(*counter + (to && *counter < UINT8_MAX));
}

/* Takes note of a base. False if it knows that code at another, or if memory runs out. */
AUX_MUST_USE bool aux_edge_map_admit(struct aux_edge_map *map, struct aux_base base);
/*
 * Adds the edges of `count` steps, the last of which led to `end`. Their bases have been admitted.
 * False when memory runs out.
 */
AUX_MUST_USE bool aux_edge_map_add_path(struct aux_edge_map *map, const aux_step *steps,
                                        size_t count, uint64_t end);
