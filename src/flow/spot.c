#include "flow/spot.h"

struct aux_spot aux_find_spot_slowly(struct aux_flow *flow, uint64_t ip)
{
    struct aux_place *place = aux_finder_find(flow->finder, &flow->context.view, flow->isa, ip);
    if (!place)
        return (struct aux_spot){0};
    place->node = aux_block_node(place->block, &flow->finder->builder);
    flow->finder->out_of_memory |= !place->node;
    return (struct aux_spot){place->node, ip - place->offset};
}

struct aux_spot aux_follow_link_slowly(struct aux_flow *flow, struct aux_spot from,
                                       enum aux_link link)
{
    struct aux_node *next = aux_node_link(from.node, link, &flow->finder->builder);
    if (next)
        return (struct aux_spot){next, from.base};
    const uint64_t ip = from.base + aux_node_link_offset(from.node, link);
    return aux_find_spot_slowly(flow, aux_wrap_target(flow->isa, from.base, ip));
}
