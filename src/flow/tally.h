/*
 * How often each block and each branch ran, for a consumer that needs `edges`. Each worker has a
 * tally of its own, whose size goes by the code that ran, however long it ran.
 *
 * The flow's own steps add passes. A walk over nodes leaves a trail, which costs it one store for
 * each node, and adds that once it is sure of its run.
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

/* Some of a block's first instructions, and where the last of them went. */
struct aux_pass {
    const struct aux_block *block;
    const struct aux_region *target; /* NULL if the block says where, or nothing does. */
    uint32_t target_offset;          /* In that region. */
    uint8_t instructions;
    bool taken; /* The last is a plain branch, and was taken. */
};

/* A taken branch whose target is not among the links of its node. */
struct aux_leap {
    const struct aux_node *from, *to;
};

enum {
    AUX_TRAIL_MAX_STEPS = 1 << 14
};

/* Small, so that it can live in registers. It holds at most one leap for each step. */
struct aux_trail {
    const char **step; /* The address of a node, plus 1 if its last branch was taken. */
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

/* An empty trail, in place of any that was not added. */
struct aux_trail aux_tally_trail(struct aux_tally *tally);
void aux_tally_add_trail(struct aux_tally *tally, struct aux_trail trail);

/* `node` ran to its end. It may count as `taken` if it ends in no branch. */
static AUX_ALWAYS_INLINE void aux_trail_step(struct aux_trail *trail, const struct aux_node *node,
                                             unsigned taken)
{
    *trail->step++ = (const char *)node + taken;
}

/* Says where a taken step led, unless AUX_LINK_TAKEN does. `to` is NULL for code that we lack. */
static AUX_ALWAYS_INLINE void aux_trail_leap(struct aux_trail *trail, const struct aux_node *from,
                                             const struct aux_node *to)
{
    *trail->leap = (struct aux_leap){from, to};
    trail->leap += to != NULL;
}

/* Gives false to stop the visit, which then gives false too. */
typedef bool aux_pass_visitor(void *self, const struct aux_pass *pass, uint64_t count);

/*
 * Sums up `count` tallies, which spends them, and visits each pass once, in no order. Their graph
 * must still be there. False if memory has run out, now or earlier.
 */
AUX_MUST_USE bool aux_tallies_visit(struct aux_tally *const *tallies, size_t count,
                                    aux_pass_visitor *visit, void *self);
