#include "decode/etm/walker.h"

#include "decode/etm/q.h"

void aux_etm_stamp(struct aux_etm_walker *walker)
{
    if (!walker->ticks)
        return;
    struct aux_flow *flow = walker->flow;
    const uint64_t time = aux_ticks_to_time(walker->timebase, walker->ticks);
    if (time > flow->time) {
        flow->time = time;
        flow->ticks = walker->ticks;
    }
}

static enum aux_isa isa_of(const struct aux_etm_walker *walker, uint64_t address)
{
    if (walker->context.info & AUX_ETM_AARCH64)
        return AUX_ISA_A64;
    return address & AUX_ETM_THUMB ? AUX_ISA_T32 : AUX_ISA_A32;
}

static uint64_t ip_of(const struct aux_etm_walker *walker, uint64_t address)
{
    return aux_wrap_target(isa_of(walker, address), 0, address & ~(uint64_t)AUX_ETM_THUMB);
}

uint64_t aux_etm_address_at(const struct aux_flow *flow, uint64_t ip)
{
    return ip | (flow->isa == AUX_ISA_T32);
}

/* The thread that the context names, or -1. */
static int32_t tid_of(const struct aux_etm_walker *walker)
{
    const enum aux_etm_tid_field field = walker->config->tid_field;
    if (field == AUX_ETM_NO_TID)
        return -1;
    return (int32_t)(field == AUX_ETM_TID_IN_VMID ? walker->context.vmid : walker->context.id);
}

/* As in perf: where the host's kernel is at EL2, what runs at EL1 is a guest's. */
static bool is_in_guest(const struct aux_etm_walker *walker)
{
    return walker->config->tid_field == AUX_ETM_TID_IN_VMID &&
           (walker->context.info & AUX_ETM_LEVEL) == 1;
}

/* A kernel may not keep thread ids in the context. Then the records of the queue have to do. */
static void enter_thread(struct aux_flow *flow, int32_t tid)
{
    const uint64_t time = flow->time ? flow->time : AUX_ANY_TIME;
    if (tid != -1 && aux_machine_context(flow->machine, -1, tid, time).thread)
        aux_flow_enter_thread(flow, tid, time);
    else
        aux_flow_enter_context(flow, time);
}

void aux_etm_enter(struct aux_etm_walker *walker, uint64_t address)
{
    struct aux_flow *flow = walker->flow;
    aux_etm_stamp(walker);
    const int32_t tid = tid_of(walker);
    const bool guest = is_in_guest(walker);
    const bool moved = tid != walker->tid || guest != flow->guest;
    walker->tid = tid;
    flow->guest = guest;
    if (moved ||
        (flow->time && (flow->time >= flow->context.until || flow->context_time == AUX_ANY_TIME)))
        enter_thread(flow, tid);
    flow->isa = isa_of(walker, address);
    aux_flow_move(flow, ip_of(walker, address));
}

static bool follows_system_call(struct aux_etm_walker *walker, uint64_t address)
{
    struct aux_flow *flow = walker->flow;
    const enum aux_isa isa = isa_of(walker, address);
    const uint64_t before = ip_of(walker, address) - (isa == AUX_ISA_T32 ? 2 : 4);
    const struct aux_place *place = aux_finder_find(flow->finder, &flow->context.view, isa, before);
    return place && place->block->instructions == 1 && place->block->last.exit == AUX_EXIT_TRAP;
}

/* As in perf, an exception return to just after a system call is the return from that call. */
static void take_branch(struct aux_etm_walker *walker, uint64_t address)
{
    struct aux_flow *flow = walker->flow;
    const bool far = flow->block->last.exit == AUX_EXIT_FAR;
    const size_t events = flow->batch->events.count;
    aux_flow_branch(flow, ip_of(walker, address), 0);
    if (far && flow->batch->events.count > events && follows_system_call(walker, address))
        AUX_LAST(&flow->batch->events).flags ^= AUX_FLAG_INTERRUPT | AUX_FLAG_SYSCALL;
}

static void divert(struct aux_etm_walker *walker, uint64_t target, unsigned extra_flags)
{
    const unsigned flags = walker->diversion | extra_flags;
    if (flags & AUX_FLAG_TX_ABORT) {
        struct aux_event *note = aux_flow_note(walker->flow, AUX_NOTE_TRANSACTION);
        note->flags = (uint16_t)(flags | AUX_FLAG_BRANCH);
        note->target = target;
    }
    aux_flow_interrupt(walker->flow, target, flags);
}

/* Control has left for a place that the trace will not give. */
static void leave(struct aux_etm_walker *walker, unsigned flags)
{
    struct aux_flow *flow = walker->flow;
    if (walker->state == AUX_ETM_DIVERTED) {
        const uint64_t ip = flow->ip;
        divert(walker, 0, flags);
        aux_flow_move(flow, ip);
    } else if (walker->state == AUX_ETM_SKIPPED) {
        aux_flow_gap(flow, AUX_GAP_UNTRACED_PATH, NULL);
    } else {
        const uint64_t ip = flow->ip + aux_block_last(flow->block);
        aux_flow_branch(flow, 0, flags);
        aux_flow_move(flow, ip);
    }
    aux_etm_set_state(walker, AUX_ETM_OFF);
}

static void finish_q(struct aux_etm_walker *walker, uint64_t ip)
{
    aux_etm_set_state(walker, AUX_ETM_ON);
    if (!aux_etm_retrace(walker->flow, walker->skipped, ip))
        aux_etm_lose(walker, AUX_GAP_UNTRACED_PATH, NULL);
}

void aux_etm_arrive(struct aux_etm_walker *walker, uint64_t address)
{
    struct aux_flow *flow = walker->flow;
    const uint64_t ip = ip_of(walker, address);
    if (walker->state == AUX_ETM_BRANCHED || walker->state == AUX_ETM_CALLED)
        take_branch(walker, address);
    else if (walker->state == AUX_ETM_DIVERTED)
        divert(walker, ip, 0);
    else if (walker->state == AUX_ETM_SKIPPED)
        finish_q(walker, ip);
    else if (walker->state == AUX_ETM_ON && ip != flow->ip)
        aux_etm_lose_to_mismatch(walker);

    walker->address = address;
    if (walker->state >= AUX_ETM_ON) {
        aux_etm_enter(walker, address);
        aux_etm_set_state(walker, AUX_ETM_ON);
    } else {
        walker->state = AUX_ETM_READY;
    }
}

/*
 * A timestamp dates the element before it, and the trace may have been off for long. So the next
 * one is a better guide than the last, if it comes before the next Trace On.
 */
static uint64_t ticks_while_on(struct aux_etm_walker *walker)
{
    if (walker->element_start < walker->searched)
        return walker->ticks;
    struct aux_etm_speculation *speculation = &walker->speculation;
    struct aux_etm_reader ahead = walker->reader;
    ahead.end = walker->segment.limit;
    for (uint32_t index = speculation->first;;) {
        struct aux_etm_packet packet;
        if (index != speculation->end)
            packet = *aux_etm_waiting(speculation, index++);
        else
            aux_etm_read(&ahead, &packet);
        walker->searched = packet.start;
        if (packet.type == AUX_ETM_TIMESTAMP)
            return packet.value;
        if (packet.type == AUX_ETM_TRACE_ON || packet.type >= AUX_ETM_BAD)
            return walker->ticks;
    }
}

/* Whether the flow is in the very code whose lack caused the gap. */
static bool still_lacks_code(const struct aux_etm_walker *walker)
{
    struct aux_flow *flow = walker->flow;
    return walker->in_gap &&
           (walker->gap_cause == AUX_GAP_MISSING_CODE ||
            walker->gap_cause == AUX_GAP_WRONG_BINARY) &&
           !aux_flow_block(flow) && aux_flow_region(flow, flow->ip) == walker->gap_region;
}

static void start(struct aux_etm_walker *walker, bool needs_code)
{
    struct aux_flow *flow = walker->flow;
    if (walker->bearings.traced_on && walker->ticks && !walker->dated && !walker->leaving)
        walker->ticks = ticks_while_on(walker);
    aux_etm_enter(walker, walker->address);
    if (needs_code && still_lacks_code(walker)) {
        aux_etm_set_state(walker, AUX_ETM_LOST);
        return;
    }
    aux_flow_end_gap(flow, flow->time);
    if (walker->begins)
        aux_flow_interrupt(flow, flow->ip, AUX_FLAG_TRACE_BEGIN);
    else
        aux_flow_mark_time(flow);
    walker->begins = walker->in_gap = false;
    aux_etm_set_state(walker, AUX_ETM_ON);
}

static void supply_target(struct aux_etm_walker *walker)
{
    const struct aux_flow *flow = walker->flow;
    const bool may_return = walker->state == AUX_ETM_BRANCHED && walker->config->return_stack;
    if (may_return && walker->returns.depth)
        aux_etm_arrive(walker, aux_etm_pop_return(&walker->returns));
    else if (may_return && walker->had_gap)
        aux_etm_lose(walker, walker->gap_cause, walker->gap_region);
    else
        aux_etm_lose(walker, AUX_GAP_MISMATCH,
                     walker->state == AUX_ETM_OFF ? NULL : aux_flow_region(flow, flow->ip));
}

bool aux_etm_prepare(struct aux_etm_walker *walker, bool needs_code)
{
    if (walker->state == AUX_ETM_READY)
        start(walker, needs_code);
    else if (walker->state == AUX_ETM_OFF || aux_etm_awaits_address(walker))
        supply_target(walker);
    return walker->state == AUX_ETM_ON;
}

void aux_etm_stop(struct aux_etm_walker *walker)
{
    /* It was on as the segment before handed over. */
    if (walker->state == AUX_ETM_READY && !walker->begins)
        start(walker, false);
    if (aux_etm_awaits_address(walker))
        leave(walker, AUX_FLAG_TRACE_END);
    else if (walker->state == AUX_ETM_ON)
        aux_flow_interrupt(walker->flow, 0, AUX_FLAG_TRACE_END);
    aux_flow_move(walker->flow, 0);
    aux_etm_set_state(walker, AUX_ETM_OFF);
    walker->begins = true;
    walker->in_gap = false;
}

static void open_gap(struct aux_etm_walker *walker, enum aux_gap_cause cause,
                     const struct aux_region *region)
{
    struct aux_flow *flow = walker->flow;
    aux_etm_stamp(walker);
    aux_flow_gap(flow, cause, region);
    if (cause == AUX_GAP_BAD_PACKET || cause == AUX_GAP_MISMATCH ||
        cause == AUX_GAP_WRONG_CONFIGURATION)
        aux_flow_place_gap(flow, aux_segment_file_offset(&walker->segment, walker->element_start));
    aux_etm_set_state(walker, AUX_ETM_LOST);
    walker->returns.depth = 0;
    walker->begins = walker->had_gap = walker->in_gap = true;
    walker->gap_cause = cause;
    walker->gap_region = region;
}

void aux_etm_lose(struct aux_etm_walker *walker, enum aux_gap_cause cause,
                  const struct aux_region *region)
{
    if (aux_etm_awaits_address(walker))
        leave(walker, 0);
    open_gap(walker, cause, region);
}

void aux_etm_lose_to_mismatch(struct aux_etm_walker *walker)
{
    open_gap(walker, AUX_GAP_MISMATCH, aux_flow_region(walker->flow, walker->flow->ip));
}

const struct aux_block *aux_etm_block(struct aux_etm_walker *walker)
{
    struct aux_flow *flow = walker->flow;
    const struct aux_block *block = aux_flow_block(flow);
    if (AUX_LIKELY(block && block->instructions))
        return block;
    const struct aux_region *region = aux_flow_region(flow, flow->ip);
    open_gap(walker, block ? AUX_GAP_BAD_INSTRUCTION : aux_why_no_code(region), region);
    return NULL;
}
