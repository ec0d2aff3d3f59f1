#include "flow/node.h"

void aux_builder_deinit(struct aux_builder *builder)
{
    aux_arena_deinit(&builder->blocks);
    aux_arena_deinit(&builder->pages);
}

static struct aux_node *allocate(struct aux_builder *builder)
{
    if (!builder->page || builder->page_used == AUX_NODES_PER_PAGE) {
        builder->page = aux_arena_alloc(&builder->pages, sizeof *builder->page);
        builder->page_used = 0;
    }
    return builder->page ? &builder->page->nodes[builder->page_used++] : NULL;
}

static bool has_room(const struct aux_node *node, const struct aux_block *block)
{
    return node->instructions + block->instructions <= AUX_NODE_MAX_INSTRUCTIONS &&
           !(aux_node_blocks(node)->return_offset && aux_insn_pushes(&block->last));
}

static void absorb(struct aux_node *node, struct aux_node_blocks *blocks, struct aux_block *block)
{
    const struct aux_insn *last = &block->last;
    node->instructions = (uint16_t)(node->instructions + block->instructions);
    if (aux_is_plain_branch(last->flags))
        node->taken_branches++;
    if (aux_is_plain_call(last->flags))
        node->calls++;
    if (aux_insn_pushes(last)) {
        blocks->return_offset = block->offset + block->size;
        blocks->call = block;
    }
    node->exit = last->exit;
    blocks->last = block;
}

static void mark_links(struct aux_node *node, bool pushes)
{
    const bool returns = node->exit == AUX_EXIT_RETURN;
    node->rise = (int8_t)(pushes - returns);
    for (size_t i = 0; i < AUX_COUNT(node->links); i++)
        atomic_init(&node->links[i], (char *)node + AUX_MARK_UNSET);
    if (returns || node->exit == AUX_EXIT_INDIRECT)
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): it is only ever added to. */
        atomic_init(&node->links[AUX_LINK_NOT_TAKEN], (void *)-(uintptr_t)AUX_MARK_TARGET);
    if (returns && !pushes)
        atomic_init(&node->links[AUX_LINK_TAKEN], NULL);
}

/* The count of instructions bounds the fold, also where the code loops. */
static void fold_x86(struct aux_node *node, struct aux_node_blocks *blocks, struct aux_arena *arena)
{
    for (struct aux_block *next = blocks->first; next && has_room(node, next);) {
        absorb(node, blocks, next);
        if (aux_needs_trace(node->exit))
            break;
        next = aux_block_next(next, true, arena);
    }
    mark_links(node, blocks->call);
}

static void fold_arm(struct aux_node *node, struct aux_node_blocks *blocks, struct aux_arena *arena)
{
    struct aux_block *last = blocks->first;
    node->instructions = last->instructions;
    while (last->last.exit < AUX_EXIT_WAIT) {
        struct aux_block *next = aux_block_next(last, false, arena);
        if (!next || !has_room(node, next))
            break;
        node->instructions = (uint16_t)(node->instructions + next->instructions);
        last = next;
    }
    node->exit = last->last.exit;
    node->taken_branches = aux_is_plain_branch(last->last.flags);
    node->calls = aux_is_plain_call(last->last.flags);
    blocks->return_offset = node->calls ? last->offset + last->size : 0;
    blocks->last = blocks->call = last;
}

struct aux_node *aux_block_node(struct aux_block *block, struct aux_builder *builder)
{
    struct aux_node *published = atomic_load_explicit(&block->node, memory_order_acquire);
    if (published)
        return published;
    struct aux_node *node = allocate(builder);
    if (!node)
        return NULL;

    struct aux_node_blocks *blocks = (struct aux_node_blocks *)aux_node_blocks(node);
    blocks->first = block;
    if (aux_isa_is_arm(block->code->isa))
        fold_arm(node, blocks, &builder->blocks);
    else
        fold_x86(node, blocks, &builder->blocks);
    return atomic_compare_exchange_strong(&block->node, &published, node) ? node : published;
}

static struct aux_block *link_origin(const struct aux_node *node, enum aux_link link)
{
    const struct aux_node_blocks *blocks = aux_node_blocks(node);
    return link == AUX_LINK_RETURN ? blocks->call : blocks->last;
}

uint64_t aux_node_link_offset(const struct aux_node *node, enum aux_link link)
{
    const struct aux_block *origin = link_origin(node, link);
    return origin->offset + aux_block_step(origin, link == AUX_LINK_TAKEN);
}

static bool atom_decides(enum aux_exit exit, enum aux_link link)
{
    return aux_takes_atom(exit) && (link == AUX_LINK_NOT_TAKEN || exit < AUX_EXIT_INDIRECT);
}

struct aux_node *aux_node_link(struct aux_node *node, enum aux_link link,
                               struct aux_builder *builder)
{
    struct aux_block *origin = link_origin(node, link);
    const bool is_arm = aux_isa_is_arm(origin->code->isa);
    if (is_arm && link != AUX_LINK_RETURN && !atom_decides(node->exit, link))
        return NULL;
    struct aux_block *block = aux_block_next(origin, link == AUX_LINK_TAKEN, &builder->blocks);
    struct aux_node *next = block ? aux_block_node(block, builder) : NULL;
    if (!next)
        return NULL;
    const bool is_free = link == AUX_LINK_TAKEN && !is_arm && !aux_needs_trace(node->exit);
    atomic_store_explicit(&node->links[link], (char *)next + (is_free ? AUX_MARK_FREE : 0),
                          memory_order_release);
    /* A node that returns from its own call needs no stack for that. */
    if (link == AUX_LINK_RETURN && !is_arm && node->exit == AUX_EXIT_RETURN)
        atomic_store_explicit(&node->links[AUX_LINK_TAKEN], next, memory_order_release);
    return next;
}
