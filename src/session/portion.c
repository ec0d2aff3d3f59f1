#include "session/portion.h"

#include "queue/stamp.h"

enum {
    SYNCS_ASKED_FOR_TIME = 8 /* The first can be damaged. */
};

const struct aux_timeline *aux_queue_timeline(const struct aux_session *session,
                                              const struct aux_queue *queue)
{
    const struct aux_system *host = &session->machine.host;
    const struct aux_timeline *timeline =
        queue->cpu >= 0 ? aux_table_get(&host->timeline_of_cpu, (uint32_t)queue->cpu)
                        : aux_table_get(&host->timeline_of_tid, (uint32_t)queue->tid);
    return timeline && timeline->turns.count ? timeline : NULL;
}

bool aux_session_has_switches(const struct aux_session *session)
{
    if (session->recording)
        AUX_EACH (event, &session->recording->attrs)
            if ((*event)->attr.context_switch)
                return true;
    return false;
}

bool aux_session_places_threads(const struct aux_session *session)
{
    AUX_EACH (queue, &session->queues.all)
        if ((*queue)->streams.count && !aux_queue_timeline(session, *queue))
            return false;
    return aux_session_has_switches(session) && session->decoder->timebase.mult &&
           !session->machine.guests.count;
}

/* The time at the first sync point from `from` on, or 0. */
static uint64_t time_at(const struct aux_decoder *decoder, const struct aux_stream *stream,
                        uint64_t from)
{
    return aux_stamp_at(stream, decoder, aux_stream_find_sync(stream, decoder, from, stream->size))
        .time;
}

bool aux_session_has_clock(const struct aux_session *session)
{
    const struct aux_decoder *decoder = session->decoder;
    if (!decoder->timebase.mult || !decoder->bare || !session->loaded)
        return decoder->timebase.mult;
    AUX_EACH (queue, &session->queues.all)
        AUX_EACH (each, &(*queue)->streams) {
            const struct aux_stream *stream = *each;
            uint64_t sync = aux_stream_find_sync(stream, decoder, 0, stream->size);
            for (unsigned i = 0; i < SYNCS_ASKED_FOR_TIME && sync < stream->size; i++) {
                if (aux_stream_ticks(stream, decoder, sync))
                    return true;
                sync = aux_stream_find_sync(stream, decoder, sync + 1, stream->size);
            }
        }
    return false;
}

/* The last stream to start by `time`, or else the first. One with no time counts if `generous`. */
static const struct aux_stream *stream_at(const struct aux_decoder *decoder,
                                          const struct aux_queue *queue, uint64_t time,
                                          bool generous)
{
    size_t low = 0;
    for (size_t high = queue->streams.count; high - low > 1;) {
        const size_t middle = low + (high - low) / 2;
        const uint64_t start = time_at(decoder, queue->streams.items[middle], 0);
        *((start ? start <= time : generous) ? &low : &high) = middle;
    }
    return queue->streams.items[low];
}

static struct aux_range seek(const struct aux_decoder *decoder, const struct aux_stream *stream,
                             struct aux_interval times)
{
    const struct aux_range whole = {.stream = stream, .to = stream->size, .limit = stream->size};
    return aux_range_seek(whole, decoder, times.first, times.last);
}

/* The segments that can have events at those times. */
static struct aux_portion portion_of(const struct aux_decoder *decoder,
                                     const struct aux_queue *queue, struct aux_interval times)
{
    const struct aux_stream *last = AUX_LAST(&queue->streams);
    struct aux_portion portion = {queue->index, .to = last->position + last->size};
    if (decoder->timebase.mult && times.first > AUX_MAX_SLIP) {
        times.first -= AUX_MAX_SLIP;
        const struct aux_stream *stream = stream_at(decoder, queue, times.first, false);
        portion.from = stream->position + seek(decoder, stream, times).from;
    }
    if (decoder->timebase.mult && times.last != UINT64_MAX) {
        const struct aux_stream *stream = stream_at(decoder, queue, times.last, true);
        portion.to = stream->position + seek(decoder, stream, times).to;
    }
    portion.from = AUX_MIN(portion.from, portion.to);
    return portion;
}

/* Gathers the portions of one queue, from its end back. */
struct gatherer {
    const struct aux_decoder *decoder;
    const struct aux_queue *queue;
    struct aux_portions *portions;
    size_t first; /* Of this queue's. */
    uint64_t bytes_left;
    bool is_cut;
};

static bool gather(struct gatherer *gatherer, struct aux_interval times)
{
    struct aux_portions *portions = gatherer->portions;
    struct aux_portion portion = portion_of(gatherer->decoder, gatherer->queue, times);
    const bool has_later = portions->count > gatherer->first;
    const uint64_t later_from = has_later ? AUX_LAST(portions).from : UINT64_MAX;
    portion.from = AUX_MIN(portion.from, later_from);
    portion.to = AUX_MIN(portion.to, later_from);
    gatherer->is_cut = portion.to - portion.from > gatherer->bytes_left;
    if (gatherer->is_cut)
        portion.from = portion.to - gatherer->bytes_left;
    gatherer->bytes_left -= portion.to - portion.from;
    if (!has_later || portion.to < later_from)
        return AUX_PUSH(portions, portion);
    AUX_LAST(portions).from = portion.from;
    return true;
}

static bool gather_turns(struct gatherer *gatherer, const struct aux_timeline *timeline,
                         const struct aux_portion_request *request)
{
    uint64_t end = request->times.last;
    const uint64_t first = AUX_MAX(request->times.first, gatherer->queue->start_time);
    for (size_t i = AUX_RANK(&timeline->turns, time, end); i-- && !gatherer->is_cut;) {
        const struct aux_turn *turn = &timeline->turns.items[i];
        const struct aux_interval times = {AUX_MAX(turn->time, request->times.first), end};
        if (turn->thread == request->thread && !gather(gatherer, times))
            return false;
        end = turn->time;
        if (end < first)
            break;
    }
    return true;
}

uint64_t aux_queue_time_from(const struct aux_decoder *decoder, const struct aux_queue *queue,
                             uint64_t position)
{
    AUX_EACH (each, &queue->streams) {
        const struct aux_stream *stream = *each;
        const uint64_t from = position - AUX_MIN(position, stream->position);
        const uint64_t time = from < stream->size ? time_at(decoder, stream, from) : 0;
        if (time)
            return time;
    }
    return UINT64_MAX;
}

static void reverse(struct aux_portions *portions, size_t first)
{
    for (size_t last = portions->count; first + 1 < last; first++) {
        const struct aux_portion portion = portions->items[first];
        portions->items[first] = portions->items[--last];
        portions->items[last] = portion;
    }
}

bool aux_find_portions(const struct aux_session *session, const struct aux_portion_request *request,
                       struct aux_portions *portions, struct aux_portion_reach *reach)
{
    const struct aux_decoder *decoder = session->decoder;
    const bool by_turns = request->thread && aux_session_places_threads(session);
    const bool threads_move = decoder->timebase.mult && decoder->per_cpu && !decoder->bare &&
                              session->queues.all.count > 1;
    *reach = (struct aux_portion_reach){.is_whole = true};
    AUX_EACH (each, &session->queues.all) {
        const struct aux_queue *queue = *each;
        struct gatherer gatherer = {decoder, queue, portions, portions->count,
                                    .bytes_left = request->most_bytes};
        if (queue->streams.count &&
            !(by_turns ? gather_turns(&gatherer, aux_queue_timeline(session, queue), request)
                       : gather(&gatherer, request->times)))
            return false;
        reach->is_whole &= !gatherer.is_cut;
        const uint64_t since = gatherer.is_cut && threads_move
                                   ? aux_queue_time_from(decoder, queue, AUX_LAST(portions).from)
                                   : 0;
        reach->since = AUX_MAX(reach->since, since);
        reverse(portions, gatherer.first);
    }
    return true;
}

bool aux_range_clip(struct aux_range *range, const struct aux_portion *portion)
{
    const uint64_t start = range->stream->position;
    if (portion->to < start + range->from || portion->from + portion->continues > start + range->to)
        return false;
    const uint64_t from = AUX_MAX(start + range->from, portion->from) - start;
    const uint64_t to = AUX_MIN(start + range->to, portion->to) - start;
    range->decoded = from == range->from ? range->decoded : 0;
    range->ends_stream &= to == range->to;
    range->from = from;
    range->to = to;
    return from < to || range->ends_stream;
}
