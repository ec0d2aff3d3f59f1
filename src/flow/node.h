/*
 * The upper level of the code graph, for walks that only count. A node runs from a block to the
 * next point that needs trace data, with direct jumps and calls folded in, so following a trace
 * bit is one load. Nodes are shared as blocks are.
 *
 * On Arm every branch takes an atom, so a node runs to the first instruction that may take one. Its
 * branches, its calls and its return count only if that atom is E. The links for N and E are set
 * only where the atom alone says where control goes, so a walk that finds one need test nothing
 * else. AUX_LINK_RETURN always leads past the node's last instruction.
 */
#pragma once

#include "flow/block.h"

enum aux_link {
    AUX_LINK_NOT_TAKEN,
    AUX_LINK_TAKEN,  /* Also the way out of a node that needs no trace. */
    AUX_LINK_RETURN, /* To where the node's call comes back. */
};

enum {
    AUX_NODE_MAX_INSTRUCTIONS = UINT8_MAX
};

/*
 * An x86 link is made for one addition to take any token. A conditional's bit adds nothing to its
 * link, and a TIP adds its target's node plus AUX_MARK_TARGET to AUX_LINK_NOT_TAKEN. The sum is the
 * next node, or 0 for a compressed return. Where the token does not fit, or a link is not set yet,
 * it has bits of AUX_MARK_MASK.
 */
enum {
    AUX_MARK_TARGET = 1, /* Its negative is the first link of a node that takes a TIP. */
    AUX_MARK_UNSET = 2,  /* With the address of the link's own node. */
    AUX_MARK_FREE = 4,   /* With the next node, which follows with no token. */
    AUX_MARK_MASK = 7,
};

/* The hot fields: half a cache line. */
struct aux_node {
    _Atomic(void *) links[3]; /* On Arm, a node or NULL. */
    uint16_t instructions;
    uint16_t taken_branches; /* As if its last were taken. */
    uint16_t calls;
    int8_t rise;  /* How an x86 node makes the return stack grow, from -1 to 1. */
    uint8_t exit; /* Of its last block. The fold is bounded, so this may need no trace. */
};

static inline unsigned aux_link_mark(const void *link)
{
    return (uintptr_t)link & AUX_MARK_MASK;
}

static inline struct aux_node *aux_link_node(void *link)
{
    return (void *)((char *)link - aux_link_mark(link));
}

/* The cold fields. */
struct aux_node_blocks {
    struct aux_block *first, *last, *call;
    _Atomic uint32_t number; /* From 1, once a tally has met it. */
    uint32_t return_offset;  /* What its one call pushes, as an offset in the code. Else 0. */
};

enum {
    AUX_NODES_PER_PAGE = 512
};

struct aux_node_page {
    struct aux_node nodes[AUX_NODES_PER_PAGE];
    struct aux_node_blocks blocks[AUX_NODES_PER_PAGE];
};

_Static_assert(sizeof(struct aux_node) == sizeof(struct aux_node_blocks),
               "a node's cold fields lie at a fixed distance from it");

static inline const struct aux_node_blocks *aux_node_blocks(const struct aux_node *node)
{
    return (const void *)((const char *)node + offsetof(struct aux_node_page, blocks));
}

/* Whether an x86 node has a call that goes on the return stack. */
static inline bool aux_node_pushes(const struct aux_node *node)
{
    return node->rise + (node->exit == AUX_EXIT_RETURN) > 0;
}

/*
 * A node that ran to its end: its address, plus how it was left. That is 0 if its last branch was
 * not taken, and has AUX_STEP_LEAPS if it was taken to where no link of the node leads.
 */
typedef const char *aux_step;

enum {
    AUX_STEP_TAKEN = 1, /* Any other bit says so too. A node that ends in no branch is taken. */
    AUX_STEP_LEAPS = 8,
    AUX_STEP_MASK = 15,
};

static inline aux_step aux_step_of(const struct aux_node *node, size_t how)
{
    return (const char *)node + how;
}

static inline bool aux_step_is_taken(aux_step step)
{
    return (uintptr_t)step & AUX_STEP_MASK;
}

static inline bool aux_step_leaps(aux_step step)
{
    return (uintptr_t)step & AUX_STEP_LEAPS;
}

static inline const struct aux_node *aux_step_node(aux_step step)
{
    return (const void *)(step - ((uintptr_t)step & AUX_STEP_MASK));
}

/* Where one worker puts the blocks and nodes that it adds. All zeros is an empty one. */
struct aux_builder {
    struct aux_arena blocks, pages;
    struct aux_node_page *page;
    size_t page_used;
};

void aux_builder_deinit(struct aux_builder *builder);

/* The node that starts with `block`. NULL when memory runs out. */
struct aux_node *aux_block_node(struct aux_block *block, struct aux_builder *builder);

/* Where a link leads, as an offset in the node's code. It may lie outside, modulo 2^64. */
uint64_t aux_node_link_offset(const struct aux_node *node, enum aux_link link);
/* Sets a link and returns its node. NULL if it cannot be set, as above, if it lies outside the
 * region, or if memory runs out. */
struct aux_node *aux_node_link(struct aux_node *node, enum aux_link link,
                               struct aux_builder *builder);
