#include "queue/span.h"

#include "queue/stamp.h"

#include <stdalign.h>

enum {
    /* A clock that goes by the core's nominal speed may gain one part in this many. */
    DRIFT_DIVISOR = 8
};

struct aux_span {
    const struct aux_decoder *decoder;
    struct aux_range range; /* `from` is where the next segment starts, once `started`. */
    const char *source;     /* The queue's name. */
    uint64_t start_time;    /* Of the queue. */
    bool gives_samples, started, walking;
    struct aux_segment segment;   /* The one being walked. */
    struct aux_stamp stamp, next; /* Its own, and that of the one after it. */
    enum {
        CLOCK_SOUND,
        CLOCK_DAMAGED,
        CLOCK_OF_GUEST
    } clock; /* As far as it has been walked. */
    struct aux_stream_view view;
    struct aux_scratch scratch;
    struct aux_flow flow;
    alignas(max_align_t) char walker[];
};

struct aux_span *aux_span_create(const struct aux_span_options *options,
                                 const struct aux_queue *queue, struct aux_range range)
{
    const struct aux_decoder *decoder = aux_stream_decoder(range.stream, options->decoder);
    struct aux_span *span = malloc(sizeof *span + decoder->format->walker_size);
    if (span)
        *span = (struct aux_span){
            .decoder = decoder,
            .range = range,
            .source = queue->name,
            .start_time = queue->start_time,
            .gives_samples = options->gives_samples,
            .flow = {.machine = options->machine,
                     .cpu = queue->cpu,
                     .tid = queue->tid,
                     .needs = options->needs,
                     .batch_size = options->batch_size,
                     .may_wait = options->abreast},
        };
    return span;
}

void aux_span_destroy(struct aux_span *span)
{
    if (!span)
        return;
    if (span->walking && span->decoder->format->abandon)
        span->decoder->format->abandon(span->walker);
    free(span->view.memory.items);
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
        const uint64_t sync = aux_stream_find_sync(stream, decoder, from, stream->size);
        const uint64_t time = aux_stamp_at(stream, decoder, sync).time;
        if (time && !aux_is_past(span->stamp.time, time))
            return time;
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

/* A gap that lies outside every segment. `damage` is a position in the stream, or its size. */
static void report_gap(struct aux_span *span, enum aux_gap_cause cause, uint64_t time,
                       uint64_t damage)
{
    struct aux_flow *flow = &span->flow;
    const bool timed = span->decoder->timebase.mult;
    flow->time = timed ? AUX_MAX(flow->time, AUX_MAX(time, span->start_time)) : 0;
    aux_flow_enter_context(flow, timed ? flow->time : AUX_ANY_TIME);
    aux_flow_move(flow, 0);
    aux_flow_gap(flow, cause, NULL);
    aux_flow_place_gap(flow, aux_stream_file_offset(span->range.stream, damage));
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
    uint8_t bytes[4096];
    for (uint64_t from = 0; from < size; from += sizeof bytes) {
        const size_t count = AUX_MIN(sizeof bytes, size - from);
        aux_stream_copy(stream, from, from + count, bytes);
        for (size_t i = 0; i < count; i++)
            if (bytes[i])
                return false;
    }
    return true;
}

/* A stream that cannot be decoded at all is one gap. Says whether it is such. */
static bool refuse_stream(struct aux_span *span)
{
    struct aux_range *range = &span->range;
    const struct aux_stream *stream = range->stream;
    if (!stream->is_disowned && !(stream->decoder && stream->decoder->no_flow))
        return false;
    if (!range->from)
        report_gap(span, stream->is_disowned ? AUX_GAP_UNKNOWN_SOURCE : AUX_GAP_WRONG_CONFIGURATION,
                   0, stream->size);
    range->from = range->to;
    return true;
}

static bool find_first_segment(struct aux_span *span)
{
    struct aux_range *range = &span->range;
    const struct aux_stream *stream =
        aux_stream_unpack(range->stream, range->from, range->to, &span->view);
    if (!stream)
        return false;
    range->stream = stream;
    /* Padding may have been taken off the stream since the range was cut. */
    range->limit = AUX_MIN(range->limit, stream->size);
    const bool first = range->from == 0 && !range->decoded;
    const uint64_t before = first ? range->limit : range->to;
    range->from =
        AUX_MIN(aux_stream_find_sync(stream, span->decoder, range->from, before), range->limit);
    span->flow.restarts = first && stream->starts_anywhere && (range->from || stream->position);
    /* No segment will say so, and the stream's sample must not get an earlier one's past. */
    if (span->flow.restarts && range->from == range->limit && stream->sample.size)
        aux_flow_begin(&span->flow, AUX_ANY_TIME);
    const bool excused =
        stream->starts_anywhere && (range->from < range->limit || span->decoder->snapshots);
    if (first && !excused && !is_padding(stream, range->from))
        report_gap(span, AUX_GAP_NO_SYNC, 0, 0);
    if (range->from < AUX_MIN(range->to, range->limit))
        span->next = aux_stamp_at(stream, span->decoder, range->from);
    return true;
}

/* Without its time, nothing tells whose a segment is or what code it ran. */
static void skip_segment(struct aux_span *span)
{
    span->flow.time = 0;
    span->flow.guest = false;
    report_gap(span, AUX_GAP_BAD_PACKET, span->next.time, span->stamp.sync);
    /* It starts where the last segment ended, and the sequencer moves it up to there. */
    if (span->flow.batch->events.count && !aux_needs_only_counts(span->flow.needs))
        AUX_LAST(&span->flow.batch->events).time = span->start_time;
}

static struct aux_error *begin_segment(struct aux_span *span)
{
    struct aux_range *range = &span->range;
    const uint64_t begin = range->from;
    span->stamp = span->next;
    span->next = aux_stamp_at(range->stream, span->decoder, span->stamp.next);
    range->from = AUX_MIN(span->stamp.next, range->limit);
    if (span->stamp.damaged) {
        skip_segment(span);
        return NULL;
    }
    struct aux_segment *segment = &span->segment;
    AUX_TRY_ALLOC(aux_stream_segment(range->stream, begin, range->from, range->limit,
                                     &span->scratch, segment));
    if (range->decoded > begin)
        segment->decoded = segment->begin + (AUX_MIN(range->decoded, range->from) - begin);
    segment->next_is_mistimed = span->next.damaged;
    span->clock = CLOCK_SOUND;
    span->walking = true;
    span->decoder->format->begin(span->walker, span->decoder, segment, &span->flow);
    return NULL;
}

/* The clock has done what it cannot, unless a guest's offset accounts for that. */
static void doubt_clock(struct aux_span *span)
{
    if (span->clock != CLOCK_SOUND || span->decoder->bare)
        return;
    const struct aux_decoder *decoder = span->decoder;
    const bool guest =
        (decoder->format->has_guest && decoder->format->has_guest(decoder, &span->segment)) ||
        aux_stream_in_guest(span->range.stream, decoder, span->next.sync);
    span->clock = guest ? CLOCK_OF_GUEST : CLOCK_DAMAGED;
}

/* The time by which the segment is over, or UINT64_MAX. */
static uint64_t end_time(const struct aux_span *span)
{
    const struct aux_stamp *stamp = &span->stamp;
    if (span->next.time && span->next.time >= stamp->time)
        return span->next.time;
    return stamp->time <= stamp->ceiling ? stamp->ceiling : UINT64_MAX;
}

/*
 * A damaged packet within a segment can throw its clock far ahead. The events from there on take
 * the last time that could be true, or the segment's end. Checking once a batch costs the walk
 * nothing.
 */
static void hold_back_times(struct aux_span *span)
{
    struct aux_flow *flow = &span->flow;
    const uint64_t end = end_time(span);
    if (flow->time <= end)
        return;
    const uint64_t drift = span->stamp.time ? (end - span->stamp.time) / DRIFT_DIVISOR : 0;
    if (!aux_is_past(flow->time, end + drift))
        return;
    doubt_clock(span);
    if (span->clock != CLOCK_DAMAGED)
        return;
    uint64_t latest = end;
    AUX_EACH (event, &flow->batch->events) {
        if (aux_is_past(event->time, end + drift))
            event->time = latest;
        latest = AUX_MAX(latest, event->time);
    }
    if (!span->walking)
        flow->time = latest;
}

/* A sync point that is too early cannot tell, so the segment before it does. */
static void end_segment(struct aux_span *span)
{
    const bool next_is_early = span->next.time && aux_is_past(span->stamp.time, span->next.time);
    if (next_is_early)
        doubt_clock(span);
    if (span->clock == CLOCK_DAMAGED)
        report_gap(span, AUX_GAP_BAD_PACKET, 0, next_is_early ? span->next.sync : span->stamp.sync);
}

static void walk_segment(struct aux_span *span)
{
    span->flow.waits = false;
    span->walking = !span->decoder->format->walk(span->walker);
    if (span->flow.waits)
        return;
    hold_back_times(span);
    end_gap(span, span->range.from);
    if (!span->walking)
        end_segment(span);
}

static bool has_more(const struct aux_span *span)
{
    return span->walking || span->range.from < AUX_MIN(span->range.to, span->range.limit);
}

static struct aux_error *open_batch(struct aux_span *span, struct aux_finder *finder,
                                    struct aux_batch *batch)
{
    aux_flow_open(&span->flow, finder, batch);
    if (!span->started && !refuse_stream(span))
        AUX_TRY_ALLOC(find_first_segment(span));
    span->started = true;
    batch->source = span->source;
    batch->position =
        span->walking ? AUX_NO_OFFSET : span->range.stream->position + span->range.from;
    return NULL;
}

struct aux_error *aux_span_decode(struct aux_span *span, struct aux_finder *finder,
                                  struct aux_batch *batch, bool *done)
{
    if (!span->flow.waits)
        AUX_TRY(open_batch(span, finder, batch));
    /* Time can go back from one segment to the next, so a batch has the events of only one. */
    while (span->flow.waits || (has_more(span) && !batch->events.count)) {
        if (!span->walking)
            AUX_TRY(begin_segment(span));
        if (span->walking)
            walk_segment(span);
        if (span->walking)
            break;
    }
    *done = !has_more(span);
    if (span->flow.waits)
        return NULL;
    const struct aux_stream *ended = *done && span->range.ends_stream ? span->range.stream : NULL;
    if (ended && ended->ends_in_loss)
        report_gap(span, AUX_GAP_LOST_DATA, ended->loss_time, ended->size);
    if (ended && ended->sample.size && span->gives_samples)
        AUX_TRY_ALLOC(give_sample(&span->flow, ended->sample));
    return aux_flow_close(&span->flow);
}

void aux_span_trade_memory(struct aux_span *span, struct aux_scratch *spare)
{
    if (span->started && has_more(span))
        return;
    const struct aux_scratch own = span->view.memory;
    span->view.memory = *spare;
    *spare = own;
}

void *aux_span_waiting_walker(struct aux_span *span)
{
    return span->flow.waits ? span->walker : NULL;
}
