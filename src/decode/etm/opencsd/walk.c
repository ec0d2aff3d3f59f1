/*
 * The flow restarts at an I-sync packet, which comes a little after an A-sync. So a segment's flow
 * runs from its first I-sync to the first one of the next segment.
 */
#include "decode/etm/etm.h"
#include "decode/etm/opencsd/course.h"
#include "decode/etm/opencsd/tree.h"

enum {
    FEED_SIZE = 32,           /* Between two looks at how full the batch is. */
    FULL_TIMESTAMP_BITS = 43, /* Any packet with more than six bytes of it has all. */
    ASID_BITS = 8,            /* Linux puts the thread's id above these, in the context id. */
};

struct walker {
    struct aux_etm3_tree tree;
    struct aux_course course;
    struct aux_segment segment;
    /* What it says takes effect after the elements that it causes. */
    struct aux_etm3_packet pending;
    int32_t tid;    /* That the trace names, or -1. */
    uint32_t reads; /* Of instructions, since the last element. */
    bool context_is_stale, knows_time, started, done;
};

_Static_assert(sizeof(struct walker) <= AUX_ETM3_WALKER_SIZE, "the format leaves room for it");

static void keep_first_timestamp(void *self, const struct aux_etm3_packet *packet)
{
    uint64_t *timestamp = self;
    if (!*timestamp && packet->type == AUX_ETM3_TIMESTAMP &&
        packet->timestamp_bits >= FULL_TIMESTAMP_BITS)
        *timestamp = packet->timestamp;
}

uint64_t aux_etm3_start_ticks(const struct aux_decoder *decoder, const struct aux_segment *segment)
{
    const struct aux_etm3 *source = aux_etm3_of(decoder);
    uint64_t timestamp = 0;
    struct aux_etm3_tree tree;
    if (!(source->cr & AUX_ETMCR_TIMESTAMPS) ||
        !aux_etm3_tree_init(
            &tree, source,
            (struct aux_etm3_listener){.self = &timestamp, .packet = keep_first_timestamp}))
        return 0;
    const size_t size = AUX_MIN((size_t)(segment->limit - segment->begin), AUX_LOOKAHEAD);
    aux_etm3_tree_feed(&tree, (struct aux_bytes){segment->begin, size});
    aux_etm3_tree_deinit(&tree);
    return aux_etm3_ticks(source, timestamp);
}

static void set_time(struct walker *walker, uint64_t ticks)
{
    struct aux_flow *flow = walker->course.flow;
    const struct aux_timebase *timebase = &walker->tree.source->decoder.timebase;
    if (!timebase->mult || !ticks)
        return;
    flow->time = AUX_MAX(flow->time, aux_ticks_to_time(timebase, ticks));
    flow->ticks = ticks;
    walker->context_is_stale |= flow->time >= flow->context.until;
}

static uint64_t context_time(const struct aux_flow *flow)
{
    return flow->time ? flow->time : AUX_ANY_TIME;
}

/* A branch that awaits its target belongs to the context that it ran in. */
static void update_context(struct walker *walker)
{
    struct aux_flow *flow = walker->course.flow;
    if (!walker->context_is_stale || walker->course.state == AUX_COURSE_BRANCHED)
        return;
    walker->context_is_stale = false;
    aux_course_flush(&walker->course);
    const uint64_t time = context_time(flow);
    if (walker->tid >= 0 && aux_machine_context(flow->machine, -1, walker->tid, time).thread)
        aux_flow_enter_thread(flow, walker->tid, time);
    else
        aux_flow_enter_context(flow, time);
}

/* The flow goes on with the next segment. */
static void give_up(struct walker *walker, enum aux_gap_cause cause)
{
    if (!walker->done)
        aux_course_lose(&walker->course, cause);
    walker->done = true;
}

/* A periodic one only says where the flow is. Any other starts it again. */
static void on_i_sync(struct walker *walker, const struct aux_etm3_packet *packet)
{
    struct aux_course *course = &walker->course;
    const bool is_periodic = packet->reason == iSync_Periodic;
    const bool overflowed = packet->reason == iSync_TraceRestartAfterOverflow;
    if (!is_periodic && !overflowed)
        aux_course_end(course);
    if (walker->segment.begin + packet->offset >= walker->segment.end) {
        if (is_periodic && walker->started)
            aux_course_arrive(course, packet->isa, packet->address);
        aux_course_flush(course);
        walker->done = true;
        return;
    }
    if (overflowed)
        aux_course_lose(course, AUX_GAP_OVERFLOW);
    update_context(walker);
    if (is_periodic && !walker->started && packet->isa != AUX_ISA_COUNT) {
        aux_course_start(course, packet->isa, packet->address);
        aux_flow_mark_time(course->flow);
    }
    walker->started = true;
    aux_course_arrive(course, packet->isa, packet->address);
}

static void settle(struct walker *walker)
{
    const struct aux_etm3_packet packet = walker->pending;
    const struct aux_etm3 *source = walker->tree.source;
    walker->pending = (struct aux_etm3_packet){0};
    if (walker->done)
        return;
    if (packet.has_context_id && source->names_threads && aux_etm3_context_id_size(source) == 4) {
        const int32_t tid = (int32_t)(packet.context_id >> ASID_BITS);
        walker->context_is_stale |= tid != walker->tid;
        walker->tid = tid;
    }
    if (packet.type == AUX_ETM3_I_SYNC) {
        on_i_sync(walker, &packet);
    } else if (packet.type == AUX_ETM3_BRANCH && walker->started && packet.has_exception) {
        aux_course_except(&walker->course, packet.isa,
                          packet.exception == Excp_DebugHalt ? 0 : packet.address);
    } else if (packet.type == AUX_ETM3_BRANCH && walker->started) {
        aux_course_arrive(&walker->course, packet.isa, packet.address);
    } else if (packet.type == AUX_ETM3_TIMESTAMP) {
        walker->knows_time |= packet.timestamp_bits >= FULL_TIMESTAMP_BITS;
        set_time(walker, walker->knows_time ? aux_etm3_ticks(source, packet.timestamp) : 0);
    } else if (packet.type == AUX_ETM3_BAD) {
        give_up(walker, AUX_GAP_BAD_PACKET);
    }
    if (!walker->done)
        update_context(walker);
}

static void on_packet(void *self, const struct aux_etm3_packet *packet)
{
    struct walker *walker = self;
    settle(walker);
    walker->pending = *packet;
    walker->course.packet = walker->segment.begin + packet->offset;
}

static bool has_read_too_far(const struct walker *walker)
{
    return walker->reads > AUX_ETM_LONGEST_RUN / sizeof(uint32_t);
}

static void on_element(void *self, const ocsd_generic_trace_elem *element)
{
    struct walker *walker = self;
    struct aux_course *course = &walker->course;
    if (has_read_too_far(walker))
        give_up(walker, AUX_GAP_BAD_INSTRUCTION);
    walker->reads = 0;
    if (walker->done || !walker->started)
        return;
    if (element->elem_type == OCSD_GEN_TRC_ELEM_INSTR_RANGE)
        aux_course_run(course, aux_etm3_isa(element->isa), (uint32_t)element->st_addr,
                       (uint32_t)element->en_addr, element->last_instr_exec);
    else if (element->elem_type == OCSD_GEN_TRC_ELEM_ADDR_NACC)
        aux_course_lack_code(course, (uint32_t)element->st_addr);
    else if (element->elem_type == OCSD_GEN_TRC_ELEM_ADDR_UNKNOWN &&
             course->state == AUX_COURSE_BRANCHED)
        aux_course_lose(course, AUX_GAP_MISMATCH);
}

static struct aux_bytes code_at(void *self, uint32_t address)
{
    struct walker *walker = self;
    walker->reads++;
    if (walker->done || has_read_too_far(walker))
        return (struct aux_bytes){0};
    /* Given Jazelle or ThumbEE code, OpenCSD 1.3.3 goes on in a state that it has never set. */
    if (walker->pending.isa == AUX_ISA_COUNT)
        return (struct aux_bytes){0};
    const struct aux_view *view = &walker->course.flow->context.view;
    const struct aux_mapping *mapping = aux_view_find(view, address);
    const struct aux_binary_file *file = mapping ? aux_binary_file(mapping->region->binary) : NULL;
    return file ? aux_file_bytes_at(file, address - mapping->start + mapping->region->file_offset)
                : (struct aux_bytes){0};
}

/* Gives OpenCSD a few more bytes, of those before `stop`. */
static void feed(struct walker *walker, const uint8_t *stop)
{
    const uint8_t *at = walker->segment.begin + walker->tree.fed;
    const bool sound = aux_etm3_tree_feed(
        &walker->tree, (struct aux_bytes){at, AUX_MIN((size_t)(stop - at), FEED_SIZE)});
    settle(walker);
    if (!sound)
        give_up(walker, AUX_GAP_MISMATCH);
}

static bool has_fed(const struct walker *walker, const uint8_t *stop)
{
    return walker->segment.begin + walker->tree.fed >= stop;
}

/* Goes over the packets up to `until` again, only for the state that they leave. */
static void replay(struct walker *walker, const uint8_t *until)
{
    struct aux_flow *flow = walker->course.flow;
    const struct aux_needs needs = flow->needs;
    flow->needs = (struct aux_needs){0};
    while (!walker->done && !has_fed(walker, until))
        feed(walker, until);
    if (walker->course.state == AUX_COURSE_RUNNING)
        aux_course_flush(&walker->course);
    flow->needs = needs;
    aux_flow_discard(flow);
}

void aux_etm3_begin(void *self, const struct aux_decoder *decoder,
                    const struct aux_segment *segment, struct aux_flow *flow)
{
    struct walker *walker = self;
    *walker = (struct walker){
        .course = {.flow = flow, .segment = &walker->segment, .packet = segment->begin},
        .segment = *segment,
        .tid = -1};
    const struct aux_etm3_listener listener = {walker, on_packet, on_element, code_at};
    /* The configuration has been tried before. */
    if (!aux_etm3_tree_init(&walker->tree, aux_etm3_of(decoder), listener))
        walker->done = flow->finder->out_of_memory = true;
    const uint64_t ticks = decoder->timebase.mult ? aux_etm3_start_ticks(decoder, segment) : 0;
    flow->time = flow->ticks = 0;
    flow->isa = AUX_ISA_A32;
    set_time(walker, ticks ? ticks : segment->reference);
    aux_flow_begin(flow, context_time(flow));
    if (segment->decoded)
        replay(walker, segment->decoded);
}

/* The bytes have run out before the next I-sync: the trace ends, or that lies too far on. */
static void finish(struct walker *walker)
{
    const struct aux_segment *segment = &walker->segment;
    aux_etm3_tree_finish(&walker->tree);
    settle(walker);
    if (segment->limit - segment->end >= AUX_LOOKAHEAD)
        give_up(walker, AUX_GAP_NO_SYNC);
    aux_course_flush(&walker->course);
    walker->done = true;
}

bool aux_etm3_walk(void *self)
{
    struct walker *walker = self;
    const struct aux_flow *flow = walker->course.flow;
    while (!walker->done && (!aux_flow_is_full(flow) || aux_flow_awaits_gap_end(flow))) {
        if (has_fed(walker, walker->segment.limit))
            finish(walker);
        else
            feed(walker, walker->segment.limit);
    }
    flow->finder->out_of_memory |= walker->tree.out_of_memory;
    if (walker->done)
        aux_etm3_abandon(walker);
    return walker->done;
}

void aux_etm3_abandon(void *self)
{
    struct walker *walker = self;
    aux_etm3_tree_deinit(&walker->tree);
}
