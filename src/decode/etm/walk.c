/*
 * The walk through a segment, and the seams at its ends.
 *
 * Atoms can come between a Trace Info and the first address and context after it, and elements from
 * before it can still be speculative. So a segment hands over to the next only at that address,
 * once it is committed. Both work that point out from the same elements, by take_bearings().
 */
#include "decode/etm/elements.h"
#include "decode/etm/etm.h"
#include "decode/etm/fast.h"
#include "decode/etm/fit.h"
#include "decode/etm/stretch.h"

_Static_assert(sizeof(struct aux_etm_walker) <= AUX_ETM_WALKER_SIZE, "a walker fits its room");

/* Returns whether a walk can start after `element`. */
static bool take_bearings(struct aux_etm_bearings *bearings, const struct aux_etm_packet *element)
{
    if (element->type <= AUX_ETM_UNSEEN || element->type == AUX_ETM_TRANSACTION_FAILURE)
        bearings->has_address = bearings->traced_on = false;
    else if (element->type == AUX_ETM_TRACE_INFO)
        *bearings = (struct aux_etm_bearings){.informed = true};
    else if (element->type == AUX_ETM_ADDRESS)
        bearings->has_address = true;
    else if (element->type == AUX_ETM_TRACE_ON || element->type == AUX_ETM_DISCARD ||
             element->type == AUX_ETM_OVERFLOW) {
        bearings->has_address = false;
        bearings->traced_on = true;
    }
    bearings->has_context |= element->has_context;
    return bearings->informed && bearings->has_address && bearings->has_context;
}

/* The segment before walks this element, unless it lies too far in for that one to read. */
static void pass_before_start(struct aux_etm_walker *walker, const struct aux_etm_packet *element)
{
    aux_etm_pass_element(walker, element);
    if (element->type == AUX_ETM_ADDRESS)
        walker->address = element->address;
    else if (element->type == AUX_ETM_TIMESTAMP || element->type == AUX_ETM_TRACE_ON)
        walker->dated = element->type == AUX_ETM_TIMESTAMP;
    const bool out_of_reach = walker->reader.at - walker->segment.begin > AUX_LOOKAHEAD;
    if (out_of_reach && !walker->in_gap &&
        (element->type <= AUX_ETM_UNSEEN || element->type == AUX_ETM_OVERFLOW))
        aux_etm_lose(walker, AUX_GAP_NO_SYNC, NULL);
}

static void take_over(struct aux_etm_walker *walker)
{
    struct aux_flow *flow = walker->flow;
    walker->started = true;
    walker->begins |= walker->bearings.traced_on;
    if (!flow->needs.quick) {
        walker->state = AUX_ETM_READY;
        return;
    }
    aux_etm_hop(walker, &(struct aux_etm_packet){.address = walker->address, .has_address = true});
    walker->done = flow->needs.quick > 1;
}

/* The next segment says that the flow begins only if it has seen the reason for that. */
static void hand_over(struct aux_etm_walker *walker)
{
    if (walker->state == AUX_ETM_READY && walker->begins && !walker->bearings.traced_on)
        aux_etm_prepare(walker, true);
    walker->done = true;
}

static void take_element(struct aux_etm_walker *walker, const struct aux_etm_packet *element)
{
    walker->element_start = element->start ? element->start : walker->segment.begin;
    if (element->type == AUX_ETM_TRACE_INFO && element->start >= walker->segment.end)
        walker->leaving = true;
    if (!walker->started)
        pass_before_start(walker, element);
    else if (!walker->flow->needs.quick)
        aux_etm_on_element(walker, element);
    else if (!walker->leaving)
        aux_etm_hop(walker, element);

    if (!take_bearings(&walker->bearings, element))
        return;
    if (walker->leaving)
        hand_over(walker);
    else if (!walker->started)
        take_over(walker);
}

/* Whether the registers are to blame for a packet that cannot be taken, and not damage. */
static bool is_misconfigured(const struct aux_etm_walker *walker, enum aux_etm_packet_type type)
{
    const struct aux_segment *segment = &walker->segment;
    const struct aux_bytes bytes = {segment->begin, (size_t)(segment->end - segment->begin)};
    if (type == AUX_ETM_BAD)
        return aux_etm_fits_other_unit(walker->config, bytes);
    return type >= AUX_ETM_COMMIT && type <= AUX_ETM_MISPREDICT && !walker->config->max_speculation;
}

static void on_bad_packet(struct aux_etm_walker *walker, const struct aux_etm_packet *packet)
{
    /* The next segment reports its own. */
    if (packet->start < walker->segment.end) {
        walker->element_start = packet->start;
        aux_etm_lose(walker,
                     is_misconfigured(walker, packet->type) ? AUX_GAP_WRONG_CONFIGURATION
                                                            : AUX_GAP_BAD_PACKET,
                     NULL);
    }
    aux_etm_stop(walker);
    walker->done = true;
}

/* No packet may straddle a sync point. Elements that are speculative at the end never count. */
static void on_end(struct aux_etm_walker *walker, const struct aux_etm_packet *packet)
{
    if (walker->reader.end == walker->segment.limit) {
        aux_etm_stop(walker);
        walker->done = true;
    } else if (packet->type == AUX_ETM_CUT) {
        on_bad_packet(walker, packet);
    } else {
        walker->reader.end = walker->segment.limit;
    }
}

static void take_packet(struct aux_etm_walker *walker, const struct aux_etm_packet *packet)
{
    struct aux_etm_speculation *speculation = &walker->speculation;
    if (packet->type == AUX_ETM_TRACE_INFO && !walker->bearings.informed) {
        take_element(walker, packet);
        aux_etm_speculation_init(speculation, walker->config, packet->count);
    } else if (packet->type <= AUX_ETM_OVERFLOW && !walker->config->max_speculation) {
        take_element(walker, packet);
    } else if (packet->type > AUX_ETM_BAD) {
        on_end(walker, packet);
    } else if (packet->type == AUX_ETM_BAD || !aux_etm_speculate(speculation, packet)) {
        on_bad_packet(walker, packet);
    }
}

/* A bare buffer's registers may be guesses, so it is not searched far for what it may not have. */
static uint64_t first_ticks(const struct aux_decoder *decoder, const struct aux_etm_config *config,
                            struct aux_segment segment)
{
    if (!decoder->timebase.mult || !config->timestamps)
        return 0;
    if (decoder->bare)
        segment.limit = segment.begin + AUX_MIN(segment.limit - segment.begin, AUX_LOOKAHEAD);
    return aux_etm_start_ticks(config, &segment);
}

void aux_etm_begin(void *self, const struct aux_decoder *decoder,
                   const struct aux_etm_config *config, const struct aux_segment *segment,
                   struct aux_flow *flow)
{
    struct aux_etm_walker *walker = self;
    memset(walker, 0, offsetof(struct aux_etm_walker, speculation));
    walker->config = config;
    walker->timebase = &decoder->timebase;
    walker->flow = flow;
    walker->segment = *segment;
    walker->is_plain =
        config->max_speculation || segment->limit - segment->begin < AUX_ETM_STRETCH_SIZE;
    walker->tid = -1;
    walker->searched = segment->begin;
    walker->reader =
        (struct aux_etm_reader){.config = config, .at = segment->begin, .end = segment->end};
    aux_etm_speculation_init(&walker->speculation, config, 0);

    walker->ticks = first_ticks(decoder, config, *segment);
    flow->guest = false;
    flow->time = flow->ticks = flow->state_flags = 0;
    aux_etm_stamp(walker);
    aux_flow_begin(flow, flow->time ? flow->time : AUX_ANY_TIME);
}

bool aux_etm_walk(void *self)
{
    struct aux_etm_walker *walker = self;
    while (!walker->done &&
           (!aux_flow_is_full(walker->flow) || aux_flow_awaits_gap_end(walker->flow))) {
        struct aux_etm_packet packet;
        if (!aux_etm_nothing_waits(&walker->speculation) &&
            aux_etm_take_resolved(&walker->speculation, &packet)) {
            take_element(walker, &packet);
            continue;
        }
        aux_etm_walk_fast(walker);
        aux_etm_read(&walker->reader, &packet);
        take_packet(walker, &packet);
    }
    return walker->done;
}
