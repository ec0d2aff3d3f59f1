/* The run that lists packets. */
#include "api/trace.h"

struct listing {
    const struct aux_decoder *decoder;
    int (*visit)(void *self, const struct aux_packet_info *packet);
    void *self;
    struct aux_text text;
};

/* Says whether to go on. */
static bool list_buffer(struct listing *listing, const struct aux_queue *queue,
                        const struct aux_buffer_record *buffer)
{
    const struct aux_decoder *decoder = listing->decoder;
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

static void list_queues(struct listing *listing, const struct aux_queues *queues)
{
    AUX_EACH (queue, &queues->all)
        AUX_EACH (buffer, &(*queue)->buffers)
            if (!list_buffer(listing, *queue, buffer))
                return;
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
    list_queues(&listing, &session->queues);
    struct aux_error *error = listing.text.failed ? aux_error_memory() : NULL;
    aux_text_deinit(&listing.text);
    return aux_trace_leave(trace, error);
}
