#include "decode/pt/hop.h"

void aux_pt_hop(struct aux_pt_walker *walker, const struct aux_pt_packet *packet)
{
    struct aux_flow *flow = walker->flow;
    aux_pt_timing_stamp(&walker->timing);
    if (packet->type == AUX_PT_TIP_PGD) {
        if (packet->count)
            aux_flow_interrupt(flow, packet->payload, AUX_FLAG_TRACE_BEGIN | AUX_FLAG_TRACE_END);
        aux_pt_end_tracing(walker);
    } else if (packet->count) {
        if (packet->type == AUX_PT_TIP_PGE) {
            aux_pt_begin_at(walker, packet->payload, true);
        } else {
            aux_pt_timing_update_context(&walker->timing, &walker->reader, false);
            aux_pt_apply_mode(walker);
            aux_flow_move(flow, packet->payload);
            walker->state = AUX_PT_ON;
        }
        aux_flow_sample(flow);
    }
}
