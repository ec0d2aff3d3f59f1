#include "decode/pt/leg.h"

#include "decode/pt/notes.h"

/* The block after `block`, if going there needs no trace and gives no event. */
static struct aux_block *quiet_successor(const struct aux_flow *flow, struct aux_block *block)
{
    if (aux_needs_trace(block->last.exit) || block->last.flags & AUX_FLAG_CALL ||
        aux_pt_marks_ptwrite(flow, block))
        return NULL;
    struct aux_block *next =
        aux_block_next(block, block->last.exit == AUX_EXIT_DIRECT, &flow->finder->builder.blocks);
    return next && next->scope == block->scope ? next : NULL;
}

static uint8_t traits_of(const struct aux_flow *flow, const struct aux_block *block)
{
    const struct aux_insn *last = &block->last;
    const bool shows = last->flags & flow->needs.branches ||
                       (flow->needs.indirect && last->exit == AUX_EXIT_INDIRECT);
    return (uint8_t)((last->flags & AUX_FLAG_CALL ? AUX_LEG_CALLS : 0) |
                     (aux_insn_pushes(last) ? AUX_LEG_PUSHES : 0) | (shows ? AUX_LEG_SHOWS : 0) |
                     (aux_pt_marks_ptwrite(flow, block) ? AUX_LEG_MARKS_PTWRITE : 0));
}

/* The count of instructions bounds the fold, also where the code loops. */
static void fold(const struct aux_flow *flow, struct aux_leg *leg, struct aux_block *block)
{
    leg->offset = block->offset;
    for (; block && leg->instructions + block->instructions <= UINT8_MAX;
         block = quiet_successor(flow, block)) {
        leg->last = block;
        leg->instructions = (uint8_t)(leg->instructions + block->instructions);
        if (block->last.flags && block->last.exit != AUX_EXIT_CONDITIONAL)
            leg->taken_branches++;
    }
    leg->exit = leg->last->last.exit;
    leg->traits = traits_of(flow, leg->last);
}

/* NULL when memory runs out, which leaves the run to the plain walk. */
static struct aux_leg *leg_at(const struct aux_flow *flow, struct aux_block *block)
{
    struct aux_leg *published = atomic_load_explicit(&block->leg, memory_order_acquire);
    if (published)
        return published;
    struct aux_leg *leg = aux_arena_alloc(&flow->finder->builder.pages, sizeof *leg);
    if (!leg)
        return NULL;
    fold(flow, leg, block);
    return atomic_compare_exchange_strong(&block->leg, &published, leg) ? leg : published;
}

struct aux_leg_spot aux_leg_find_slowly(struct aux_flow *flow, uint64_t ip)
{
    struct aux_place *place = aux_finder_find(flow->finder, &flow->context.view, flow->isa, ip);
    struct aux_leg *leg = place ? (place->leg = leg_at(flow, place->block)) : NULL;
    return (struct aux_leg_spot){leg, leg ? ip - leg->offset : ip};
}

struct aux_leg_spot aux_leg_follow_slowly(struct aux_flow *flow, struct aux_leg_spot from,
                                          bool taken)
{
    struct aux_block *last = from.leg->last;
    struct aux_block *block = aux_block_next(last, taken, &flow->finder->builder.blocks);
    struct aux_leg *leg = block ? leg_at(flow, block) : NULL;
    if (!leg) {
        const uint64_t ip = from.base + last->offset;
        const uint64_t target = ip + aux_block_step(last, taken);
        return aux_leg_find_slowly(flow, taken ? aux_wrap_target(flow->isa, ip, target) : target);
    }
    if (from.leg->exit != AUX_EXIT_CONDITIONAL || block->scope == last->scope)
        atomic_store_explicit(&from.leg->next[taken], leg, memory_order_release);
    return (struct aux_leg_spot){leg, from.base};
}
