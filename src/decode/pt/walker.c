#include "decode/pt/walker.h"

#include "decode/pt/notes.h"

void aux_pt_next_packet(struct aux_pt_walker *walker, struct aux_pt_packet *packet)
{
    bool after_exec = false;
    for (;;) {
        aux_pt_read(&walker->reader, packet);
        if (AUX_LIKELY(packet->type <= AUX_PT_FUP))
            break;
        if (aux_pt_is_timing(packet->type)) {
            aux_pt_timing_take(&walker->timing, packet, &walker->reader,
                               walker->state == AUX_PT_ON);
            if (AUX_UNLIKELY(packet->type == AUX_PT_CBR))
                aux_pt_note_frequency(walker, (uint16_t)packet->payload);
        } else if (packet->type == AUX_PT_MODE_EXEC) {
            walker->next_mode.exec = (uint8_t)packet->payload;
            after_exec = true;
        } else if (packet->type == AUX_PT_PIP) {
            walker->next_mode.guest = packet->payload & AUX_PT_PIP_GUEST;
            walker->pips++;
        } else if (packet->type != AUX_PT_VMCS && packet->type != AUX_PT_MNT &&
                   packet->type != AUX_PT_SPOILT) {
            break;
        }
    }
    /* With Event Trace, CLI and STI send MODE.Exec and then a FUP of their own address. */
    if (after_exec && packet->type == AUX_PT_FUP && walker->binding == AUX_PT_UNBOUND)
        walker->binding = AUX_PT_BOUND_FLOW;
}

void aux_pt_set_state_flag(struct aux_pt_walker *walker, unsigned flag, bool set)
{
    struct aux_flow *flow = walker->flow;
    flow->state_flags = (uint16_t)(set ? flow->state_flags | flag : flow->state_flags & ~flag);
}

/* A bare trace has one set of images, for the host and its guests alike. */
static bool is_next_in_guest(const struct aux_pt_walker *walker)
{
    return walker->next_mode.guest && walker->config->decoder.attr;
}

void aux_pt_apply_mode(struct aux_pt_walker *walker)
{
    struct aux_flow *flow = walker->flow;
    walker->mode = walker->next_mode;
    const uint8_t exec = walker->mode.exec;
    flow->isa = exec & AUX_PT_EXEC_64   ? AUX_ISA_X86_64
                : exec & AUX_PT_EXEC_32 ? AUX_ISA_X86_32
                                        : AUX_ISA_X86_16;
    flow->block = NULL;
    aux_flow_enter_machine(flow, is_next_in_guest(walker));
    aux_pt_set_state_flag(walker, AUX_FLAG_INTERRUPTS_OFF,
                          walker->config->tells_interrupt_flag && !(exec & AUX_PT_EXEC_IF));
}

void aux_pt_transfer(struct aux_pt_walker *walker, uint64_t target, unsigned flags)
{
    struct aux_flow *flow = walker->flow;
    const unsigned toggle = aux_pt_note_interrupt_flag(walker, target, !flags);
    const unsigned all_flags = flags ? flags : flow->block->last.flags;
    /* As in perf, a sample is of one machine, so a branch between two is a pair of samples. */
    const bool crosses = flow->guest != is_next_in_guest(walker) && target && flow->ip;
    if (flags)
        aux_flow_interrupt(flow, crosses ? 0 : target, flags | toggle);
    else
        aux_flow_branch(flow, crosses ? 0 : target, toggle);
    aux_pt_apply_mode(walker);
    if (crosses)
        aux_flow_interrupt(flow, target, all_flags);
}

void aux_pt_begin_at(struct aux_pt_walker *walker, uint64_t ip, bool enabling)
{
    aux_pt_timing_update_context(&walker->timing, &walker->reader, enabling);
    aux_pt_timing_stamp(&walker->timing);
    if (aux_is_user_address(ip))
        aux_pt_timing_estimate(&walker->timing);
    aux_flow_move(walker->flow, 0);
    aux_flow_enter_machine(walker->flow, is_next_in_guest(walker));
    aux_pt_transfer(walker, ip, AUX_FLAG_TRACE_BEGIN);
    walker->state = AUX_PT_ON;
}

void aux_pt_resume_at(struct aux_pt_walker *walker, uint64_t ip)
{
    struct aux_flow *flow = walker->flow;
    aux_pt_timing_update_context(&walker->timing, &walker->reader, false);
    aux_pt_apply_mode(walker);
    const bool lacked_code =
        walker->gap_cause == AUX_GAP_MISSING_CODE || walker->gap_cause == AUX_GAP_WRONG_BINARY;
    if (!lacked_code || aux_finder_find(flow->finder, &flow->context.view, flow->isa, ip) ||
        aux_flow_region(flow, ip) != walker->gap_region)
        aux_pt_begin_at(walker, ip, false);
}

void aux_pt_end_tracing(struct aux_pt_walker *walker)
{
    aux_flow_move(walker->flow, 0);
    walker->state = AUX_PT_OFF;
}

static uint64_t packet_offset(const struct aux_pt_walker *walker)
{
    const uint8_t *at = walker->packet.start;
    while (at < walker->reader.end && *at == 0)
        at++;
    return aux_segment_file_offset(&walker->segment, at);
}

void aux_pt_lose(struct aux_pt_walker *walker, enum aux_gap_cause cause,
                 const struct aux_region *region)
{
    aux_pt_timing_stamp_gap(&walker->timing, &walker->reader);
    aux_flow_gap(walker->flow, cause, region);
    if (cause == AUX_GAP_BAD_PACKET || cause == AUX_GAP_MISMATCH)
        aux_flow_place_gap(walker->flow, packet_offset(walker));
    walker->state = AUX_PT_LOST;
    walker->returns.depth = 0;
    walker->had_gap = true;
    walker->gap_cause = cause;
    walker->gap_region = region;
}

void aux_pt_lose_at_branch(struct aux_pt_walker *walker, enum aux_gap_cause cause,
                           const struct aux_region *region)
{
    struct aux_flow *flow = walker->flow;
    aux_flow_run_until(flow, flow->ip + aux_block_last(flow->block));
    aux_pt_lose(walker, cause, region);
}

void aux_pt_lose_to_mismatch(struct aux_pt_walker *walker)
{
    aux_pt_lose_at_branch(walker, AUX_GAP_MISMATCH,
                          aux_flow_region(walker->flow, walker->flow->ip));
}

void aux_pt_lose_between_packets(struct aux_pt_walker *walker)
{
    aux_pt_lose(walker, AUX_GAP_MISMATCH, NULL);
}
