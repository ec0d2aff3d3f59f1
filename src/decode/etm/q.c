#include "decode/etm/q.h"

enum {
    /* A damaged count must not keep us in a loop of the program's. */
    MOST_INSTRUCTIONS = 1 << 14,
    MOST_JUMPS = 256,
};

static bool is_jump(const struct aux_block *block)
{
    return block->last.exit == AUX_EXIT_DIRECT;
}

static uint64_t after(const struct aux_block *block, uint64_t ip, uint32_t instructions)
{
    unsigned at = 0;
    while (instructions--)
        at += aux_block_insn_length(block, at);
    return ip + at;
}

static bool can_lead(const struct aux_block *block, uint64_t ip, uint64_t target)
{
    const enum aux_exit exit = block->last.exit;
    return exit == AUX_EXIT_EXCHANGE || exit >= AUX_EXIT_INDIRECT ||
           (!is_jump(block) && target == ip + block->size) ||
           target == ip + aux_block_step(block, true);
}

static bool has_one_path(struct aux_flow *flow, uint32_t count, uint64_t target)
{
    uint64_t ip = flow->ip;
    for (unsigned jumps = 0; jumps <= MOST_JUMPS;) {
        const struct aux_place *place =
            aux_finder_find(flow->finder, &flow->context.view, flow->isa, ip);
        const struct aux_block *block = place ? place->block : NULL;
        if (!block || !block->instructions)
            return false;
        if (count < block->instructions)
            return after(block, ip, count) == target;
        if (count == block->instructions)
            return can_lead(block, ip, target);
        if (block->last.exit > AUX_EXIT_DIRECT)
            return false;
        count -= block->instructions;
        ip = aux_wrap_target(flow->isa, ip, ip + aux_block_step(block, is_jump(block)));
        jumps += is_jump(block);
    }
    return false;
}

bool aux_etm_retrace(struct aux_flow *flow, uint32_t count, uint64_t target)
{
    if (!count || count > MOST_INSTRUCTIONS || !has_one_path(flow, count, target))
        return false;
    const struct aux_block *block;
    while ((block = aux_flow_block(flow)) && count > block->instructions) {
        count -= block->instructions;
        aux_flow_follow(flow, is_jump(block));
    }
    if (!block)
        return false;
    if (count < block->instructions)
        aux_flow_run_until(flow, target);
    else if (!is_jump(block) && target == flow->ip + block->size)
        aux_flow_follow(flow, false);
    else
        aux_flow_branch(flow, target, 0);
    return true;
}
