/*
 * How often each block and each branch ran, for a consumer that needs `edges`. Each worker has a
 * tally of its own, whose size goes by the code that ran, however long it ran.
 *
 * The flow's own steps add passes. A walk over nodes counts each as it goes, since nothing waits
 * for that and so it hides in the walk's stalls, and leaves a trail of leaps to be added together.
 * One that may yet fail keeps its path instead, and adds that once it is sure.
 */
#pragma once

#include "flow/node.h"
#include "machine/machine.h"

/* What the tallies of one session share. */
struct aux_tally_terms {
    bool (*selects)(const void *self, const struct aux_context *context);
    const void *self;
    _Atomic uint32_t nodes; /* How many have been given a number. */
};

/* How often some of a block's first instructions ran, and the last of them branched. */
struct aux_pass {
    const struct aux_block *block;
    uint64_t count;
    uint64_t taken;                  /* As a plain branch. Another pass may hold their `count`. */
    const struct aux_region *target; /* NULL if the block says where it went, or nothing does. */
    uint32_t target_offset;          /* In that region. */
    uint8_t instructions;
};

/* A taken branch whose target is not among the links of its node. */
struct aux_leap {
    const struct aux_node *from, *to;
};

enum {
    AUX_TRAIL_MAX_STEPS = 1 << 14
};

/* For each node, by its number: how often its last branch was not taken, and taken. */
struct aux_outcomes {
    uint64_t *items;
    size_t count, capacity;
};

/* Past all outcomes, if the node has no number yet. */
static inline uint32_t aux_outcomes_place(const struct aux_node *node)
{
    return 2 * (atomic_load_explicit(&aux_node_blocks(node)->number, memory_order_relaxed) - 1);
}

/* Small, so that it can live in registers. It holds at most one leap for each step. */
struct aux_trail {
    struct aux_outcomes *outcomes;
    struct aux_leap *leap;
};

struct aux_tally;

/* NULL when memory runs out. */
struct aux_tally *aux_tally_create(struct aux_tally_terms *terms);
void aux_tally_destroy(struct aux_tally *tally);

/* Whether to count what runs in `context`. */
bool aux_tally_selects(struct aux_tally *tally, const struct aux_context *context);

/* Counts the first `instructions` of `block`. `target` is 0 if it is not known. */
void aux_tally_add_pass(struct aux_tally *tally, const struct aux_block *block,
                        unsigned instructions, bool taken, const struct aux_view *view,
                        uint64_t target);

/* An empty trail, which must be added before the next. */
struct aux_trail aux_tally_trail(struct aux_tally *tally);
void aux_tally_add_trail(struct aux_tally *tally, struct aux_trail trail);
/* Adds the steps of a walk on x86. The last led to `end`, which is NULL for code that we lack. */
void aux_tally_add_path(struct aux_tally *tally, const aux_step *steps, size_t count,
                        const struct aux_node *end);

AUX_COLD void aux_trail_first_step(struct aux_outcomes *outcomes, const struct aux_node *node,
                                   unsigned taken);

/* `node` ran to its end. It may count as `taken` if it ends in no branch. */
static AUX_ALWAYS_INLINE void aux_trail_step(struct aux_trail *trail, const struct aux_node *node,
                                             unsigned taken)
{
    const uint32_t place = aux_outcomes_place(node) + taken;
    if (AUX_LIKELY(place < trail->outcomes->count))
        trail->outcomes->items[place]++;
    else
        aux_trail_first_step(trail->outcomes, node, taken);
}

/* Says where a taken step led, unless AUX_LINK_TAKEN does. `to` is NULL for code that we lack. */
static AUX_ALWAYS_INLINE void aux_trail_leap(struct aux_trail *trail, const struct aux_node *from,
                                             const struct aux_node *to)
{
    *trail->leap = (struct aux_leap){from, to};
    trail->leap += to != NULL;
}

/* Gives false to stop the visit, which then gives false too. */
typedef bool aux_pass_visitor(void *self, const struct aux_pass *pass);

/*
 * Sums up `count` tallies, which spends them, and visits passes that add up to them, in no order.
 * Their graph must still be there. False if memory has run out, now or earlier.
 */
AUX_MUST_USE bool aux_tallies_visit(struct aux_tally *const *tallies, size_t count,
                                    aux_pass_visitor *visit, void *self);
