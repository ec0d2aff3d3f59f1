#include "flow/edge_map.h"

enum {
    CHUNK = 512
};

/* All zeros until it is known. */
struct aux_edge_ends {
    uint64_t start;
    uint64_t branch; /* Spread. */
};

void aux_edge_map_deinit(struct aux_edge_map *map)
{
    free(map->bases.items);
    free(map->ends.items);
}

void aux_edge_map_forget(struct aux_edge_map *map)
{
    map->bases.count = map->ends.count = 0;
}

static const struct aux_base *find_base(const struct aux_edge_map *map, const struct aux_code *code)
{
    AUX_EACH (base, &map->bases)
        if (base->code == code)
            return base;
    return NULL;
}

bool aux_edge_map_admit(struct aux_edge_map *map, struct aux_base base)
{
    const struct aux_base *known = find_base(map, base.code);
    return known ? known->address == base.address : AUX_PUSH(&map->bases, base);
}

static AUX_COLD const struct aux_edge_ends *find_ends(struct aux_edge_map *map,
                                                      const struct aux_node *node)
{
    struct aux_node_blocks *blocks = (struct aux_node_blocks *)aux_node_blocks(node);
    if (!blocks->number)
        atomic_store_explicit(&blocks->number, ++map->nodes, memory_order_relaxed);
    while (map->ends.count <= blocks->number)
        if (!AUX_PUSH(&map->ends, (struct aux_edge_ends){0}))
            return NULL;
    const struct aux_block *last = blocks->last;
    const struct aux_base *known = find_base(map, last->code);
    if (!known)
        return NULL;
    const uint64_t base = known->address;
    struct aux_edge_ends *ends = &map->ends.items[blocks->number];
    *ends = (struct aux_edge_ends){base + blocks->first->offset,
                                   aux_edge_spread(base + last->offset + aux_block_last(last))};
    return ends;
}

/* NULL when memory runs out. */
static AUX_ALWAYS_INLINE const struct aux_edge_ends *ends_of(struct aux_edge_map *map,
                                                             const struct aux_node *node)
{
    const uint32_t number =
        atomic_load_explicit(&aux_node_blocks(node)->number, memory_order_relaxed);
    return AUX_LIKELY(number < map->ends.count && map->ends.items[number].start)
               ? &map->ends.items[number]
               : find_ends(map, node);
}

/*
 * Backwards, so that each step has its target at hand. Counting has a loop of its own, with no
 * branch: a store whose address is still on its way would hold up the loads after it.
 */
bool aux_edge_map_add_path(struct aux_edge_map *map, const aux_step *steps, size_t count,
                           uint64_t end)
{
    uint8_t *const bytes = map->bytes;
    const size_t mask = map->mask;
    for (uint64_t to = end; count;) {
        uint32_t edges[CHUNK];
        size_t found = 0;
        for (const size_t stop = count - AUX_MIN(count, CHUNK); count > stop; count--) {
            const struct aux_node *node = aux_step_node(steps[count - 1]);
            const struct aux_edge_ends *ends = ends_of(map, node);
            if (AUX_UNLIKELY(!ends))
                return false;
            edges[found] = (uint32_t)aux_edge_byte(ends->branch, to, mask);
            if (AUX_LIKELY(to) && AUX_LIKELY(aux_makes_edge(node->exit)))
                found++;
            to = ends->start;
        }
        for (size_t i = 0; i < found; i++)
            bytes[edges[i]] = (uint8_t)(bytes[edges[i]] + (bytes[edges[i]] < UINT8_MAX));
    }
    return true;
}
