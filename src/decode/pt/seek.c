#include "decode/pt/seek.h"

#include "decode/pt/errata.h"
#include "decode/pt/notes.h"

/* Finds the flow's block, which must have instructions. */
static bool find_block(struct aux_pt_walker *walker)
{
    struct aux_flow *flow = walker->flow;
    const struct aux_block *block = aux_flow_block(flow);
    if (AUX_LIKELY(block && block->instructions))
        return true;
    const struct aux_region *region = aux_flow_region(flow, flow->ip);
    aux_pt_lose(walker, block ? AUX_GAP_BAD_INSTRUCTION : aux_why_no_code(region), region);
    return false;
}

/* Brent's cycle detection: the mark moves up to the walk at each power of two. */
struct loop_guard {
    uint64_t mark;
    uint64_t steps;
};

static bool has_looped(struct loop_guard *guard, uint64_t ip)
{
    if (guard->steps && guard->mark == ip)
        return true;
    if ((guard->steps & (guard->steps - 1)) == 0)
        guard->mark = ip;
    guard->steps++;
    return false;
}

/* Runs a block that needs no trace. */
static bool step(struct aux_pt_walker *walker, struct loop_guard *guard)
{
    struct aux_flow *flow = walker->flow;
    if (has_looped(guard, flow->ip)) {
        aux_pt_lose(walker, AUX_GAP_ENDLESS_LOOP, aux_flow_region(flow, flow->ip));
        return false;
    }
    aux_pt_note_call(walker);
    const struct aux_block *block = flow->block;
    aux_flow_follow(flow, block->last.exit == AUX_EXIT_DIRECT);
    if (aux_pt_marks_ptwrite(flow, block))
        aux_pt_note_emulated_ptwrite(walker);
    if (AUX_UNLIKELY(flow->ip == walker->switch_ip))
        aux_pt_timing_switch_thread(&walker->timing, &walker->reader);
    return true;
}

bool aux_pt_seek_far_decision(struct aux_pt_walker *walker)
{
    struct loop_guard guard = {0};
    while (find_block(walker)) {
        if (aux_needs_trace(walker->flow->block->last.exit))
            return true;
        if (!step(walker, &guard))
            break;
    }
    return false;
}

bool aux_pt_seek_ip(struct aux_pt_walker *walker, uint64_t ip)
{
    struct aux_flow *flow = walker->flow;
    struct loop_guard guard = {0};
    while (flow->ip != ip) {
        if (!find_block(walker))
            return false;
        const struct aux_block *block = flow->block;
        if (walker->config->errata & AUX_PT_FUP_AFTER_INT && block->last.exit == AUX_EXIT_FAR &&
            ip == flow->ip + block->size)
            ip -= block->last.length;

        if (aux_flow_block_has(flow, ip)) {
            aux_flow_run_until(flow, ip);
        } else if (aux_needs_trace(block->last.exit)) {
            aux_pt_lose_to_mismatch(walker);
            return false;
        } else if (!step(walker, &guard)) {
            return false;
        }
    }
    return true;
}

bool aux_pt_can_reach(const struct aux_pt_walker *walker, uint64_t ip)
{
    struct aux_flow trial = *walker->flow;
    trial.needs = (struct aux_needs){0};
    struct loop_guard guard = {0};
    while (trial.ip != ip) {
        const struct aux_block *block = aux_flow_block(&trial);
        if (block && aux_flow_block_has(&trial, ip))
            break;
        if (!block || aux_needs_trace(block->last.exit) || has_looped(&guard, trial.ip))
            return false;
        aux_flow_follow(&trial, block->last.exit == AUX_EXIT_DIRECT);
    }
    return true;
}

/* Whether the flow's block, which needs no trace, is where tracing ends. */
static bool ends_tracing(struct aux_pt_walker *walker, const struct aux_pt_packet *pgd)
{
    const struct aux_flow *flow = walker->flow;
    const enum aux_exit exit = flow->block->last.exit;
    /* A MOV CR3 that ends tracing sends no PIP. */
    if (exit == AUX_EXIT_PAGING && walker->pips) {
        walker->pips--;
        return false;
    }
    if (exit != AUX_EXIT_DIRECT)
        return exit == AUX_EXIT_PAGING && !pgd->count;
    const uint64_t target = aux_flow_direct_target(flow);
    return pgd->count
               ? pgd->payload == target
               : aux_pt_filter_excludes(&walker->config->filter, &flow->context.view, target);
}

bool aux_pt_seek_exit(struct aux_pt_walker *walker, const struct aux_pt_packet *pgd)
{
    struct loop_guard guard = {0};
    while (find_block(walker)) {
        if (aux_needs_trace(walker->flow->block->last.exit) || ends_tracing(walker, pgd))
            return true;
        if (!step(walker, &guard))
            break;
    }
    return false;
}
