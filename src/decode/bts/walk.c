#include "decode/bts/walk.h"

#include "decode/bts/record.h"
#include "flow/binary_isa.h"
#include "queue/stream.h"

enum {
    INTERRUPT = AUX_FLAG_CALL | AUX_FLAG_ASYNC | AUX_FLAG_INTERRUPT,
    INTERRUPTED = AUX_FLAG_ASYNC | AUX_FLAG_TRACE_END, /* Into code that is not traced. */
    LONGEST_RUN = 1 << 20, /* The bytes of code from one record's target to the next's source. */
};

static bool is_traced(const struct aux_bts_walker *walker, uint64_t ip)
{
    return ip && !(aux_is_kernel_address(ip) ? walker->hides_kernel : walker->hides_user);
}

/* The trace does not give the CPU's mode, so the file that holds the code has to. */
static void go_to(struct aux_bts_walker *walker, uint64_t ip)
{
    struct aux_flow *flow = walker->flow;
    aux_flow_move(flow, ip);
    if (walker->mapping && walker->mapping->start <= ip && ip < walker->mapping->end)
        return;
    walker->mapping = aux_view_find(&flow->context.view, ip);
    const bool is_32_bit = walker->mapping && aux_binary_isa(walker->mapping->region->binary, 0,
                                                             AUX_ISA_X86_64) == AUX_ISA_X86_32;
    flow->isa = is_32_bit ? AUX_ISA_X86_32 : AUX_ISA_X86_64;
}

static bool has_code(struct aux_bts_walker *walker, uint64_t ip)
{
    go_to(walker, ip);
    return aux_flow_block(walker->flow);
}

/* Whether a record that stays in code that we lack goes on with the same gap. */
static bool stays_in_gap(struct aux_bts_walker *walker, struct aux_bts_record record)
{
    return is_traced(walker, record.from) && !has_code(walker, record.from) &&
           !has_code(walker, record.to) &&
           aux_flow_region(walker->flow, record.from) == aux_flow_region(walker->flow, record.to);
}

/* Opens a gap at the flow's `ip`. */
static void lose(struct aux_bts_walker *walker, enum aux_gap_cause cause)
{
    struct aux_flow *flow = walker->flow;
    const struct aux_region *region = aux_flow_region(flow, flow->ip);
    if (cause == AUX_GAP_MISSING_CODE)
        cause = aux_why_no_code(region);
    aux_flow_gap(flow, cause, region);
    if (cause == AUX_GAP_MISMATCH)
        aux_flow_place_gap(flow, aux_segment_file_offset(&walker->segment, walker->at));
}

/* Gives a record as a branch of no instruction that we know. */
static void pass_on(struct aux_bts_walker *walker, struct aux_bts_record record)
{
    struct aux_flow *flow = walker->flow;
    const bool resumes = is_traced(walker, record.to) &&
                         (!is_traced(walker, record.from) || has_code(walker, record.to));
    walker->lacks_code = stays_in_gap(walker, record);
    const size_t earlier = flow->batch->events.count;
    if (resumes)
        aux_flow_interrupt(flow, record.to, AUX_FLAG_TRACE_BEGIN);
    else if (flow->needs.branches & AUX_FLAG_BRANCH)
        aux_flow_emit(flow, AUX_EVENT_BRANCH, AUX_FLAG_BRANCH, NULL, 0, 0)->target = record.to;
    if (flow->batch->events.count > earlier)
        AUX_LAST(&flow->batch->events).ip = record.from;
}

static bool falls_through(const struct aux_block *block)
{
    const enum aux_exit exit = block->last.exit;
    return exit == AUX_EXIT_NEXT || exit == AUX_EXIT_PAGING || exit == AUX_EXIT_CONDITIONAL;
}

/*
 * Looks ahead, taking no branch, for the block that holds `goal` or else the first that cannot be
 * passed, which is NULL if we lack the code. Gives its address too, and leaves the flow as it was.
 */
static struct aux_place look_ahead(struct aux_flow *flow, uint64_t goal)
{
    const uint64_t start = flow->ip;
    struct aux_block *const first = aux_flow_block(flow);
    while (aux_flow_block(flow) && goal - flow->ip >= flow->block->size &&
           falls_through(flow->block) && flow->ip + flow->block->size - start < LONGEST_RUN) {
        flow->ip += flow->block->size;
        flow->block = aux_block_next(flow->block, false, &flow->finder->builder.blocks);
    }
    const struct aux_place found = {.ip = flow->ip, .block = flow->block};
    flow->ip = start;
    flow->block = first;
    return found;
}

static void run_up_to(struct aux_flow *flow, struct aux_place place)
{
    while (flow->ip != place.ip && aux_flow_block(flow))
        aux_flow_follow(flow, false);
    flow->block = place.block;
}

static bool holds(struct aux_flow *flow, struct aux_place place, uint64_t ip)
{
    const uint64_t start = flow->ip;
    struct aux_block *const first = flow->block;
    flow->ip = place.ip;
    flow->block = place.block;
    const bool found =
        place.block && place.block->instructions &&
        (ip - place.ip == aux_block_last(place.block) || aux_flow_block_has(flow, ip));
    flow->ip = start;
    flow->block = first;
    return found;
}

/*
 * The CPU writes a record only if its target is traced, so nothing says where the flow left for
 * the code that has now come back to `resume`. Short of an interrupt there, it took the next
 * system call. Or else a signal came, and we cannot tell how far it had got.
 */
static void leave_unseen(struct aux_bts_walker *walker, uint64_t resume)
{
    struct aux_flow *flow = walker->flow;
    const struct aux_place place = look_ahead(flow, resume);
    if (holds(flow, place, resume)) {
        run_up_to(flow, place);
        aux_flow_run_until(flow, resume);
    } else if (place.block && place.block->last.exit == AUX_EXIT_FAR) {
        run_up_to(flow, place);
        aux_flow_branch(flow, 0, AUX_FLAG_TRACE_END);
        return;
    }
    aux_flow_interrupt(flow, 0, INTERRUPTED);
}

/* Whether the record can be of the instruction that ends the block, and not of an interrupt. */
static bool is_its_branch(const struct aux_flow *flow, struct aux_place place,
                          struct aux_bts_record record)
{
    if (record.from - place.ip != aux_block_last(place.block))
        return false;
    switch (place.block->last.exit) {
    case AUX_EXIT_DIRECT:
    case AUX_EXIT_CONDITIONAL:
        return record.to ==
               aux_wrap_target(flow->isa, place.ip, place.ip + aux_block_step(place.block, true));
    case AUX_EXIT_INDIRECT:
    case AUX_EXIT_RETURN:
        return record.to && aux_is_kernel_address(record.from) == aux_is_kernel_address(record.to);
    default:
        return place.block->last.exit == AUX_EXIT_FAR;
    }
}

/* Runs the code up to the record, and takes it. False, with a gap, if that cannot be done. */
static bool follow(struct aux_bts_walker *walker, struct aux_bts_record record)
{
    struct aux_flow *flow = walker->flow;
    const struct aux_place place = look_ahead(flow, record.from);
    const bool reaches = holds(flow, place, record.from);
    const bool leaves = !is_traced(walker, record.to);
    if (reaches && is_its_branch(flow, place, record)) {
        run_up_to(flow, place);
        aux_flow_branch(flow, record.to, leaves ? AUX_FLAG_TRACE_END : 0);
        return true;
    }
    if (reaches && (!record.to || aux_is_kernel_address(record.to))) {
        run_up_to(flow, place);
        aux_flow_run_until(flow, record.from);
        aux_flow_interrupt(flow, record.to,
                           !record.to ? AUX_FLAG_TRACE_END
                           : leaves   ? INTERRUPTED
                                      : INTERRUPT);
        return true;
    }
    const bool unreadable = !place.block || !place.block->instructions;
    if (unreadable)
        aux_flow_move(flow, place.ip);
    lose(walker, !place.block ? AUX_GAP_MISSING_CODE
                 : unreadable ? AUX_GAP_BAD_INSTRUCTION
                              : AUX_GAP_MISMATCH);
    return false;
}

/* With no flow before it, a record tells of one instruction. */
static bool follow_from_source(struct aux_bts_walker *walker, struct aux_bts_record record)
{
    if (!has_code(walker, record.from)) {
        lose(walker, AUX_GAP_MISSING_CODE);
        return false;
    }
    aux_flow_interrupt(walker->flow, record.from, AUX_FLAG_TRACE_BEGIN);
    return follow(walker, record);
}

/* Says whether the record has been given as an event. */
static bool try_code(struct aux_bts_walker *walker, struct aux_bts_record record)
{
    struct aux_flow *flow = walker->flow;
    if (walker->lacks_code)
        return false;
    if (is_traced(walker, record.from))
        return flow->ip ? follow(walker, record) : follow_from_source(walker, record);
    if (flow->ip && !aux_flow_block(flow))
        lose(walker, AUX_GAP_MISSING_CODE);
    else if (flow->ip)
        leave_unseen(walker, record.to);
    return false;
}

static void land(struct aux_bts_walker *walker, struct aux_bts_record record)
{
    go_to(walker, is_traced(walker, record.to) ? record.to : 0);
}

void aux_bts_begin(void *self, const struct aux_decoder *decoder, const struct aux_segment *segment,
                   struct aux_flow *flow)
{
    struct aux_bts_walker *walker = self;
    *walker = (struct aux_bts_walker){.segment = *segment,
                                      .at = segment->begin,
                                      .flow = flow,
                                      .hides_kernel = decoder->attr->attr.exclude_kernel,
                                      .hides_user = decoder->attr->attr.exclude_user};
    flow->ticks = 0;
    aux_flow_begin(flow, AUX_ANY_TIME);
    if (segment->position == segment->stream->position)
        return;
    /* The segment before has run on to take this record. */
    const struct aux_bts_record record = aux_bts_record_at(walker->at);
    walker->at += AUX_BTS_RECORD_SIZE;
    walker->lacks_code = stays_in_gap(walker, record);
    land(walker, record);
}

bool aux_bts_walk(void *self)
{
    struct aux_bts_walker *walker = self;
    const struct aux_segment *segment = &walker->segment;
    for (; walker->at <= segment->end && segment->limit - walker->at >= AUX_BTS_RECORD_SIZE;
         walker->at += AUX_BTS_RECORD_SIZE) {
        if (aux_flow_is_full(walker->flow))
            return false;
        const struct aux_bts_record record = aux_bts_record_at(walker->at);
        if (aux_bts_is_padding(record))
            continue;
        if (!try_code(walker, record))
            pass_on(walker, record);
        land(walker, record);
    }
    if (walker->at < segment->end && !segment->stream->ends_in_loss) {
        aux_flow_gap(walker->flow, AUX_GAP_BAD_PACKET, NULL);
        aux_flow_place_gap(walker->flow, aux_segment_file_offset(segment, walker->at));
    }
    return true;
}
