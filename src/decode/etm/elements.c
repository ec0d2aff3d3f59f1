#include "decode/etm/elements.h"

#include "decode/etm/etm.h"

static bool takes_atom(const struct aux_etm_walker *walker, const struct aux_block *block)
{
    return aux_takes_atom(block->last.exit) ||
           (block->last.exit == AUX_EXIT_WAIT && walker->config->waits_are_p0);
}

/* Some cores give N to a jump to the next instruction. Any AArch32 branch may be conditional. */
static bool may_fall_through(const struct aux_flow *flow)
{
    const struct aux_insn *last = &flow->block->last;
    return flow->isa != AUX_ISA_A64 || last->exit < AUX_EXIT_DIRECT ||
           last->exit == AUX_EXIT_CONDITIONAL ||
           (last->exit == AUX_EXIT_DIRECT && !last->displacement);
}

/*
 * A branch with no condition has an N atom, so the code is not what ran. Arm's decoders go on past
 * it. So does the walk, after a gap, in order that its totals can be compared with theirs.
 */
static void pass_unconditional_branch(struct aux_etm_walker *walker)
{
    struct aux_flow *flow = walker->flow;
    const uint64_t branch = flow->ip + aux_block_last(flow->block);
    aux_flow_follow(flow, false);
    const uint64_t next = flow->ip;
    aux_flow_move(flow, branch);
    aux_etm_lose_to_mismatch(walker);
    aux_etm_arrive(walker, next);
}

/* The last instruction of the flow's block has an atom. */
static void take_atom(struct aux_etm_walker *walker, bool executed)
{
    struct aux_flow *flow = walker->flow;
    const struct aux_block *block = flow->block;
    if (!executed && !may_fall_through(flow)) {
        pass_unconditional_branch(walker);
        return;
    }
    if (executed && walker->config->return_stack && aux_is_plain_call(block->last.flags))
        aux_etm_push_return(&walker->returns, aux_etm_address_at(flow, flow->ip + block->size), 1);
    if (!executed || block->last.exit < AUX_EXIT_DIRECT)
        aux_flow_follow(flow, false);
    else if (block->last.exit == AUX_EXIT_EXCHANGE)
        aux_flow_exchange(flow);
    else if (block->last.exit <= AUX_EXIT_CONDITIONAL)
        aux_flow_follow(flow, true);
    else
        aux_etm_set_state(walker, AUX_ETM_BRANCHED);
}

/* The flow's block, on the way from `start` to one element. NULL, with a gap, if there is none. */
static const struct aux_block *block_of_run(struct aux_etm_walker *walker, uint64_t start)
{
    const struct aux_flow *flow = walker->flow;
    if (AUX_LIKELY(flow->ip - start < AUX_ETM_LONGEST_RUN))
        return aux_etm_block(walker);
    aux_etm_lose(walker, AUX_GAP_BAD_INSTRUCTION, aux_flow_region(flow, flow->ip));
    return NULL;
}

const struct aux_block *aux_etm_reach_atom(struct aux_etm_walker *walker)
{
    const uint64_t start = walker->flow->ip;
    const struct aux_block *block;
    while ((block = block_of_run(walker, start)) && !takes_atom(walker, block))
        aux_flow_follow(walker->flow, false);
    return block;
}

void aux_etm_on_atoms(struct aux_etm_walker *walker, struct aux_etm_atoms atoms)
{
    for (; atoms.count && aux_etm_prepare(walker, true); atoms.count--, atoms.bits >>= 1)
        if (aux_etm_reach_atom(walker))
            take_atom(walker, atoms.bits & 1);
}

static uint64_t ip_in_flow(const struct aux_flow *flow, uint64_t address)
{
    return aux_wrap_target(flow->isa, 0, address & ~(uint64_t)AUX_ETM_THUMB);
}

/* Runs on to `ip`, with no P0 instruction on the way. A system call that ends there is left. */
static void run_to_exception(struct aux_etm_walker *walker, uint64_t ip, bool call)
{
    struct aux_flow *flow = walker->flow;
    const uint64_t start = flow->ip;
    while (flow->ip < ip) {
        const struct aux_block *block = block_of_run(walker, start);
        if (!block)
            return;
        if (aux_flow_block_has(flow, ip)) {
            aux_flow_run_until(flow, ip);
        } else if (call && block->last.exit == AUX_EXIT_TRAP && flow->ip + block->size == ip) {
            aux_etm_set_state(walker, AUX_ETM_CALLED);
            return;
        } else if (takes_atom(walker, block) || flow->ip + block->size > ip) {
            break;
        } else {
            aux_flow_follow(flow, false);
        }
    }
    if (flow->ip != ip)
        aux_etm_lose_to_mismatch(walker);
}

static uint16_t exception_flags(const struct aux_etm_packet *exception)
{
    const unsigned asynchronous = 1 << AUX_ETM_RESET | 1 << AUX_ETM_DEBUG_HALT |
                                  1 << AUX_ETM_SYSTEM_ERROR | 1 << AUX_ETM_INSTRUCTION_DEBUG |
                                  1 << AUX_ETM_DATA_DEBUG | 1 << AUX_ETM_IRQ | 1 << AUX_ETM_FIQ;
    if (exception->type == AUX_ETM_TRANSACTION_FAILURE)
        return AUX_FLAG_TX_ABORT;
    const bool async =
        exception->exception <= AUX_ETM_FIQ && asynchronous >> exception->exception & 1;
    return AUX_FLAG_CALL | AUX_FLAG_INTERRUPT | (async ? AUX_FLAG_ASYNC : 0);
}

/* Brings the flow to an exception's preferred return address, with a gap if it cannot get there. */
static void reach_exception(struct aux_etm_walker *walker, const struct aux_etm_packet *exception)
{
    if (exception->at_target || walker->state == AUX_ETM_OFF)
        aux_etm_arrive(walker, exception->address);
    if (aux_etm_prepare(walker, true))
        run_to_exception(walker, ip_in_flow(walker->flow, exception->address),
                         exception->type == AUX_ETM_EXCEPTION &&
                             exception->exception == AUX_ETM_CALL);
    if (walker->state == AUX_ETM_LOST) {
        aux_etm_arrive(walker, exception->address);
        aux_etm_prepare(walker, false);
    }
}

static void on_exception(struct aux_etm_walker *walker, const struct aux_etm_packet *exception)
{
    if (exception->has_address && exception->exception != AUX_ETM_RESET)
        reach_exception(walker, exception);
    else if (walker->state == AUX_ETM_BRANCHED || walker->state == AUX_ETM_READY)
        aux_etm_prepare(walker, false);
    if (walker->state == AUX_ETM_ON) {
        walker->diversion = exception_flags(exception);
        aux_etm_set_state(walker, AUX_ETM_DIVERTED);
    }
}

/* The branch at the address was taken, and each P0 instruction on the way there was not. */
static void on_source_address(struct aux_etm_walker *walker, uint64_t address)
{
    struct aux_flow *flow = walker->flow;
    if (walker->state == AUX_ETM_OFF || !aux_etm_prepare(walker, true)) {
        aux_etm_arrive(walker, address);
        if (!aux_etm_prepare(walker, true))
            return;
    }
    const uint64_t start = flow->ip, ip = ip_in_flow(flow, address);
    const struct aux_block *block;
    while ((block = block_of_run(walker, start)) && flow->ip + block->size <= ip &&
           may_fall_through(flow))
        aux_flow_follow(flow, false);
    if (block && flow->ip + aux_block_last(block) == ip && takes_atom(walker, block))
        take_atom(walker, true);
    else if (block)
        aux_etm_lose_to_mismatch(walker);
}

static void on_q(struct aux_etm_walker *walker, const struct aux_etm_packet *q)
{
    /* A unit may leave out the address at which the instructions start. */
    const bool may_return = walker->state == AUX_ETM_BRANCHED && walker->returns.depth;
    if (walker->state == AUX_ETM_OFF || (aux_etm_awaits_address(walker) && !may_return)) {
        aux_etm_lose(walker, AUX_GAP_UNTRACED_PATH, NULL);
    } else if (aux_etm_prepare(walker, true)) {
        walker->skipped = q->count;
        aux_etm_set_state(walker, AUX_ETM_SKIPPED);
    }
    if (q->has_address)
        aux_etm_arrive(walker, q->address);
}

static void on_context(struct aux_etm_walker *walker)
{
    const struct aux_flow *flow = walker->flow;
    /* Until the state has changed, only the address that came last knows whether it is T32's. */
    if (walker->state == AUX_ETM_ON)
        aux_etm_enter(walker, walker->bearings.has_address ? walker->address
                                                           : aux_etm_address_at(flow, flow->ip));
}

/* The first one after a branch or an exception dates it. Later ones wait for its address. */
static void on_timestamp(struct aux_etm_walker *walker)
{
    struct aux_flow *flow = walker->flow;
    if (walker->state == AUX_ETM_ON) {
        const uint64_t before = flow->time;
        aux_etm_enter(walker, aux_etm_address_at(flow, flow->ip));
        if (flow->time != before)
            aux_flow_mark_time(flow);
    } else if (aux_etm_awaits_address(walker) && !walker->dated) {
        aux_etm_stamp(walker);
    }
    walker->dated = true;
}

/* For an element that tells of an instruction, and so shows that the flow has started. */
static struct aux_event *note(struct aux_etm_walker *walker, enum aux_note kind)
{
    if (walker->state == AUX_ETM_READY)
        aux_etm_prepare(walker, true);
    return aux_flow_note(walker->flow, kind);
}

static void on_instrumentation(struct aux_etm_walker *walker, uint64_t value)
{
    struct aux_event *event = note(walker, AUX_NOTE_PTWRITE);
    aux_flow_add_payload(walker->flow, event, 0);
    aux_flow_add_payload(walker->flow, event, value);
}

static void set_in_transaction(struct aux_flow *flow, bool inside)
{
    flow->state_flags = inside ? AUX_FLAG_IN_TX : 0;
}

void aux_etm_pass_element(struct aux_etm_walker *walker, const struct aux_etm_packet *element)
{
    if (element->has_context)
        walker->context = element->context;
    if (element->type == AUX_ETM_TRACE_INFO)
        set_in_transaction(walker->flow, element->in_transaction);
    else if (element->type >= AUX_ETM_TRANSACTION_START &&
             element->type <= AUX_ETM_TRANSACTION_FAILURE)
        set_in_transaction(walker->flow, element->type == AUX_ETM_TRANSACTION_START);
    /* The next segment's time starts with its own first timestamp. */
    else if (element->type == AUX_ETM_TIMESTAMP && walker->timebase->mult && !walker->leaving)
        walker->ticks = element->value;
}

void aux_etm_on_element(struct aux_etm_walker *walker, const struct aux_etm_packet *element)
{
    if (element->type != AUX_ETM_TRANSACTION_FAILURE)
        aux_etm_pass_element(walker, element);
    switch (element->type) {
    case AUX_ETM_ATOMS:
        aux_etm_on_atoms(walker, element->atoms);
        break;
    case AUX_ETM_ADDRESS:
        aux_etm_arrive(walker, element->address);
        break;
    case AUX_ETM_CONTEXT:
        on_context(walker);
        break;
    case AUX_ETM_EXCEPTION:
        on_exception(walker, element);
        break;
    case AUX_ETM_TRANSACTION_FAILURE:
        on_exception(walker, element);
        aux_etm_pass_element(walker, element);
        break;
    case AUX_ETM_SOURCE_ADDRESS:
        on_source_address(walker, element->address);
        break;
    case AUX_ETM_Q:
        on_q(walker, element);
        break;
    case AUX_ETM_TRANSACTION_START:
    case AUX_ETM_TRANSACTION_COMMIT:
        note(walker, AUX_NOTE_TRANSACTION)->flags = walker->flow->state_flags;
        break;
    case AUX_ETM_TRACE_ON:
    case AUX_ETM_DISCARD:
        aux_etm_stop(walker);
        break;
    case AUX_ETM_OVERFLOW:
        aux_etm_lose(walker, AUX_GAP_OVERFLOW, NULL);
        break;
    case AUX_ETM_TRACE_INFO:
        walker->dated |= aux_etm_awaits_address(walker);
        break;
    case AUX_ETM_TIMESTAMP:
        on_timestamp(walker);
        break;
    case AUX_ETM_CYCLE_COUNT:
        aux_flow_note(walker->flow, AUX_NOTE_ROUGH_CYCLES)->target = element->value;
        break;
    case AUX_ETM_INSTRUMENTATION:
        on_instrumentation(walker, element->value);
        break;
    default:
        break;
    }
}

void aux_etm_hop(struct aux_etm_walker *walker, const struct aux_etm_packet *element)
{
    aux_etm_pass_element(walker, element);
    if (element->type == AUX_ETM_OVERFLOW)
        aux_etm_lose(walker, AUX_GAP_OVERFLOW, NULL);
    if (!element->has_address)
        return;
    aux_etm_enter(walker, element->address);
    aux_flow_end_gap(walker->flow, walker->flow->time);
    aux_flow_sample(walker->flow);
}
