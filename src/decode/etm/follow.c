/*
 * The walk that gives events. It takes the same steps of the flow as the plain walk does, without
 * making an element of each packet or changing state at each indirect branch.
 */
#include "decode/etm/elements.h"
#include "decode/etm/fast.h"
#include "decode/etm/stretch.h"

/* The block that the next atom may be about, or NULL. */
static AUX_ALWAYS_INLINE const struct aux_block *reach_branch(struct aux_etm_walker *walker)
{
    const struct aux_block *block = aux_flow_block(walker->flow);
    return block && AUX_UNLIKELY(block->last.exit == AUX_EXIT_NEXT) ? aux_etm_reach_atom(walker)
                                                                    : block;
}

static AUX_ALWAYS_INLINE void push_if_call(struct aux_etm_walker *walker,
                                           const struct aux_block *block)
{
    if (walker->config->return_stack)
        aux_etm_push_return(&walker->returns, walker->flow->ip + block->size,
                            aux_is_plain_call(block->last.flags));
}

static bool is_indirect(const struct aux_block *block)
{
    return block->last.exit == AUX_EXIT_INDIRECT || block->last.exit == AUX_EXIT_RETURN;
}

/* An atom that no address follows. If `another` atom does, it may be a return's. */
static AUX_ALWAYS_INLINE bool take_atom(struct aux_etm_walker *walker, bool executed, bool another)
{
    struct aux_flow *flow = walker->flow;
    const struct aux_block *block = reach_branch(walker);
    if (AUX_UNLIKELY(!block))
        return false;
    if (block->last.exit == AUX_EXIT_CONDITIONAL) {
        aux_flow_follow(flow, executed);
    } else if (executed && block->last.exit == AUX_EXIT_DIRECT) {
        push_if_call(walker, block);
        aux_flow_follow(flow, true);
    } else if (executed && another && block->last.exit == AUX_EXIT_RETURN &&
               walker->returns.depth && !(aux_etm_top_return(&walker->returns) & AUX_ETM_THUMB)) {
        aux_flow_branch(flow, aux_etm_pop_return(&walker->returns), 0);
    } else {
        return false;
    }
    return true;
}

/* Returns whether it has walked all of `atoms`, and the address after them if there is one. */
static AUX_ALWAYS_INLINE bool follow_stretch(struct aux_etm_walker *walker,
                                             struct aux_etm_atoms *atoms)
{
    struct aux_etm_reader *reader = &walker->reader;
    uint64_t address;
    const unsigned size = aux_etm_peek_address(reader->at, reader->end, &reader->history, &address);
    for (; atoms->count > (size != 0); atoms->count--, atoms->bits >>= 1)
        if (!take_atom(walker, atoms->bits & 1, atoms->count > 1))
            return false;
    if (!size)
        return true;
    const struct aux_block *block = reach_branch(walker);
    if (!block || !atoms->bits || !is_indirect(block))
        return false;
    push_if_call(walker, block);
    aux_flow_branch(walker->flow, address, 0);
    aux_etm_remember(&reader->history, address);
    reader->at += size;
    return true;
}

struct aux_etm_atoms aux_etm_follow(struct aux_etm_walker *walker, const uint8_t *stop)
{
    struct aux_etm_reader *reader = &walker->reader;
    do {
        struct aux_etm_atoms atoms = aux_etm_gather_atoms(&reader->at);
        if (!follow_stretch(walker, &atoms))
            return atoms;
    } while (reader->at < stop && *reader->at >= AUX_ETM_FIRST_ATOM_HEADER &&
             !aux_flow_is_full(walker->flow));
    return (struct aux_etm_atoms){0};
}
