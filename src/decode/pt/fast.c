#include "decode/pt/fast.h"

#include "decode/pt/follow.h"

/*
 * Within a block, a BIP would scan as a TNT. In the kernel, a thread can give way to another with
 * no packet to mark it.
 */
bool aux_pt_is_ready(const struct aux_pt_walker *walker)
{
    return walker->state == AUX_PT_ON && walker->reader.at >= walker->plain_until &&
           !aux_pt_mode_waits(walker) && !walker->held && !walker->reader.item_size &&
           (!walker->switch_ip || aux_is_user_address(walker->flow->ip) ||
            aux_pt_timing_is_settled(&walker->timing)) &&
           aux_flow_block(walker->flow);
}

void aux_pt_walk_fast(struct aux_pt_walker *walker)
{
    struct aux_flow *flow = walker->flow;
    if (flow->needs.quick || walker->timing.counts_cycles)
        return;
    if (aux_needs_only_counts(flow->needs)) {
        /* Each time that it has waited, the plain walk takes a packet. */
        flow->waits = walker->has_waited =
            flow->may_wait && !walker->has_waited && aux_pt_is_ready(walker);
        return;
    }
    while (aux_pt_is_ready(walker) && !aux_flow_is_full(flow)) {
        struct aux_pt_run run;
        aux_pt_scan_timed(&walker->config->shapes, &walker->reader, walker->limit, &run);
        if (!run.total.bytes)
            return;
        if (!run.sound || !aux_pt_follow_run(walker, &run))
            walker->plain_until = aux_pt_run_end(&run);
    }
}
