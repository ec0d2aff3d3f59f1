#include "decode/pt/walk.h"

#include "decode/pt/count.h"
#include "decode/pt/errata.h"
#include "decode/pt/seek.h"

static bool is_user_address(uint64_t ip)
{
    return ip && (int64_t)ip > 0;
}

static void set_state_flag(struct aux_flow *flow, unsigned flag, bool set)
{
    flow->state_flags = (uint16_t)(set ? flow->state_flags | flag : flow->state_flags & ~flag);
}

/* Puts the waiting MODE.Exec and PIP in force. */
static void apply_mode(struct aux_pt_walker *walker)
{
    struct aux_flow *flow = walker->flow;
    const uint8_t exec = walker->exec = walker->next_exec;
    flow->isa = exec & AUX_PT_EXEC_64   ? AUX_ISA_X86_64
                : exec & AUX_PT_EXEC_32 ? AUX_ISA_X86_32
                                        : AUX_ISA_X86_16;
    flow->block = NULL;
    walker->guest = walker->next_guest;
    set_state_flag(flow, AUX_FLAG_INTERRUPTS_OFF,
                   walker->config->tells_interrupt_flag && !(exec & AUX_PT_EXEC_IF));
}

/* The flag for a branch at which the waiting MODE.Exec comes into force. */
static unsigned toggle_flag(const struct aux_pt_walker *walker)
{
    const bool toggles = (walker->exec ^ walker->next_exec) & AUX_PT_EXEC_IF;
    return toggles && walker->config->tells_interrupt_flag ? AUX_FLAG_INTERRUPTS_TOGGLED : 0;
}

/* Reads on to a packet that needs the walk's attention, and takes note of those before it. */
static AUX_ALWAYS_INLINE void next_packet(struct aux_pt_walker *walker,
                                          struct aux_pt_packet *packet)
{
    bool after_exec = false;
    for (;;) {
        aux_pt_read(&walker->reader, packet);
        if (aux_pt_is_timing(packet->type)) {
            aux_pt_timing_take(&walker->timing, packet, &walker->reader);
        } else if (packet->type == AUX_PT_MODE_EXEC) {
            walker->next_exec = (uint8_t)packet->payload;
            after_exec = true;
        } else if (packet->type == AUX_PT_PIP) {
            walker->next_guest = packet->payload & AUX_PT_PIP_GUEST;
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

static void lose_to_mismatch(struct aux_pt_walker *walker)
{
    struct aux_flow *flow = walker->flow;
    const struct aux_region *region = aux_flow_region(flow, flow->ip);
    if (flow->block && flow->block->instructions)
        aux_pt_lose_at_branch(walker, AUX_GAP_MISMATCH, region);
    else
        aux_pt_lose(walker, AUX_GAP_MISMATCH, region);
}

/* Something is missing between two packets, and no instruction is to blame. */
static void lose_between_packets(struct aux_pt_walker *walker)
{
    aux_pt_lose(walker, AUX_GAP_MISMATCH, NULL);
}

/* Tracing starts at `ip`, or a gap ends there. */
static void begin_at(struct aux_pt_walker *walker, uint64_t ip, bool enabling)
{
    aux_pt_timing_update_context(&walker->timing, &walker->reader, enabling);
    aux_pt_timing_stamp(&walker->timing);
    if (is_user_address(ip))
        aux_pt_timing_estimate(&walker->timing);
    apply_mode(walker);
    aux_flow_interrupt(walker->flow, ip, AUX_FLAG_TRACE_BEGIN);
    walker->state = AUX_PT_ON;
}

/* A gap in code that we lack goes on for as long as the program stays in that code. */
static void resume_at(struct aux_pt_walker *walker, uint64_t ip)
{
    struct aux_flow *flow = walker->flow;
    aux_pt_timing_update_context(&walker->timing, &walker->reader, false);
    apply_mode(walker);
    const bool lacked_code =
        walker->gap_cause == AUX_GAP_MISSING_CODE || walker->gap_cause == AUX_GAP_WRONG_BINARY;
    if (!lacked_code || aux_finder_find(flow->finder, &flow->context.view, flow->isa, ip) ||
        aux_flow_region(flow, ip) != walker->gap_region)
        begin_at(walker, ip, false);
}

static void end_tracing(struct aux_pt_walker *walker)
{
    aux_flow_move(walker->flow, 0);
    walker->state = AUX_PT_OFF;
}

/* The kernel may have switched threads before it lets the program go on. */
static void before_far_transfer(struct aux_pt_walker *walker, uint64_t target)
{
    struct aux_flow *flow = walker->flow;
    struct aux_block *block = flow->block;
    aux_pt_timing_update_context(&walker->timing, &walker->reader, false);
    flow->block = block;
    if (!is_user_address(flow->ip) && is_user_address(target))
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
    aux_flow_branch(walker->flow, tip->payload, toggle_flag(walker));
    if (aux_pt_mode_waits(walker))
        apply_mode(walker);
}

/* The trace unit may hold back the TIP of an indirect branch until its TNT packet is full. */
static bool take_deferred_tip(struct aux_pt_walker *walker)
{
    struct aux_pt_packet packet;
    next_packet(walker, &packet);
    if (packet.type == AUX_PT_TIP && packet.count) {
        take_tip(walker, &packet);
        return true;
    }
    aux_pt_unread(&walker->reader, &packet);
    const bool trace_ends = packet.type == AUX_PT_END && walker->reader.end == walker->limit;
    if (packet.type == AUX_PT_OVF || trace_ends) {
        struct aux_flow *flow = walker->flow;
        aux_flow_run_until(flow, flow->ip + aux_block_last(flow->block));
    } else {
        lose_to_mismatch(walker);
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
        lose_to_mismatch(walker);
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

static void on_tnt(struct aux_pt_walker *walker, const struct aux_pt_packet *tnt)
{
    if (walker->state == AUX_PT_OFF && tnt->count)
        lose_between_packets(walker);
    if (walker->state != AUX_PT_ON) {
        /* Erratum SKD010: the FUP after an OVF was dropped, so the next is about something else. */
        if (walker->state == AUX_PT_OVERFLOWED)
            walker->state = AUX_PT_LOST;
        return;
    }
    for (unsigned left = tnt->count; left > 0; left--)
        if (!take_bit(walker, tnt->payload >> (left - 1) & 1))
            return;
}

static void on_tip(struct aux_pt_walker *walker, const struct aux_pt_packet *tip)
{
    if (walker->state == AUX_PT_OFF)
        lose_between_packets(walker);
    if (walker->state == AUX_PT_ON && aux_pt_seek_decision(walker)) {
        if (tip->count && walker->flow->block->last.exit != AUX_EXIT_CONDITIONAL) {
            take_tip(walker, tip);
            return;
        }
        lose_to_mismatch(walker);
    }
    if (tip->count)
        resume_at(walker, tip->payload);
}

static void on_enable(struct aux_pt_walker *walker, const struct aux_pt_packet *pge)
{
    if (walker->state == AUX_PT_ON || !pge->count)
        lose_between_packets(walker);
    if (pge->count)
        begin_at(walker, pge->payload, true);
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
        lose_to_mismatch(walker);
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

static void on_disable(struct aux_pt_walker *walker, const struct aux_pt_packet *pgd)
{
    if (walker->state == AUX_PT_ON && aux_pt_seek_exit(walker, pgd))
        take_exit(walker, pgd);
    end_tracing(walker);
}

/* Erratum SKD022: the FUP is spurious, and the VM entry at its address does run. */
static bool is_vm_entry(struct aux_pt_walker *walker)
{
    if (!(walker->config->errata & AUX_PT_SKD022))
        return false;
    const struct aux_block *block = aux_flow_block(walker->flow);
    return block && block->instructions == 1 && block->last.flags & AUX_FLAG_VM_ENTRY;
}

/* The flow has reached the FUP of an interrupt or an abort. The next packet says where it went. */
static void take_interrupt(struct aux_pt_walker *walker, bool aborts)
{
    struct aux_pt_packet packet;
    next_packet(walker, &packet);
    const bool disables = packet.type == AUX_PT_TIP_PGD;
    if (!disables && !(packet.type == AUX_PT_TIP && packet.count)) {
        aux_pt_unread(&walker->reader, &packet);
        const bool trace_ends = packet.type == AUX_PT_END && walker->reader.end == walker->limit;
        if (packet.type != AUX_PT_OVF && packet.type != AUX_PT_BAD && !trace_ends)
            lose_between_packets(walker);
        return;
    }
    if (disables && is_vm_entry(walker)) {
        on_disable(walker, &packet);
        return;
    }

    unsigned flags = aborts         ? AUX_FLAG_TX_ABORT
                     : packet.count ? AUX_FLAG_ASYNC | AUX_FLAG_CALL | AUX_FLAG_INTERRUPT
                                    : AUX_FLAG_ASYNC;
    if (!aborts && packet.count && walker->guest && !walker->next_guest)
        flags ^= AUX_FLAG_INTERRUPT | AUX_FLAG_VM_EXIT;
    flags |= disables ? AUX_FLAG_TRACE_END : toggle_flag(walker);
    aux_pt_timing_stamp(&walker->timing);
    aux_flow_interrupt(walker->flow, packet.payload, flags);
    if (disables) {
        end_tracing(walker);
    } else {
        aux_pt_timing_update_context(&walker->timing, &walker->reader, false);
        apply_mode(walker);
    }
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

static void on_fup(struct aux_pt_walker *walker, const struct aux_pt_packet *fup)
{
    struct aux_flow *flow = walker->flow;
    const enum aux_pt_binding binding = walker->binding;
    walker->binding = AUX_PT_UNBOUND;
    if (!fup->count)
        return;
    /* Erratum BDM64: the last branch before an abort may have led us astray. */
    if (walker->state == AUX_PT_ON && binding == AUX_PT_BOUND_ABORT &&
        walker->config->errata & AUX_PT_BDM64 && !aux_pt_can_reach(walker, fup->payload))
        aux_flow_move(flow, fup->payload);

    if (walker->state == AUX_PT_ON && aux_pt_seek_ip(walker, fup->payload)) {
        if (binding == AUX_PT_UNBOUND || binding == AUX_PT_BOUND_ABORT) {
            take_interrupt(walker, binding == AUX_PT_BOUND_ABORT);
        } else {
            aux_pt_timing_stamp(&walker->timing);
            aux_flow_mark_time(flow);
            apply_mode(walker);
        }
    } else if (walker->state == AUX_PT_OVERFLOWED && binding == AUX_PT_UNBOUND) {
        if (!is_stray_fup(walker))
            begin_at(walker, fup->payload, true);
    } else if (walker->state != AUX_PT_OFF && binding == AUX_PT_BOUND_FLOW) {
        resume_at(walker, fup->payload);
    }
}

/* While tracing is on, the change comes at the address in the FUP that follows. */
static void on_tsx(struct aux_pt_walker *walker, uint64_t payload)
{
    struct aux_pt_packet packet;
    next_packet(walker, &packet);
    if (packet.type == AUX_PT_FUP && walker->state != AUX_PT_OFF) {
        walker->binding = payload & AUX_PT_TSX_ABORT ? AUX_PT_BOUND_ABORT : AUX_PT_BOUND_FLOW;
        on_fup(walker, &packet);
    } else {
        aux_pt_unread(&walker->reader, &packet);
    }
    set_state_flag(walker->flow, AUX_FLAG_IN_TX, payload & AUX_PT_TSX_IN);
}

static void on_overflow(struct aux_pt_walker *walker)
{
    aux_pt_lose(walker, AUX_GAP_OVERFLOW, NULL);
    walker->state = AUX_PT_OVERFLOWED;
    walker->binding = AUX_PT_UNBOUND;
    walker->flow->ticks = walker->timing.clock.now;
    set_state_flag(walker->flow, AUX_FLAG_IN_TX, false);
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
    if (walker->state != AUX_PT_ON)
        return;
    const struct aux_pt_psb *next = &walker->next;
    const bool same_mode = !((walker->next_exec ^ next->exec) & (AUX_PT_EXEC_64 | AUX_PT_EXEC_32));
    if (next->enabled ? aux_pt_seek_ip(walker, next->ip) && !same_mode : next->whole)
        lose_between_packets(walker);
}

static void on_packet(struct aux_pt_walker *walker, const struct aux_pt_packet *packet)
{
    switch (packet->type) {
    case AUX_PT_TNT:
        on_tnt(walker, packet);
        break;
    case AUX_PT_TIP:
        on_tip(walker, packet);
        break;
    case AUX_PT_TIP_PGE:
        on_enable(walker, packet);
        break;
    case AUX_PT_TIP_PGD:
        on_disable(walker, packet);
        break;
    case AUX_PT_FUP:
        on_fup(walker, packet);
        break;
    case AUX_PT_MODE_TSX:
        on_tsx(walker, packet->payload);
        break;
    case AUX_PT_OVF:
        on_overflow(walker);
        break;
    case AUX_PT_TRACESTOP:
        end_tracing(walker);
        break;
    case AUX_PT_BAD:
        on_bad_packet(walker);
        break;
    case AUX_PT_END:
        on_end(walker);
        break;
    default:
        if (packet->fup_follows)
            walker->binding = packet->type == AUX_PT_PTW ? AUX_PT_BOUND_FLOW : AUX_PT_BOUND_EVENT;
        break;
    }
}

void aux_pt_begin(void *self, const struct aux_decoder *decoder, const struct aux_segment *segment,
                  struct aux_flow *flow)
{
    const struct aux_pt_config *config = aux_pt_config_of(decoder);
    struct aux_pt_walker *walker = self;
    struct aux_pt_reader ahead = {
        .at = segment->end, .end = segment->limit, .errata = config->errata};
    *walker = (struct aux_pt_walker){
        .config = config,
        .flow = flow,
        .reader = {.at = segment->begin, .end = segment->end, .errata = config->errata},
        .limit = segment->limit,
        .next = aux_pt_read_psb(&ahead),
        .plain_until = segment->begin,
    };
    const struct aux_pt_psb psb = aux_pt_read_psb(&walker->reader);
    aux_pt_timing_init(&walker->timing, config, segment, &walker->reader, &walker->next, flow);
    walker->state = psb.enabled ? AUX_PT_ON : AUX_PT_OFF;
    walker->next_exec = psb.exec;
    walker->next_guest = psb.guest;
    apply_mode(walker);
    set_state_flag(flow, AUX_FLAG_IN_TX, psb.tsx & AUX_PT_TSX_IN);
    aux_flow_move(flow, psb.enabled ? psb.ip : 0);
    aux_flow_mark_time(flow);
}

bool aux_pt_walk(void *self)
{
    struct aux_pt_walker *walker = self;
    const bool only_counts = aux_flow_only_counts(walker->flow);
    while (!aux_flow_is_full(walker->flow)) {
        if (only_counts)
            aux_pt_count(walker);
        struct aux_pt_packet packet;
        next_packet(walker, &packet);
        on_packet(walker, &packet);
        walker->pips = 0;
        if (packet.type == AUX_PT_END)
            return true;
    }
    return false;
}
