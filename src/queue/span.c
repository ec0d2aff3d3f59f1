#include "queue/span.h"

#include <stdalign.h>

struct aux_span {
    const struct aux_decoder *decoder;
    struct aux_range range; /* `from` is where the next segment starts, once `started`. */
    uint64_t start_time;    /* Of the queue. */
    bool gives_samples, started, walking;
    struct aux_scratch scratch;
    struct aux_flow flow;
    alignas(max_align_t) char walker[];
};

struct aux_span *aux_span_create(const struct aux_span_options *options,
                                 const struct aux_queue *queue, struct aux_range range)
{
    struct aux_span *span = malloc(sizeof *span + options->decoder->format->walker_size);
    if (span)
        *span = (struct aux_span){
            .decoder = options->decoder,
            .range = range,
            .start_time = queue->start_time,
            .gives_samples = options->gives_samples,
            .flow = {.machine = options->machine,
                     .cpu = queue->cpu,
                     .tid = queue->tid,
                     .needs = options->needs,
                     .batch_size = options->batch_size},
        };
    return span;
}

void aux_span_destroy(struct aux_span *span)
{
    if (span)
        free(span->scratch.items);
    free(span);
}

/* The time of the first sync point from `from` on that has one. UINT64_MAX if none is near. */
static uint64_t next_sync_time(const struct aux_span *span, uint64_t from)
{
    enum {
        MAX_TRIES = 16
    };
    const struct aux_decoder *decoder = span->decoder;
    const struct aux_stream *stream = span->range.stream;
    for (unsigned tries = 0; stream && tries < MAX_TRIES; tries++) {
        const uint64_t sync = aux_stream_find_sync(stream, decoder->format, from, stream->size);
        const uint64_t ticks = aux_stream_ticks(stream, decoder, sync);
        if (ticks)
            return aux_ticks_to_time(&decoder->timebase, ticks);
        from = sync < stream->size ? sync + 1 : 0;
        stream = sync < stream->size ? stream : stream->next;
    }
    return UINT64_MAX;
}

/* Whatever its cause, a gap is over at the next sync point, which lies at `from` or after it. */
static void end_gap(struct aux_span *span, uint64_t from)
{
    if (span->flow.open_gap)
        aux_flow_end_gap(&span->flow,
                         span->decoder->timebase.mult ? next_sync_time(span, from) : 0);
}

/* A gap that lies outside every segment. */
static void report_gap(struct aux_span *span, enum aux_gap_cause cause, uint64_t time)
{
    struct aux_flow *flow = &span->flow;
    const bool timed = span->decoder->timebase.mult;
    flow->time = timed ? AUX_MAX(flow->time, AUX_MAX(time, span->start_time)) : 0;
    aux_flow_enter_context(flow, timed ? flow->time : AUX_ANY_TIME);
    aux_flow_move(flow, 0);
    aux_flow_gap(flow, cause, NULL);
    end_gap(span, cause == AUX_GAP_LOST_DATA ? span->range.stream->size : span->range.from);
}

static bool give_sample(struct aux_flow *flow, struct aux_bytes sample)
{
    aux_flow_enter_context(flow, AUX_ANY_TIME);
    aux_flow_move(flow, 0);
    struct aux_annex *annex =
        aux_batch_annex(flow->batch, aux_flow_emit(flow, AUX_EVENT_RECORD, 0, NULL, 0, 0));
    return annex && aux_batch_add_words(flow->batch, &annex->payload, sample.data, sample.size);
}

static bool is_padding(const struct aux_stream *stream, uint64_t size)
{
    AUX_EACH (piece, &stream->pieces)
        for (size_t i = 0; i < piece->bytes.size; i++) {
            if (piece->position + i >= size)
                return true;
            if (piece->bytes.data[i])
                return false;
        }
    return true;
}

static uint64_t next_sync(const struct aux_span *span, uint64_t from, uint64_t before)
{
    const struct aux_range *range = &span->range;
    return AUX_MIN(aux_stream_find_sync(range->stream, span->decoder->format, from, before),
                   range->limit);
}

static void find_first_segment(struct aux_span *span)
{
    struct aux_range *range = &span->range;
    const struct aux_stream *stream = range->stream;
    /* Padding may have been taken off the stream since the range was cut. */
    range->limit = AUX_MIN(range->limit, stream->size);
    const bool first = range->from == 0 && !range->decoded;
    range->from = next_sync(span, range->from, first ? range->limit : range->to);
    span->flow.restarts = first && stream->starts_anywhere && (range->from || stream->position);
    /* No segment will say so, and the stream's sample must not get an earlier one's past. */
    if (span->flow.restarts && range->from == range->limit && stream->sample.size)
        aux_flow_begin(&span->flow, AUX_ANY_TIME);
    const bool excused =
        stream->starts_anywhere && (range->from < range->limit || span->decoder->snapshots);
    if (first && !excused && !is_padding(stream, range->from))
        report_gap(span, AUX_GAP_NO_SYNC, 0);
}

static struct aux_error *begin_segment(struct aux_span *span)
{
    struct aux_range *range = &span->range;
    const uint64_t begin = range->from;
    range->from = next_sync(span, begin + 1, range->limit);
    struct aux_segment segment;
    AUX_TRY_ALLOC(aux_stream_segment(range->stream, begin, range->from, range->limit,
                                     &span->scratch, &segment));
    if (range->decoded > begin)
        segment.decoded = segment.begin + (AUX_MIN(range->decoded, range->from) - begin);
    span->decoder->format->begin(span->walker, span->decoder, &segment, &span->flow);
    return NULL;
}

static bool has_more(const struct aux_span *span)
{
    return span->walking || span->range.from < AUX_MIN(span->range.to, span->range.limit);
}

struct aux_error *aux_span_decode(struct aux_span *span, struct aux_finder *finder,
                                  struct aux_batch *batch, bool *done)
{
    aux_flow_open(&span->flow, finder, batch);
    if (!span->started)
        find_first_segment(span);
    span->started = true;

    /* Time can go back from one segment to the next, so a batch has the events of only one. */
    while (has_more(span) && !batch->events.count) {
        if (!span->walking)
            AUX_TRY(begin_segment(span));
        span->walking = !span->decoder->format->walk(span->walker);
        end_gap(span, span->range.from);
        if (span->walking)
            break;
    }
    *done = !has_more(span);
    const struct aux_stream *ended = *done && span->range.ends_stream ? span->range.stream : NULL;
    if (ended && ended->ends_in_loss)
        report_gap(span, AUX_GAP_LOST_DATA, ended->loss_time);
    if (ended && ended->sample.size && span->gives_samples)
        AUX_TRY_ALLOC(give_sample(&span->flow, ended->sample));
    return aux_flow_close(&span->flow);
}
