#include "decode/spe/walk.h"

#include "flow/operation.h"
#include "queue/stream.h"

enum {
    LONGEST_REMAINS = 256
};

/* Bit 55 says which half of the address space it is in, and the top byte may be a tag. */
static uint64_t virtual_address(uint64_t payload)
{
    return payload >> 55 & 1 ? payload | ~AUX_SPE_ADDRESS_MASK : payload & AUX_SPE_ADDRESS_MASK;
}

static uint32_t outcomes_of(const struct aux_spe_record *record)
{
    static const uint16_t events[] = {
        [AUX_OUTCOME_L1D_MISS] = AUX_SPE_L1D_REFILL,
        [AUX_OUTCOME_L1D_ACCESS] = AUX_SPE_L1D_ACCESS,
        [AUX_OUTCOME_LLC_MISS] = AUX_SPE_LLC_MISS,
        [AUX_OUTCOME_LLC_ACCESS] = AUX_SPE_LLC_ACCESS,
        [AUX_OUTCOME_TLB_MISS] = AUX_SPE_TLB_WALK,
        [AUX_OUTCOME_TLB_ACCESS] = AUX_SPE_TLB_ACCESS,
        [AUX_OUTCOME_BRANCH_MISS] = AUX_SPE_MISPREDICTED,
        [AUX_OUTCOME_REMOTE_ACCESS] = AUX_SPE_REMOTE_ACCESS,
    };
    uint32_t outcomes = record->accesses_memory ? 1U << AUX_OUTCOME_MEMORY : 0;
    for (unsigned i = 0; i < AUX_COUNT(events); i++)
        outcomes |= record->events & events[i] ? 1U << i : 0;
    return outcomes;
}

static void note_operation(struct aux_spe_walker *walker, const struct aux_spe_record *record)
{
    const struct aux_operation operation = {
        .branch_target = virtual_address(record->addresses[AUX_SPE_BRANCH_TARGET]),
        .data_address = virtual_address(record->addresses[AUX_SPE_DATA_VIRTUAL]),
        .physical_address = record->addresses[AUX_SPE_DATA_PHYSICAL] & AUX_SPE_ADDRESS_MASK,
        .data_source = aux_spe_data_source(record, walker->encoding),
        .latency = record->latency,
        .outcomes = outcomes_of(record),
    };
    aux_flow_move(walker->flow, virtual_address(record->addresses[AUX_SPE_PC]));
    aux_flow_operation(walker->flow, &operation);
}

static uint64_t context_time(const struct aux_spe_walker *walker)
{
    return walker->decoder->timebase.mult ? walker->flow->time : AUX_ANY_TIME;
}

static void take_record(struct aux_spe_walker *walker, const struct aux_spe_record *record)
{
    struct aux_flow *flow = walker->flow;
    const struct aux_timebase *timebase = &walker->decoder->timebase;
    if (timebase->mult && record->timestamp)
        flow->time = AUX_MAX(flow->time, aux_ticks_to_time(timebase, record->timestamp));
    aux_flow_end_gap(flow, flow->time);
    if (aux_needs_only_counts(flow->needs))
        return;
    /* Linux keeps the thread's id in CONTEXTIDR. A thread's own queue needs no telling. */
    if (record->seen[AUX_SPE_CONTEXT] && flow->cpu >= 0)
        aux_flow_enter_thread(flow, (int32_t)record->context, context_time(walker));
    else
        aux_flow_enter_context(flow, context_time(walker));
    note_operation(walker, record);
}

static void report_damage(struct aux_spe_walker *walker)
{
    aux_flow_move(walker->flow, 0);
    aux_flow_gap(walker->flow, AUX_GAP_BAD_PACKET, NULL);
    aux_flow_place_gap(walker->flow, aux_segment_file_offset(&walker->segment, walker->reader.at));
}

static struct aux_spe_reader reader_of(const struct aux_segment *segment)
{
    return (struct aux_spe_reader){segment->begin, segment->end, segment->position};
}

uint64_t aux_spe_start_ticks(const struct aux_decoder *decoder, const struct aux_segment *segment)
{
    (void)decoder;
    struct aux_spe_reader reader = reader_of(segment);
    struct aux_spe_record record;
    if (aux_spe_read_record(&reader, &record) == AUX_SPE_SOUND)
        return record.timestamp;
    aux_spe_recover(&reader);
    return aux_spe_read_record(&reader, &record) == AUX_SPE_SOUND ? record.timestamp : 0;
}

/* A ring that has wrapped starts within a record. Any more than that is damage. */
static void skip_remains(struct aux_spe_reader *reader)
{
    struct aux_spe_reader first = *reader;
    aux_spe_recover(&first);
    if (first.at - reader->at < LONGEST_REMAINS)
        *reader = first;
}

void aux_spe_begin(void *self, const struct aux_decoder *decoder, const struct aux_segment *segment,
                   struct aux_flow *flow)
{
    struct aux_spe_walker *walker = self;
    *walker = (struct aux_spe_walker){decoder, *segment, reader_of(segment), flow,
                                      aux_spe_cpu_encoding(decoder, flow->cpu)};
    if (decoder->snapshots && segment->position == segment->stream->position)
        skip_remains(&walker->reader);
    const uint64_t ticks = decoder->timebase.mult ? aux_spe_start_ticks(decoder, segment) : 0;
    if (ticks)
        flow->time = aux_ticks_to_time(&decoder->timebase, ticks);
    aux_flow_begin(flow, context_time(walker));
}

/* Whether it is no news that the segment ends within a record. */
static bool may_end_early(const struct aux_spe_walker *walker)
{
    const struct aux_segment *segment = &walker->segment;
    return segment->end == segment->limit && segment->stream->ends_in_loss;
}

bool aux_spe_walk(void *self)
{
    struct aux_spe_walker *walker = self;
    while (!aux_flow_is_full(walker->flow) || aux_flow_awaits_gap_end(walker->flow)) {
        struct aux_spe_record record;
        const enum aux_spe_status status = aux_spe_read_record(&walker->reader, &record);
        if (status == AUX_SPE_FINISHED || (status == AUX_SPE_UNFINISHED && may_end_early(walker)))
            return true;
        if (status == AUX_SPE_SOUND) {
            take_record(walker, &record);
        } else {
            report_damage(walker);
            aux_spe_recover(&walker->reader);
        }
    }
    return false;
}
