#include "decode/pt/walk.h"

#include "decode/pt/branches.h"
#include "decode/pt/fast.h"
#include "decode/pt/fup.h"
#include "decode/pt/hop.h"
#include "decode/pt/notes.h"
#include "decode/pt/seek.h"

static void on_overflow(struct aux_pt_walker *walker)
{
    aux_pt_lose(walker, AUX_GAP_OVERFLOW, NULL);
    walker->state = AUX_PT_OVERFLOWED;
    walker->binding = AUX_PT_UNBOUND;
    walker->held = NULL;
    walker->flow->ticks = walker->timing.clock.now;
    aux_pt_set_state_flag(walker, AUX_FLAG_IN_TX, false);
}

static void on_bad_packet(struct aux_pt_walker *walker)
{
    aux_pt_lose(walker, AUX_GAP_BAD_PACKET, NULL);
    walker->reader.at = walker->reader.end;
}

/* The seam. The next segment starts at the FUP of its PSB+, so this one walks on to there. */
static void on_end(struct aux_pt_walker *walker)
{
    if (walker->reader.end == walker->limit)
        return;
    if (walker->reader.at != walker->reader.end) {
        on_bad_packet(walker);
        return;
    }
    aux_pt_timing_finish(&walker->timing, walker->state == AUX_PT_ON);
    if (walker->state != AUX_PT_ON || walker->flow->needs.quick)
        return;
    const struct aux_pt_psb *next = &walker->next;
    const bool same_mode =
        !((walker->next_mode.exec ^ next->exec) & (AUX_PT_EXEC_64 | AUX_PT_EXEC_32));
    if (next->enabled ? aux_pt_seek_ip(walker, next->ip) && !same_mode : next->whole)
        aux_pt_lose_between_packets(walker);
}

static void on_branch_packet(struct aux_pt_walker *walker, const struct aux_pt_packet *packet)
{
    if (AUX_UNLIKELY(walker->held))
        aux_pt_release_notes(walker, packet->start, false);
    if (AUX_UNLIKELY(walker->flow->needs.quick)) {
        if (packet->type != AUX_PT_TNT)
            aux_pt_hop(walker, packet);
    } else if (packet->type == AUX_PT_TNT) {
        aux_pt_on_tnt(walker, packet);
    } else if (packet->type == AUX_PT_TIP) {
        aux_pt_on_tip(walker, packet);
    } else if (packet->type == AUX_PT_TIP_PGE) {
        aux_pt_on_enable(walker, packet);
    } else {
        aux_pt_on_disable(walker, packet);
    }
}

static void on_packet(struct aux_pt_walker *walker, const struct aux_pt_packet *packet)
{
    if (AUX_LIKELY(packet->type >= AUX_PT_TNT && packet->type <= AUX_PT_TIP_PGD)) {
        on_branch_packet(walker, packet);
        return;
    }
    switch (packet->type) {
    case AUX_PT_FUP:
        aux_pt_on_fup(walker, packet);
        break;
    case AUX_PT_MODE_TSX:
        aux_pt_on_tsx(walker, packet->payload);
        break;
    case AUX_PT_OVF:
        on_overflow(walker);
        break;
    case AUX_PT_TRACESTOP:
        aux_pt_end_tracing(walker);
        break;
    case AUX_PT_BAD:
        on_bad_packet(walker);
        break;
    case AUX_PT_END:
        on_end(walker);
        break;
    default:
        aux_pt_on_aside(walker, packet);
        break;
    }
}

static void take_psb(struct aux_pt_walker *walker, const struct aux_pt_psb *psb, uint64_t position)
{
    struct aux_flow *flow = walker->flow;
    walker->state = psb->enabled ? AUX_PT_ON : AUX_PT_OFF;
    walker->next_mode = (struct aux_pt_mode){psb->exec, psb->guest};
    aux_pt_apply_mode(walker);
    aux_pt_set_state_flag(walker, AUX_FLAG_IN_TX, psb->tsx & AUX_PT_TSX_IN);
    aux_flow_move(flow, psb->enabled ? psb->ip : 0);
    aux_flow_mark_time(flow);
    aux_pt_note_sync(walker, position);
    aux_pt_note_frequency(walker, psb->cbr);
    if (flow->needs.quick && psb->enabled)
        aux_flow_sample(flow);
    if (flow->needs.quick > 1)
        walker->reader.at = walker->reader.end;
}

/* Goes over the packets up to `until` again, only for the state that they leave. */
static void replay(struct aux_pt_walker *walker, const uint8_t *until)
{
    struct aux_flow *flow = walker->flow;
    const struct aux_needs needs = flow->needs;
    const uint8_t *const end = walker->reader.end;
    flow->needs = (struct aux_needs){.quick = needs.quick};
    walker->reader.end = AUX_MAX(until, walker->reader.at);
    struct aux_pt_packet *packet = &walker->packet;
    for (aux_pt_next_packet(walker, packet); packet->type != AUX_PT_END;
         aux_pt_next_packet(walker, packet)) {
        on_packet(walker, packet);
        walker->pips = 0;
    }
    walker->reader.end = end;
    flow->needs = needs;
    aux_flow_discard(flow);
}

void aux_pt_begin(void *self, const struct aux_decoder *decoder, const struct aux_segment *segment,
                  struct aux_flow *flow)
{
    const struct aux_pt_config *config = aux_pt_config_of(decoder);
    if (config->lacks_tnt && !flow->needs.quick)
        flow->needs.quick = 1;
    struct aux_pt_walker *walker = self;
    struct aux_pt_reader ahead = {
        .at = segment->end, .end = segment->limit, .errata = config->errata};
    *walker = (struct aux_pt_walker){
        .config = config,
        .flow = flow,
        .reader = {.at = segment->begin, .end = segment->end, .errata = config->errata},
        .limit = segment->limit,
        .next = aux_pt_read_psb(&ahead),
        .tnt = {.type = AUX_PT_TNT},
        .value_end = segment->begin,
        .switch_ip = aux_machine_switch_ip(flow->machine),
        .plain_until = segment->begin,
        .packet = {.start = segment->begin},
        .segment = *segment,
    };
    const struct aux_pt_psb psb = aux_pt_read_psb(&walker->reader);
    aux_pt_timing_init(&walker->timing, config, segment, &walker->reader, &walker->next, flow);
    take_psb(walker, &psb, segment->position);
    if (segment->decoded)
        replay(walker, segment->decoded);
}

/* An overflow takes timing packets too, so a clock that has stood still cannot date its end. */
static void end_gap_if_resumed(struct aux_pt_walker *walker)
{
    struct aux_flow *flow = walker->flow;
    if (walker->state == AUX_PT_LOST || walker->state == AUX_PT_OVERFLOWED)
        return;
    const uint64_t flow_time = flow->time;
    aux_pt_timing_stamp_gap(&walker->timing, &walker->reader);
    if (walker->gap_cause != AUX_GAP_OVERFLOW ||
        aux_pt_timing_now(&walker->timing) > flow->batch->events.items[flow->open_gap - 1].time)
        aux_flow_end_gap(flow, flow->time);
    flow->time = flow_time;
}

bool aux_pt_walk(void *self)
{
    struct aux_pt_walker *walker = self;
    while (!aux_flow_is_full(walker->flow) || aux_flow_awaits_gap_end(walker->flow)) {
        aux_pt_walk_fast(walker);
        if (walker->flow->waits)
            break;
        aux_pt_next_packet(walker, &walker->packet);
        on_packet(walker, &walker->packet);
        walker->pips = 0;
        if (AUX_UNLIKELY(walker->flow->open_gap))
            end_gap_if_resumed(walker);
        if (walker->packet.type == AUX_PT_END)
            return true;
    }
    return false;
}
