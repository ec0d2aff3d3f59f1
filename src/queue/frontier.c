#include "queue/frontier.h"

#include "queue/join.h"
#include "queue/overlap.h"
#include "queue/stamp.h"

enum {
    /* The AUX record of a thread that leaves its CPU follows within this many nanoseconds. */
    SETTLING_TIME = 1000000,
    /* The work of reading trace again, in bytes, and how much of that is allowed. */
    WORK_FOR_PIECE = 1 << 10,
    WORK_FOR_ROUND = 128 << 10,
    READINGS = 32,
};

static bool hand_out_streams(struct aux_frontier *frontier, const struct aux_queue *queue,
                             size_t count, struct aux_range_list *ranges)
{
    for (; frontier->stream < count; frontier->stream++) {
        const struct aux_stream *stream = queue->streams.items[frontier->stream];
        if (!AUX_PUSH(ranges, (struct aux_range){stream, frontier->position, stream->size,
                                                 stream->size, frontier->decoded, true}))
            return false;
        frontier->position = frontier->decoded = 0;
        frontier->synced = false;
    }
    return true;
}

bool aux_frontier_finish(struct aux_frontier *frontier, const struct aux_queue *queue,
                         struct aux_range_list *ranges)
{
    frontier->time = UINT64_MAX;
    return hand_out_streams(frontier, queue, queue->streams.count, ranges);
}

static uint64_t end_of(const struct aux_buffer_record *buffer)
{
    return buffer->offset + buffer->trace.size;
}

/* A buffer waits for its AUX records, which may tell of a loss. Sorting delays them two rounds. */
static bool join_announced(struct aux_frontier *frontier, struct aux_queue *queue,
                           const struct aux_decoder *decoder)
{
    size_t count = AUX_MAX(frontier->old_buffers[1], queue->buffers_joined);
    while (count < queue->buffers.count &&
           end_of(&queue->buffers.items[count]) < queue->activity.announced + AUX_BUFFER_ALIGNMENT)
        count++;
    frontier->old_buffers[1] = frontier->old_buffers[0];
    frontier->old_buffers[0] = queue->buffers.count;
    return aux_queue_join(queue, decoder, count);
}

/* Whether the queue has made no trace since some time before `watermark`, and all of it is here. */
static bool is_idle(const struct aux_queue *queue, uint64_t watermark)
{
    const struct aux_activity *activity = &queue->activity;
    const uint64_t received = queue->buffers.count ? end_of(&AUX_LAST(&queue->buffers)) : 0;
    return activity->stopped && activity->stopped + SETTLING_TIME < watermark &&
           queue->buffers_joined == queue->buffers.count && received >= activity->announced &&
           received < activity->announced + AUX_BUFFER_ALIGNMENT;
}

static bool hand_out_segments(struct aux_frontier *frontier, const struct aux_stream *stream,
                              const struct aux_decoder *decoder, uint64_t watermark, bool idle,
                              struct aux_range_list *ranges)
{
    struct aux_range range = {stream,       frontier->position, frontier->position,
                              stream->size, frontier->decoded,  false};
    uint64_t sync =
        aux_stream_find_sync(stream, decoder, range.to + frontier->synced, stream->size);
    while (sync < stream->size &&
           (idle || sync + AUX_LOOKAHEAD + AUX_BUFFER_ALIGNMENT <= stream->size)) {
        const struct aux_stamp stamp = aux_stamp_at(stream, decoder, sync);
        if (stamp.time > watermark)
            break;
        if (!stamp.damaged) {
            range.to = sync;
            frontier->synced = true;
            frontier->time = AUX_MAX(frontier->time, stamp.time);
        }
        sync = stamp.next;
    }
    if (range.to == range.from)
        return true;
    frontier->position = range.to;
    frontier->decoded = 0;
    return AUX_PUSH(ranges, range);
}

/*
 * An idle queue may not end its last segment for hours, and the others cannot wait. So that is
 * decoded as far as it goes, and again from its start when there is more.
 */
static bool hand_out_tail(struct aux_frontier *frontier, const struct aux_stream *stream,
                          uint64_t size, struct aux_range_list *ranges)
{
    if (!frontier->synced || size <= AUX_MAX(frontier->decoded, frontier->position))
        return true;
    const struct aux_range tail = {stream, frontier->position, frontier->position + 1,
                                   size,   frontier->decoded,  false};
    frontier->decoded = size;
    return AUX_PUSH(ranges, tail);
}

static bool advance(struct aux_frontier *frontier, struct aux_queue *queue,
                    const struct aux_decoder *decoder, uint64_t watermark,
                    struct aux_range_list *ranges)
{
    if (!join_announced(frontier, queue, decoder))
        return false;
    const bool idle = is_idle(queue, watermark);
    if (idle && !aux_queue_settle(queue))
        return false;
    if (!frontier->time && queue->activity.started > SETTLING_TIME)
        frontier->time = queue->activity.started - SETTLING_TIME;
    if (queue->streams.count) {
        const struct aux_stream *stream = AUX_LAST(&queue->streams);
        if (!hand_out_streams(frontier, queue, queue->streams.count - 1, ranges) ||
            !hand_out_segments(frontier, stream, decoder, watermark, idle, ranges))
            return false;
        const uint64_t padding = end_of(&AUX_LAST(&queue->buffers)) - queue->activity.announced;
        if (idle &&
            !hand_out_tail(frontier, stream, stream->size - AUX_MIN(padding, stream->size), ranges))
            return false;
    }
    /* Trace that starts again does so a little before the record of that. */
    if (idle)
        frontier->time = AUX_MAX(frontier->time, watermark - SETTLING_TIME);
    return true;
}

static uint64_t work_from(const struct aux_stream *stream, uint64_t position)
{
    const size_t pieces = stream->pieces.count - AUX_RANK(&stream->pieces, position, position);
    return stream->size - AUX_MIN(position, stream->size) + pieces * WORK_FOR_PIECE;
}

static uint64_t work_allowed(const struct aux_frontier *frontier, const struct aux_queue *queue)
{
    const struct aux_stream *last = queue->streams.count ? AUX_LAST(&queue->streams) : NULL;
    const uint64_t size = last ? last->position + last->size : 0;
    return frontier->rounds * WORK_FOR_ROUND +
           (size + queue->buffers.count * WORK_FOR_PIECE) * READINGS;
}

/*
 * Each round may read again all that the last could not hand out. For a segment that never ends
 * that would be quadratic, so a queue that has used up its allowance sits out some rounds.
 */
bool aux_frontier_advance(struct aux_frontier *frontier, struct aux_queue *queue,
                          const struct aux_decoder *decoder, uint64_t watermark,
                          struct aux_range_list *ranges)
{
    frontier->rounds++;
    if (frontier->work > work_allowed(frontier, queue))
        return true;
    if (!advance(frontier, queue, decoder, watermark, ranges))
        return false;
    if (queue->streams.count)
        frontier->work += work_from(AUX_LAST(&queue->streams), frontier->position);
    return true;
}

/* The trusted sync points of a range on either side of a time, or else the range's ends. */
struct bracket {
    uint64_t before, after;
};

/*
 * The first sync point to be trusted that follows one from `from` up to `before`. A time that is
 * too early shows only against the one before it. The stamp has no time if there is none.
 */
static struct aux_stamp probe(const struct aux_range *range, const struct aux_decoder *decoder,
                              uint64_t from, uint64_t before)
{
    const struct aux_stream *stream = range->stream;
    struct aux_stamp earlier =
        aux_stamp_at(stream, decoder, aux_stream_find_sync(stream, decoder, from, before));
    while (earlier.sync < before && earlier.next < AUX_MIN(range->to, stream->size)) {
        const struct aux_stamp stamp = aux_stamp_at(stream, decoder, earlier.next);
        if (earlier.time && stamp.time >= earlier.time)
            return stamp;
        earlier = stamp;
    }
    return (struct aux_stamp){0};
}

static struct bracket bracket_time(const struct aux_range *range, const struct aux_decoder *decoder,
                                   uint64_t time)
{
    struct bracket bracket = {range->from, range->to};
    for (uint64_t low = range->from, high = range->to; low < high;) {
        const uint64_t middle = low + (high - low) / 2;
        const struct aux_stamp stamp = probe(range, decoder, middle, high);
        if (stamp.time && stamp.time <= time) {
            bracket.before = low = stamp.sync;
        } else {
            bracket.after = stamp.time ? stamp.sync : bracket.after;
            high = middle;
        }
    }
    return bracket;
}

struct aux_range aux_range_seek(struct aux_range range, const struct aux_decoder *decoder,
                                uint64_t first, uint64_t last)
{
    const uint64_t from = first ? bracket_time(&range, decoder, first - 1).before : range.from;
    const uint64_t to = bracket_time(&range, decoder, last).after;
    range.decoded = from == range.from ? range.decoded : 0;
    range.ends_stream &= to == range.to;
    range.from = from;
    range.to = AUX_MAX(from, to);
    return range;
}
