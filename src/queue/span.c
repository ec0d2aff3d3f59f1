#include "queue/span.h"

#include <stdalign.h>

struct aux_span {
    const struct aux_decoder *decoder;
    const struct aux_stream *stream;
    uint64_t start_time; /* Of the queue. */
    uint64_t next, to;   /* Where the next segment starts, once `started`; and the range's end. */
    bool started, walking;
    struct aux_scratch scratch;
    struct aux_flow flow;
    alignas(max_align_t) char walker[];
};

struct aux_span *aux_span_create(const struct aux_span_options *options,
                                 const struct aux_queue *queue, const struct aux_stream *stream,
                                 uint64_t from, uint64_t to)
{
    struct aux_span *span = malloc(sizeof *span + options->decoder->format->walker_size);
    if (span)
        *span = (struct aux_span){
            .decoder = options->decoder,
            .stream = stream,
            .start_time = queue->start_time,
            .next = from,
            .to = to,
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

/* A gap that lies outside every segment. */
static void report_gap(struct aux_span *span, enum aux_gap_cause cause, uint64_t time)
{
    struct aux_flow *flow = &span->flow;
    const bool timed = span->decoder->timebase.mult;
    flow->time = timed ? AUX_MAX(flow->time, AUX_MAX(time, span->start_time)) : 0;
    aux_flow_enter_context(flow, timed ? flow->time : AUX_ANY_TIME);
    aux_flow_move(flow, 0);
    aux_flow_gap(flow, cause, NULL);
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

static void find_first_segment(struct aux_span *span)
{
    const struct aux_stream *stream = span->stream;
    const bool first = span->next == 0;
    span->next = aux_stream_find_sync(stream, span->decoder->format, span->next,
                                      first ? stream->size : span->to);
    const bool excused = stream->starts_anywhere && span->next < stream->size;
    if (first && !excused && !is_padding(stream, span->next))
        report_gap(span, AUX_GAP_NO_SYNC, 0);
}

static struct aux_error *begin_segment(struct aux_span *span)
{
    const struct aux_format *format = span->decoder->format;
    const uint64_t begin = span->next;
    span->next = aux_stream_find_sync(span->stream, format, begin + 1, span->stream->size);
    struct aux_segment segment;
    AUX_TRY_ALLOC(aux_stream_segment(span->stream, begin, span->next, &span->scratch, &segment));
    format->begin(span->walker, span->decoder, &segment, &span->flow);
    return NULL;
}

struct aux_error *aux_span_decode(struct aux_span *span, struct aux_finder *finder,
                                  struct aux_batch *batch, bool *done)
{
    aux_flow_open(&span->flow, finder, batch);
    if (!span->started)
        find_first_segment(span);
    span->started = true;

    /* Time can go back from one segment to the next, so a batch has the events of only one. */
    while ((span->walking || span->next < span->to) && !batch->events.count) {
        if (!span->walking)
            AUX_TRY(begin_segment(span));
        span->walking = !span->decoder->format->walk(span->walker);
        if (span->walking)
            break;
    }
    *done = !span->walking && span->next >= span->to;
    if (*done && span->to == span->stream->size && span->stream->ends_in_loss)
        report_gap(span, AUX_GAP_LOST_DATA, span->stream->loss_time);
    return aux_flow_close(&span->flow);
}
