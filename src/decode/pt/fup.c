#include "decode/pt/fup.h"

#include "decode/pt/branches.h"
#include "decode/pt/errata.h"
#include "decode/pt/notes.h"
#include "decode/pt/seek.h"

/* Erratum SKD022: the FUP is spurious, and the VM entry at its address does run. */
static bool is_vm_entry(struct aux_pt_walker *walker)
{
    if (!(walker->config->errata & AUX_PT_SKD022))
        return false;
    const struct aux_block *block = aux_flow_block(walker->flow);
    return block && block->instructions == 1 && block->last.flags & AUX_FLAG_VM_ENTRY;
}

static unsigned interrupt_flags(const struct aux_pt_walker *walker, const struct aux_pt_packet *tip,
                                bool aborts)
{
    const unsigned ends = tip->type == AUX_PT_TIP_PGD ? AUX_FLAG_TRACE_END : 0;
    if (aborts)
        return AUX_FLAG_TX_ABORT | ends;
    if (!tip->count)
        return AUX_FLAG_ASYNC | ends;
    const bool leaves_guest = walker->mode.guest && !walker->next_mode.guest;
    return AUX_FLAG_ASYNC | AUX_FLAG_CALL | (leaves_guest ? AUX_FLAG_VM_EXIT : AUX_FLAG_INTERRUPT) |
           ends;
}

/* The flow has reached the FUP of an interrupt or an abort. The next packet says where it went. */
static void take_interrupt(struct aux_pt_walker *walker, bool aborts)
{
    struct aux_flow *flow = walker->flow;
    struct aux_pt_packet packet;
    aux_pt_next_packet(walker, &packet);
    const bool disables = packet.type == AUX_PT_TIP_PGD;
    if (!disables && !(packet.type == AUX_PT_TIP && packet.count)) {
        aux_pt_unread(&walker->reader, &packet);
        if (packet.type != AUX_PT_OVF && packet.type != AUX_PT_BAD &&
            !aux_pt_trace_ends(walker, &packet))
            aux_pt_lose_between_packets(walker);
        return;
    }
    if (disables && !flow->needs.quick && is_vm_entry(walker)) {
        aux_pt_on_disable(walker, &packet);
        return;
    }

    aux_pt_timing_stamp(&walker->timing);
    const unsigned flags = interrupt_flags(walker, &packet, aborts);
    if (flow->needs.quick) {
        struct aux_event *sample = aux_flow_sample(flow);
        sample->flags = (uint16_t)(flags | AUX_FLAG_BRANCH);
        sample->target = packet.payload;
    }
    if (aborts) {
        struct aux_event *note = aux_flow_note(flow, AUX_NOTE_TRANSACTION);
        note->flags = (uint16_t)(flags | AUX_FLAG_BRANCH);
        note->target = packet.payload;
    }
    if (disables) {
        aux_flow_interrupt(flow, packet.payload, flags);
        aux_pt_end_tracing(walker);
        return;
    }
    aux_pt_transfer(walker, packet.payload, flags);
    aux_pt_timing_update_context(&walker->timing, &walker->reader, false);
    if (flow->needs.quick)
        aux_flow_sample(flow);
}

/* Erratum APL12: what follows the FUP shows that tracing is off. */
static bool is_stray_fup(const struct aux_pt_walker *walker)
{
    if (!(walker->config->errata & AUX_PT_APL12))
        return false;
    struct aux_pt_reader ahead = walker->reader;
    struct aux_pt_packet packet;
    do
        aux_pt_read(&ahead, &packet);
    while (packet.type > AUX_PT_FUP && packet.type != AUX_PT_OVF &&
           packet.type != AUX_PT_TRACESTOP);
    return packet.type == AUX_PT_TIP_PGE || packet.type == AUX_PT_TRACESTOP ||
           (packet.type == AUX_PT_END && walker->next.whole && !walker->next.enabled);
}

/* Says whether the flow is now at the FUP's address. */
static bool reach(struct aux_pt_walker *walker, uint64_t ip, enum aux_pt_binding binding)
{
    if (walker->state != AUX_PT_ON)
        return false;
    /* Erratum BDM64: the last branch before an abort may have led us astray. */
    if (walker->flow->needs.quick ||
        (binding == AUX_PT_BOUND_ABORT && walker->config->errata & AUX_PT_BDM64 &&
         !aux_pt_can_reach(walker, ip)))
        aux_flow_move(walker->flow, ip);
    return aux_pt_seek_ip(walker, ip);
}

/* The flow is not known, but the notes that wait still get their address. */
static void take_while_not_on(struct aux_pt_walker *walker, const struct aux_pt_packet *fup,
                              enum aux_pt_binding binding)
{
    aux_flow_move(walker->flow, fup->payload);
    aux_pt_release_notes(walker, fup->start, true);
    aux_flow_move(walker->flow, 0);
    if (walker->state == AUX_PT_OVERFLOWED && binding == AUX_PT_UNBOUND && !is_stray_fup(walker))
        aux_pt_begin_at(walker, fup->payload, true);
    else if (walker->state != AUX_PT_OFF && binding == AUX_PT_BOUND_FLOW)
        aux_pt_resume_at(walker, fup->payload);
    if (walker->state == AUX_PT_ON && walker->flow->needs.quick)
        aux_flow_sample(walker->flow);
}

void aux_pt_on_fup(struct aux_pt_walker *walker, const struct aux_pt_packet *fup)
{
    const enum aux_pt_binding binding = walker->binding;
    walker->binding = AUX_PT_UNBOUND;
    if (!fup->count)
        return;
    if (!reach(walker, fup->payload, binding)) {
        take_while_not_on(walker, fup, binding);
        return;
    }
    aux_pt_release_notes(walker, fup->start, true);
    if (binding == AUX_PT_UNBOUND || binding == AUX_PT_BOUND_ABORT) {
        take_interrupt(walker, binding == AUX_PT_BOUND_ABORT);
        return;
    }
    aux_pt_timing_stamp(&walker->timing);
    aux_flow_mark_time(walker->flow);
    if (walker->flow->needs.quick)
        aux_flow_sample(walker->flow);
    aux_pt_note_interrupt_flag(walker, 0, false);
    aux_pt_apply_mode(walker);
}

/* While tracing is on, the change comes at the address in the FUP that follows. */
void aux_pt_on_tsx(struct aux_pt_walker *walker, uint64_t payload)
{
    struct aux_pt_packet packet;
    aux_pt_next_packet(walker, &packet);
    const bool has_fup = packet.type == AUX_PT_FUP && walker->state != AUX_PT_OFF;
    /* With no flow to walk there, the sample of that address is all that the change can mark. */
    if (walker->flow->needs.quick)
        aux_pt_set_state_flag(walker, AUX_FLAG_IN_TX, payload & AUX_PT_TSX_IN);
    if (has_fup) {
        walker->binding = payload & AUX_PT_TSX_ABORT ? AUX_PT_BOUND_ABORT : AUX_PT_BOUND_FLOW;
        aux_pt_on_fup(walker, &packet);
    } else {
        aux_pt_unread(&walker->reader, &packet);
    }
    aux_pt_set_state_flag(walker, AUX_FLAG_IN_TX, payload & AUX_PT_TSX_IN);
    if (has_fup && !(payload & AUX_PT_TSX_ABORT) && walker->state == AUX_PT_ON)
        aux_flow_note(walker->flow, AUX_NOTE_TRANSACTION);
}
