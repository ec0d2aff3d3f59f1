#include "synth/breaks.h"

/* Each thread that held the queue between two times ran unseen. */
static bool add_unseen(const struct aux_machine *machine, const struct aux_queue *queue,
                       uint64_t from, uint64_t to, struct aux_breaks *breaks)
{
    while (from < to) {
        const struct aux_context context =
            aux_machine_context(machine, queue->cpu, queue->tid, from);
        from = AUX_MIN(context.until, to);
        if (context.thread && !AUX_PUSH(breaks, (struct aux_break){from, context.thread}))
            return false;
    }
    return true;
}

static bool has_wrapped(const struct aux_queue *ring)
{
    return ring->buffers.count && ring->buffers.items[0].offset;
}

/* A source with no ring of its own may have written to any. */
static bool may_have_wrapped(const struct aux_queues *queues, const struct aux_queue *queue)
{
    if (queue->buffers.count || queue->samples.count)
        return queue->samples.count || has_wrapped(queue);
    AUX_EACH (ring, &queues->all)
        if (has_wrapped(*ring))
            return true;
    return false;
}

static bool add_queue(const struct aux_session *session, const struct aux_queue *queue,
                      struct aux_breaks *breaks)
{
    const struct aux_decoder *decoder = session->decoder;
    uint64_t seen_until = 0;
    AUX_EACH (each, &queue->streams) {
        const struct aux_stream *stream = *each;
        const uint64_t sync = aux_stream_find_sync(stream, decoder, 0, stream->size);
        const uint64_t ticks = aux_stream_ticks(stream, decoder, sync);
        if (!ticks)
            continue;
        /* A ring that has never wrapped starts with a sync point, and lacks nothing. */
        const bool whole =
            stream->position + sync == 0 && !may_have_wrapped(&session->queues, queue);
        const uint64_t start = aux_ticks_to_time(&decoder->timebase, ticks);
        if (!whole && !add_unseen(&session->machine, queue, seen_until, start, breaks))
            return false;
        const uint64_t saved = AUX_MAX(AUX_LAST(&stream->pieces).reference, ticks);
        seen_until = aux_ticks_to_time(&decoder->timebase, saved);
    }
    return true;
}

static int by_time(const void *a, const void *b)
{
    return AUX_COMPARE(((const struct aux_break *)a)->time, ((const struct aux_break *)b)->time);
}

bool aux_find_breaks(const struct aux_session *session, const struct aux_intervals *times,
                     struct aux_breaks *breaks)
{
    const struct aux_decoder *decoder = session->decoder;
    if (decoder && decoder->snapshots && decoder->timebase.mult)
        AUX_EACH (queue, &session->queues.all)
            if (!add_queue(session, *queue, breaks))
                return false;
    /* Before the first range, each queue starts at a time of its own, so nothing joins there. */
    for (size_t i = session->queues.all.count > 1 ? 0 : 1; i < times->count; i++)
        if (!AUX_PUSH(breaks, (struct aux_break){times->items[i].first, NULL}))
            return false;
    AUX_SORT(breaks, by_time);
    return true;
}
