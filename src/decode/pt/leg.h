/*
 * The code graph as a walk with few events sees it. A leg runs from a block to the next that needs
 * the trace or may give an event, with the jumps between them folded in. It lies in one scope. Legs
 * take the place of nodes, so their graph must have `has_one_use`. They are shared as blocks are.
 */
#pragma once

#include "flow/flow.h"

/* What the last instruction of a leg does. */
enum {
    AUX_LEG_CALLS = 1 << 0,
    AUX_LEG_PUSHES = 1 << 1,
    AUX_LEG_SHOWS = 1 << 2, /* It gives an event, wherever it leads. */
    AUX_LEG_MARKS_PTWRITE = 1 << 3,
};

/* Half a cache line. */
struct aux_leg {
    /* After its last block, and at its target. A conditional branch has none to another scope. */
    _Atomic(struct aux_leg *) next[2];
    struct aux_block *last;
    uint32_t offset; /* Of its first block. */
    uint8_t instructions;
    uint8_t taken_branches; /* Without a conditional at the end. */
    uint8_t exit;           /* Of its last block. */
    uint8_t traits;         /* AUX_LEG_* */
};

/* A leg, and the address of its code's first byte. The leg is NULL if we lack the code. */
struct aux_leg_spot {
    struct aux_leg *leg;
    uint64_t base;
};

/* Without a leg, `base` is the whole address. */
static inline uint64_t aux_leg_spot_ip(struct aux_leg_spot spot)
{
    return spot.base + (AUX_LIKELY(spot.leg) ? spot.leg->offset : 0);
}

struct aux_leg_spot aux_leg_find_slowly(struct aux_flow *flow, uint64_t ip);
/* Sets the link too, if it can. */
struct aux_leg_spot aux_leg_follow_slowly(struct aux_flow *flow, struct aux_leg_spot from,
                                          bool taken);

/* `key` is the flow's aux_place_key(). */
static AUX_ALWAYS_INLINE struct aux_leg_spot aux_leg_find(struct aux_flow *flow, uint32_t key,
                                                          uint64_t ip)
{
    const struct aux_place *place = aux_finder_slot(flow->finder, ip);
    return AUX_LIKELY(place->ip == ip && place->key == key && place->leg)
               ? (struct aux_leg_spot){place->leg, ip - place->offset}
               : aux_leg_find_slowly(flow, ip);
}

static AUX_ALWAYS_INLINE struct aux_leg_spot aux_leg_follow(struct aux_flow *flow,
                                                            struct aux_leg_spot from, bool taken)
{
    struct aux_leg *next = atomic_load_explicit(&from.leg->next[taken], memory_order_acquire);
    return AUX_LIKELY(next) ? (struct aux_leg_spot){next, from.base}
                            : aux_leg_follow_slowly(flow, from, taken);
}
