#include "flow/flow.h"

/* Accounts for the instructions that are in no event yet. */
static void tell_rest(struct aux_flow *flow)
{
    if (flow->needs.scopes && flow->told != flow->counts.instructions)
        aux_flow_emit(flow, AUX_EVENT_RUN, 0, flow->block, 0, 0);
}

static void close_stint(struct aux_flow *flow)
{
    struct aux_batch *batch = flow->batch;
    tell_rest(flow);
    const bool has_events =
        batch->events.count && AUX_LAST(&batch->events).stint == batch->stints.count;
    if (!has_events && !flow->counts.instructions)
        return;
    if (!AUX_PUSH(&batch->stints, (struct aux_stint){flow->context, flow->counts}))
        flow->finder->out_of_memory = true;
    flow->counts = (struct aux_counts){0};
    flow->told = 0;
}

void aux_flow_open(struct aux_flow *flow, struct aux_finder *finder, struct aux_batch *batch)
{
    flow->finder = finder;
    flow->batch = batch;
    flow->open_gap = 0;
}

struct aux_error *aux_flow_close(struct aux_flow *flow)
{
    close_stint(flow);
    return flow->finder->out_of_memory ? aux_error_memory() : NULL;
}

struct aux_event *aux_flow_grow(struct aux_flow *flow)
{
    struct aux_batch *batch = flow->batch;
    if (AUX_RESERVE(&batch->events, 1))
        return &batch->events.items[batch->events.count++];
    flow->finder->out_of_memory = true;
    return &flow->spare;
}

static void enter(struct aux_flow *flow, struct aux_context context, uint64_t time)
{
    if (flow->guest)
        context = aux_machine_guest_context(flow->machine, &context, time);
    flow->context_time = time;
    if (context.thread != flow->context.thread || context.comm != flow->context.comm ||
        context.view.id != flow->context.view.id)
        close_stint(flow);
    if (context.view.id != flow->context.view.id)
        flow->block = NULL;
    flow->context = context;
}

void aux_flow_enter_context(struct aux_flow *flow, uint64_t time)
{
    enter(flow, aux_machine_context(flow->machine, flow->cpu, flow->tid, time), time);
}

void aux_flow_enter_thread(struct aux_flow *flow, int32_t tid, uint64_t time)
{
    struct aux_context context = aux_machine_context(flow->machine, -1, tid, time);
    context.cpu = flow->cpu;
    enter(flow, context, time);
}

void aux_flow_begin(struct aux_flow *flow, uint64_t time)
{
    tell_rest(flow);
    aux_flow_move(flow, 0);
    aux_flow_enter_context(flow, time);
    if (flow->restarts)
        aux_flow_note(flow, AUX_NOTE_RESTART);
    flow->restarts = false;
}

void aux_flow_discard(struct aux_flow *flow)
{
    aux_batch_clear(flow->batch);
    flow->open_gap = 0;
    flow->counts = (struct aux_counts){0};
    flow->told = 0;
}

void aux_flow_enter_machine(struct aux_flow *flow, bool guest)
{
    if (flow->guest == guest)
        return;
    flow->guest = guest;
    aux_flow_enter_context(flow, flow->context_time);
}

const struct aux_region *aux_flow_region(const struct aux_flow *flow, uint64_t ip)
{
    const struct aux_mapping *mapping = aux_view_find(&flow->context.view, ip);
    return mapping ? mapping->region : NULL;
}

enum aux_gap_cause aux_why_no_code(const struct aux_region *region)
{
    const struct aux_binary_file *file = region ? aux_binary_file(region->binary) : NULL;
    return file && file->status == AUX_BINARY_MISMATCHED ? AUX_GAP_WRONG_BINARY
                                                         : AUX_GAP_MISSING_CODE;
}

bool aux_flow_leaves_scope(const struct aux_flow *flow, bool taken, uint64_t target)
{
    struct aux_block *block = flow->block;
    const enum aux_exit exit = block->last.exit;
    if (!taken || exit == AUX_EXIT_DIRECT || exit == AUX_EXIT_CONDITIONAL)
        return aux_leaves_scope(block, aux_block_next(block, taken, &flow->finder->builder.blocks));
    const struct aux_place *place =
        exit == AUX_EXIT_INDIRECT
            ? aux_finder_find(flow->finder, &flow->context.view, flow->isa, target)
            : NULL;
    return aux_leaves_scope(block, place ? place->block : NULL);
}

bool aux_flow_block_has(const struct aux_flow *flow, uint64_t ip)
{
    const uint64_t wanted = ip - flow->ip;
    if (wanted >= flow->block->size)
        return false;
    unsigned at = 0;
    while (at < wanted)
        at += aux_block_insn_length(flow->block, at);
    return at == wanted;
}

void aux_flow_run_until(struct aux_flow *flow, uint64_t ip)
{
    if (ip == flow->ip)
        return;
    unsigned instructions = 0;
    unsigned last = 0;
    for (unsigned at = 0; at < ip - flow->ip; at += aux_block_insn_length(flow->block, at)) {
        last = at;
        instructions++;
    }
    if (flow->needs.runs)
        aux_flow_emit(flow, AUX_EVENT_RUN, flow->state_flags, flow->block, instructions, last);
    struct aux_tally *tally = aux_flow_tally(flow);
    if (tally)
        aux_tally_add_pass(tally, flow->block, instructions, false, &flow->context.view, 0);
    flow->ticks += instructions;
    flow->counts.instructions += instructions;
    aux_flow_move(flow, ip);
}

void aux_flow_interrupt(struct aux_flow *flow, uint64_t target, unsigned flags)
{
    flags |= AUX_FLAG_BRANCH | (flow->state_flags & ~(unsigned)AUX_FLAG_IN_TX);
    if (flags & AUX_FLAG_TRACE_BEGIN)
        aux_flow_move(flow, 0);
    if (flow->needs.runs || flags & flow->needs.branches) {
        const struct aux_block *block =
            flow->ip && !flow->needs.quick ? aux_flow_block(flow) : NULL;
        aux_flow_emit(flow, AUX_EVENT_BRANCH, flags, block, 0, 0)->target = target;
    }
    aux_flow_move(flow, target);
}

void aux_flow_mark_time(struct aux_flow *flow)
{
    if (flow->needs.runs ||
        (flow->needs.scopes && flow->ip && flow->told == flow->counts.instructions))
        aux_flow_emit(flow, AUX_EVENT_RUN, 0, NULL, 0, 0);
}

void aux_flow_gap(struct aux_flow *flow, enum aux_gap_cause cause, const struct aux_region *region)
{
    aux_flow_end_gap(flow, flow->time);
    tell_rest(flow);
    struct aux_event *gap = aux_flow_emit(flow, AUX_EVENT_GAP, 0, NULL, 0, 0);
    flow->open_gap = gap == &flow->spare ? 0 : flow->batch->events.count;
    gap->region = region;
    gap->offset = AUX_NO_OFFSET;
    gap->cause = (uint8_t)cause;
    flow->batch->has_gaps = true;
    aux_flow_move(flow, 0);
}

void aux_flow_place_gap(struct aux_flow *flow, uint64_t offset)
{
    if (flow->open_gap)
        flow->batch->events.items[flow->open_gap - 1].offset = offset;
}

void aux_flow_end_gap(struct aux_flow *flow, uint64_t time)
{
    if (flow->open_gap)
        flow->batch->events.items[flow->open_gap - 1].until = time;
    flow->open_gap = 0;
}

struct aux_event *aux_flow_sample(struct aux_flow *flow)
{
    struct aux_event *sample = aux_flow_emit(flow, AUX_EVENT_SAMPLE, flow->state_flags, NULL, 0, 0);
    sample->period = 1;
    return sample;
}

void aux_flow_operation(struct aux_flow *flow, const struct aux_operation *operation)
{
    struct aux_event *note = aux_flow_emit(flow, AUX_EVENT_NOTE, 0, NULL, 0, 0);
    note->note = AUX_NOTE_OPERATION;
    struct aux_annex *annex = aux_batch_annex(flow->batch, note);
    if (!annex || !aux_batch_add_words(flow->batch, &annex->payload, operation, sizeof *operation))
        flow->finder->out_of_memory = true;
}

struct aux_event *aux_flow_note(struct aux_flow *flow, enum aux_note note)
{
    if (!aux_flow_wants(flow, note))
        return &flow->spare;
    struct aux_event *event =
        aux_flow_emit(flow, AUX_EVENT_NOTE, flow->ip ? flow->state_flags : 0, NULL, 0, 0);
    event->note = (uint8_t)note;
    return event;
}

void aux_flow_add_payload(struct aux_flow *flow, struct aux_event *note, uint64_t word)
{
    if (note == &flow->spare)
        return;
    struct aux_annex *annex = aux_batch_annex(flow->batch, note);
    if (!annex || !aux_batch_add_words(flow->batch, &annex->payload, &word, sizeof word))
        flow->finder->out_of_memory = true;
}
