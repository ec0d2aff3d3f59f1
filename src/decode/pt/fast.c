#include "decode/pt/fast.h"

#include "decode/pt/count.h"
#include "decode/pt/follow.h"

/* In the kernel, a thread can give way to another with no packet to mark it. */
static bool is_ready(const struct aux_pt_walker *walker)
{
    return walker->state == AUX_PT_ON && walker->reader.at >= walker->plain_until &&
           !aux_pt_mode_waits(walker) && !walker->held &&
           (!walker->switch_ip || aux_is_user_address(walker->flow->ip) ||
            aux_pt_timing_is_settled(&walker->timing)) &&
           aux_flow_block(walker->flow);
}

void aux_pt_walk_fast(struct aux_pt_walker *walker)
{
    const struct aux_flow *flow = walker->flow;
    if (flow->needs.quick || walker->timing.counts_cycles)
        return;
    const bool only_counts = aux_needs_only_counts(flow->needs);
    while (is_ready(walker) && !aux_flow_is_full(flow)) {
        struct aux_pt_run run;
        (only_counts ? aux_pt_scan : aux_pt_scan_timed)(&walker->config->shapes, &walker->reader,
                                                        walker->limit, &run);
        if (run.end == walker->reader.at)
            return;
        if (!run.sound || !(only_counts ? aux_pt_count_run : aux_pt_follow_run)(walker, &run))
            walker->plain_until = run.end;
    }
}
