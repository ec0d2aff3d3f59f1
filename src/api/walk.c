#include "api/walk.h"

#include "api/results.h"

#include <auxtrace/decoder.h>

void aux_walk_init(struct aux_walk *walk, struct aux_flow *flow,
                   const struct aux_timebase *timebase, uint64_t ticks)
{
    *walk = (struct aux_walk){flow, timebase};
    flow->ticks = timebase->mult ? ticks : 0;
    flow->time = flow->ticks ? aux_ticks_to_time(timebase, ticks) : 0;
    aux_flow_begin(flow, flow->time ? flow->time : AUX_ANY_TIME);
    aux_flow_mark_time(flow);
}

bool aux_walk_is_full(const struct aux_walk *walk)
{
    return aux_flow_is_full(walk->flow);
}

void aux_walk_set_ticks(struct aux_walk *walk, uint64_t ticks)
{
    struct aux_flow *flow = walk->flow;
    const uint64_t time = walk->timebase->mult ? aux_ticks_to_time(walk->timebase, ticks) : 0;
    if (time <= flow->time)
        return;
    flow->ticks = ticks;
    flow->time = time;
    if (time >= flow->context.until || flow->context_time == AUX_ANY_TIME)
        aux_flow_enter_context(flow, time);
}

void aux_walk_move(struct aux_walk *walk, uint64_t ip)
{
    aux_flow_move(walk->flow, ip);
}

static bool lose(struct aux_flow *flow, enum aux_gap_cause cause)
{
    aux_flow_gap(flow, cause, aux_flow_region(flow, flow->ip));
    return false;
}

/*
 * Runs to the block that needs trace, or that has an instruction at `goal` if that is not 0. A loop
 * is found by Brent's method: the mark moves up to the walk at each power of two.
 */
static bool seek(struct aux_flow *flow, uint64_t goal)
{
    uint64_t mark = 0;
    for (uint64_t steps = 0; flow->ip; steps++) {
        if (flow->ip == goal)
            return true;
        const struct aux_block *block = aux_flow_block(flow);
        if (!block)
            return lose(flow, aux_why_no_code(aux_flow_region(flow, flow->ip)));
        if (!block->instructions)
            return lose(flow, AUX_GAP_BAD_INSTRUCTION);
        if (aux_needs_trace(block->last.exit) || (goal && aux_flow_block_has(flow, goal)))
            return true;
        if (flow->ip == mark)
            return lose(flow, AUX_GAP_ENDLESS_LOOP);
        if ((steps & (steps - 1)) == 0)
            mark = flow->ip;
        aux_flow_follow(flow, block->last.exit == AUX_EXIT_DIRECT);
    }
    return false;
}

static bool lose_at_branch(struct aux_flow *flow)
{
    aux_flow_run_until(flow, flow->ip + aux_block_last(flow->block));
    return lose(flow, AUX_GAP_MISMATCH);
}

bool aux_walk_conditional(struct aux_walk *walk, bool taken)
{
    struct aux_flow *flow = walk->flow;
    if (!seek(flow, 0))
        return false;
    if (flow->block->last.exit != AUX_EXIT_CONDITIONAL)
        return lose_at_branch(flow);
    aux_flow_follow(flow, taken);
    return true;
}

bool aux_walk_indirect(struct aux_walk *walk, uint64_t target)
{
    struct aux_flow *flow = walk->flow;
    if (!seek(flow, 0))
        return false;
    if (flow->block->last.exit == AUX_EXIT_CONDITIONAL)
        return lose_at_branch(flow);
    aux_flow_branch(flow, target, target ? 0 : AUX_FLAG_TRACE_END);
    return target;
}

bool aux_walk_run_to(struct aux_walk *walk, uint64_t ip)
{
    struct aux_flow *flow = walk->flow;
    if (!seek(flow, ip))
        return false;
    if (flow->ip != ip && !aux_flow_block_has(flow, ip))
        return lose_at_branch(flow);
    aux_flow_run_until(flow, ip);
    return true;
}

void aux_walk_emit_branch(struct aux_walk *walk, uint64_t from, uint64_t to, uint32_t flags)
{
    struct aux_flow *flow = walk->flow;
    flags = (flags & AUX_ALL_BRANCH_FLAGS) | AUX_FLAG_BRANCH;
    aux_flow_move(flow, from);
    if (flow->needs.runs || flags & flow->needs.branches)
        aux_flow_emit(flow, AUX_EVENT_BRANCH, flags, NULL, 0, 0)->target = to;

    if (aux_is_plain_branch(flags))
        aux_counts_add(&flow->counts, &(struct aux_counts){1, 1, aux_is_plain_call(flags)});
    aux_flow_move(flow, to);
}

void aux_walk_emit_instruction(struct aux_walk *walk, uint64_t ip)
{
    struct aux_flow *flow = walk->flow;
    if (flow->needs.runs || flow->needs.quick)
        aux_flow_sample(flow)->ip = ip;
    flow->counts.instructions++;
}

void aux_walk_emit_gap(struct aux_walk *walk, enum aux_cause cause)
{
    const bool known = (unsigned)cause < AUX_GAP_CAUSE_COUNT;
    aux_flow_gap(walk->flow, known ? (enum aux_gap_cause)cause : AUX_GAP_BAD_PACKET, NULL);
}
