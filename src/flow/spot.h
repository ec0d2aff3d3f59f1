/* Where a walk over nodes stands, and how it finds an address. */
#pragma once

#include "flow/flow.h"

/* A node, and the address at which its region is mapped. `node` is NULL for code that we lack. */
struct aux_spot {
    struct aux_node *node;
    uint64_t base;
};

AUX_COLD struct aux_spot aux_find_spot_slowly(struct aux_flow *flow, uint64_t ip);

/* `key` is aux_place_key() of the flow's view and instruction set. */
static AUX_ALWAYS_INLINE struct aux_spot aux_find_spot(struct aux_flow *flow, uint32_t key,
                                                       uint64_t ip)
{
    const struct aux_place *place = aux_finder_slot(flow->finder, ip);
    if (AUX_LIKELY(place->ip == ip && place->key == key && place->node))
        return (struct aux_spot){place->node, ip - place->offset};
    return aux_find_spot_slowly(flow, ip);
}

/* For a link that has not been followed before, or that leaves the region. */
AUX_COLD struct aux_spot aux_follow_link_slowly(struct aux_flow *flow, struct aux_spot from,
                                                enum aux_link link);

static inline uint64_t aux_spot_ip(struct aux_spot spot)
{
    return spot.base + aux_node_blocks(spot.node)->first->offset;
}
