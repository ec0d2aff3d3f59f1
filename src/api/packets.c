/* The run that lists packets. */
#include "api/trace.h"

struct listing {
    const struct aux_decoder *decoder;
    int (*visit)(void *self, const struct aux_packet_info *packet);
    void *self;
    struct aux_text text;
    struct aux_scratch scratch;
};

/* Says whether to go on. */
static bool list_buffer(struct listing *listing, const struct aux_queue *queue,
                        const struct aux_decoder *decoder, const struct aux_buffer_record *buffer)
{
    uint64_t state[AUX_LISTING_WORDS] = {0};
    for (size_t at = 0; at < buffer->trace.size;) {
        const struct aux_bytes rest = {buffer->trace.data + at, buffer->trace.size - at};
        listing->text.count = 0;
        const size_t size = decoder->format->list_packet(decoder, rest, state, &listing->text);
        const struct aux_packet_info packet = {.size = sizeof packet,
                                               .cpu = queue->cpu,
                                               .tid = queue->tid,
                                               .offset = buffer->offset + at,
                                               .data = rest.data,
                                               .data_size = size,
                                               .text = aux_text_string(&listing->text)};
        if (listing->text.failed || listing->visit(listing->self, &packet))
            return false;
        at += size;
    }
    return true;
}

static bool list_source(struct listing *listing, const struct aux_queue *queue,
                        const struct aux_stream *stream)
{
    struct aux_buffer_record excerpt = {0};
    for (uint64_t at = 0; at < stream->size; at += excerpt.trace.size) {
        excerpt.offset = stream->position + at;
        listing->text.failed |= !aux_stream_excerpt(stream, at, &listing->scratch, &excerpt.trace);
        if (listing->text.failed || !list_buffer(listing, queue, stream->decoder, &excerpt))
            return false;
    }
    return true;
}

static bool list_queue(struct listing *listing, const struct aux_queue *queue)
{
    if (listing->decoder->format->demultiplex) {
        AUX_EACH (stream, &queue->streams)
            if (!list_source(listing, queue, *stream))
                return false;
        return true;
    }
    AUX_EACH (buffer, &queue->buffers)
        if (!list_buffer(listing, queue, listing->decoder, buffer))
            return false;
    return true;
}

struct aux_error *aux_trace_packets(struct aux_trace *trace,
                                    int (*visit)(void *self, const struct aux_packet_info *packet),
                                    void *self)
{
    AUX_TRY(aux_trace_load(trace));
    const struct aux_session *session = trace->session;
    if (!session->decoder)
        return aux_session_check_flow(session);
    AUX_TRY(aux_trace_enter(trace));
    struct listing listing = {.decoder = session->decoder, .visit = visit, .self = self};
    AUX_EACH (queue, &session->queues.all)
        if (!list_queue(&listing, *queue))
            break;
    free(listing.scratch.items);
    struct aux_error *error = listing.text.failed ? aux_error_memory() : NULL;
    aux_text_deinit(&listing.text);
    return aux_trace_leave(trace, error);
}
