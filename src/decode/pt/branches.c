#include "decode/pt/branches.h"

#include "decode/pt/seek.h"

/* The kernel may have switched threads before it lets the program go on. */
static void before_far_transfer(struct aux_pt_walker *walker, uint64_t target)
{
    struct aux_flow *flow = walker->flow;
    struct aux_block *block = flow->block;
    aux_pt_timing_update_context(&walker->timing, &walker->reader, false);
    flow->block = block;
    if (!aux_is_user_address(flow->ip) && aux_is_user_address(target))
        aux_pt_timing_estimate(&walker->timing);
}

/* Runs the flow's block, whose last instruction is what `tip` is about. */
static void take_tip(struct aux_pt_walker *walker, const struct aux_pt_packet *tip)
{
    const enum aux_exit exit = walker->flow->block->last.exit;
    aux_pt_timing_stamp(&walker->timing);
    if (exit == AUX_EXIT_FAR)
        before_far_transfer(walker, tip->payload);
    else if (exit == AUX_EXIT_RETURN && walker->returns.depth)
        aux_pt_pop_return(&walker->returns);
    aux_pt_note_call(walker);
    if (AUX_UNLIKELY(aux_pt_mode_waits(walker)))
        aux_pt_transfer(walker, tip->payload, 0);
    else
        aux_flow_branch(walker->flow, tip->payload, 0);
}

/* The trace unit may hold back the TIP of an indirect branch until its TNT packet is full. */
static bool take_deferred_tip(struct aux_pt_walker *walker)
{
    struct aux_pt_packet packet;
    aux_pt_next_packet(walker, &packet);
    if (packet.type == AUX_PT_TIP && packet.count) {
        take_tip(walker, &packet);
        return true;
    }
    aux_pt_unread(&walker->reader, &packet);
    if (packet.type == AUX_PT_OVF || aux_pt_trace_ends(walker, &packet)) {
        struct aux_flow *flow = walker->flow;
        aux_flow_run_until(flow, flow->ip + aux_block_last(flow->block));
    } else {
        aux_pt_lose_to_mismatch(walker);
    }
    return false;
}

static bool take_compressed_return(struct aux_pt_walker *walker, bool taken)
{
    if (taken && walker->returns.depth && walker->config->compresses_returns) {
        aux_pt_timing_stamp(&walker->timing);
        aux_flow_branch(walker->flow, aux_pt_pop_return(&walker->returns), 0);
        return true;
    }
    /* The call may lie in a gap, or before it. An overflow ends compression, so it is no excuse. */
    if (taken && walker->had_gap && walker->gap_cause != AUX_GAP_OVERFLOW)
        aux_pt_lose_at_branch(walker, walker->gap_cause, walker->gap_region);
    else
        aux_pt_lose_to_mismatch(walker);
    return false;
}

static bool take_bit(struct aux_pt_walker *walker, bool taken)
{
    while (aux_pt_seek_decision(walker)) {
        const enum aux_exit exit = walker->flow->block->last.exit;
        if (AUX_LIKELY(exit == AUX_EXIT_CONDITIONAL)) {
            aux_pt_timing_stamp(&walker->timing);
            aux_flow_follow(walker->flow, taken);
            return true;
        }
        if (exit == AUX_EXIT_RETURN)
            return take_compressed_return(walker, taken);
        if (!take_deferred_tip(walker))
            break;
    }
    return false;
}

void aux_pt_on_tnt(struct aux_pt_walker *walker, const struct aux_pt_packet *tnt)
{
    if (walker->state == AUX_PT_OFF && tnt->count)
        aux_pt_lose_between_packets(walker);
    if (walker->state != AUX_PT_ON) {
        /* Erratum SKD010: the FUP after an OVF was dropped, so the next is about something else. */
        if (walker->state == AUX_PT_OVERFLOWED)
            walker->state = AUX_PT_LOST;
        return;
    }
    walker->tnt.payload = tnt->payload;
    for (unsigned left = tnt->count; left > 0; left--) {
        walker->tnt.count = (uint8_t)left;
        if (!take_bit(walker, tnt->payload >> (left - 1) & 1))
            break;
    }
    walker->tnt.count = 0;
}

void aux_pt_on_tip(struct aux_pt_walker *walker, const struct aux_pt_packet *tip)
{
    if (walker->state == AUX_PT_OFF)
        aux_pt_lose_between_packets(walker);
    if (walker->state == AUX_PT_ON && aux_pt_seek_decision(walker)) {
        if (tip->count && walker->flow->block->last.exit != AUX_EXIT_CONDITIONAL) {
            take_tip(walker, tip);
            return;
        }
        aux_pt_lose_to_mismatch(walker);
    }
    if (tip->count)
        aux_pt_resume_at(walker, tip->payload);
}

void aux_pt_on_enable(struct aux_pt_walker *walker, const struct aux_pt_packet *pge)
{
    if (walker->state == AUX_PT_ON || !pge->count)
        aux_pt_lose_between_packets(walker);
    if (pge->count)
        aux_pt_begin_at(walker, pge->payload, true);
}

/* A call that leaves the traced code is not pushed: its return will come as a TIP.PGE. */
static void take_exit(struct aux_pt_walker *walker, const struct aux_pt_packet *pgd)
{
    struct aux_flow *flow = walker->flow;
    const enum aux_exit exit = flow->block->last.exit;
    const uint64_t next = flow->ip + flow->block->size;
    uint64_t target = pgd->payload;
    if (!pgd->count && (exit == AUX_EXIT_DIRECT || exit == AUX_EXIT_CONDITIONAL)) {
        const struct aux_pt_filter *filter = &walker->config->filter;
        const uint64_t direct = aux_flow_direct_target(flow);
        target = aux_pt_filter_excludes(filter, &flow->context.view, direct) ? direct
                 : aux_pt_filter_excludes(filter, &flow->context.view, next) ? next
                                                                             : 0;
    }
    if (exit == AUX_EXIT_CONDITIONAL && target && target != next &&
        target != aux_flow_direct_target(flow)) {
        aux_pt_lose_to_mismatch(walker);
        return;
    }

    aux_pt_timing_stamp(&walker->timing);
    if (exit == AUX_EXIT_RETURN && walker->returns.depth)
        aux_pt_pop_return(&walker->returns);
    if (exit == AUX_EXIT_PAGING || (exit == AUX_EXIT_CONDITIONAL && target == next)) {
        aux_flow_follow(flow, false);
        aux_flow_interrupt(flow, 0, AUX_FLAG_TRACE_END);
    } else {
        aux_flow_branch(flow, target, AUX_FLAG_TRACE_END);
    }
}

void aux_pt_on_disable(struct aux_pt_walker *walker, const struct aux_pt_packet *pgd)
{
    if (walker->state == AUX_PT_ON && aux_pt_seek_exit(walker, pgd))
        take_exit(walker, pgd);
    aux_pt_end_tracing(walker);
}
