#include "queue/join.h"

#include "base/cursor.h"
#include "queue/overlap.h"
#include "queue/stamp.h"

static bool start_stream(struct aux_queue *queue, bool starts_anywhere)
{
    struct aux_stream *stream = calloc(1, sizeof *stream);
    if (!stream)
        return false;
    stream->starts_anywhere = starts_anywhere;
    struct aux_stream *earlier = queue->streams.count ? AUX_LAST(&queue->streams) : NULL;
    if (!AUX_PUSH(&queue->streams, stream)) {
        free(stream);
        return false;
    }
    if (earlier) {
        stream->position = earlier->position + earlier->size;
        earlier->next = stream;
    }
    return true;
}

static bool break_stream(struct aux_queue *queue, uint64_t time)
{
    if (!queue->streams.count && !start_stream(queue, true))
        return false;
    AUX_LAST(&queue->streams)->ends_in_loss = true;
    AUX_LAST(&queue->streams)->loss_time = time;
    return start_stream(queue, true);
}

/* Padding would split a packet that runs on in the next buffer. */
static void drop_padding(struct aux_stream *stream, size_t padding)
{
    if (!stream->pieces.count)
        return;
    struct aux_bytes *last = &AUX_LAST(&stream->pieces).bytes;
    padding = AUX_MIN(padding, last->size);
    last->size -= padding;
    stream->size -= padding;
    stream->pieces.count -= last->size == 0;
}

/* `reached` is the offset at which the queue's last stream ends. */
static bool take_loss(struct aux_queue *queue, uint64_t reached)
{
    const struct aux_loss *loss = &queue->losses.items[queue->losses_joined++];
    if (reached - loss->offset < AUX_BUFFER_ALIGNMENT)
        drop_padding(AUX_LAST(&queue->streams), reached - loss->offset);
    return break_stream(queue, loss->time);
}

static bool has_loss_up_to(const struct aux_queue *queue, uint64_t offset)
{
    return queue->losses_joined < queue->losses.count &&
           queue->losses.items[queue->losses_joined].offset <= offset;
}

/*
 * Breaks the stream at each loss that lies within the buffer. One among the last zeros waits: if
 * they are padding, the trace before it is in the next buffer.
 */
static bool append_with_losses(struct aux_queue *queue, const struct aux_buffer_record *buffer,
                               size_t unit)
{
    struct aux_cursor cursor = aux_cursor_over(buffer->trace);
    const size_t sure_size = buffer->trace.size - aux_possible_padding(buffer->trace);
    while (has_loss_up_to(queue, buffer->offset + sure_size)) {
        const uint64_t offset = queue->losses.items[queue->losses_joined].offset;
        const uint64_t reached = buffer->offset + cursor.position;
        const uint64_t ahead = offset > reached ? (offset - reached) / unit * unit : 0;
        if (!aux_stream_append(AUX_LAST(&queue->streams), aux_cursor_take(&cursor, ahead),
                               buffer) ||
            !take_loss(queue, reached + ahead))
            return false;
    }
    return aux_stream_append(AUX_LAST(&queue->streams),
                             aux_cursor_take(&cursor, aux_cursor_left(&cursor)), buffer);
}

/*
 * The size in which the trace comes. What is too short for one at the end of the ring counts in
 * the offsets, but is not saved.
 */
static size_t unit_of(const struct aux_decoder *decoder)
{
    return AUX_MAX(decoder->format->record_size, 1);
}

static bool join_in_turn(struct aux_queue *queue, const struct aux_buffer_record *buffer,
                         size_t unit)
{
    if (!queue->buffers_joined) {
        const bool bare = queue->cpu == -1 && queue->tid == -1;
        const bool lacks_start = queue->due_to && queue->due_from < buffer->offset &&
                                 !has_loss_up_to(queue, buffer->offset);
        return (lacks_start ? break_stream(queue, queue->activity.started)
                            : start_stream(queue, bare)) &&
               append_with_losses(queue, buffer, unit);
    }
    const struct aux_buffer_record *earlier = buffer - 1;
    struct aux_stream *stream = AUX_LAST(&queue->streams);
    const uint64_t end = earlier->offset + earlier->trace.size;
    const bool skips = buffer->offset >= end + unit || earlier->trace.size % unit;
    if (skips && stream->size && !has_loss_up_to(queue, buffer->offset) && !break_stream(queue, 0))
        return false;
    if (buffer->offset > earlier->offset && end - buffer->offset < AUX_BUFFER_ALIGNMENT)
        drop_padding(stream, end - buffer->offset);
    return append_with_losses(queue, buffer, unit);
}

/* Whether the ring overwrote nothing between the last snapshot and this one. */
static bool abuts(const struct aux_queue *queue, const struct aux_buffer_record *buffer)
{
    if (!queue->last_snapshot.size || queue->last_snapshot.data != buffer[-1].trace.data)
        return false;
    const uint64_t end = buffer[-1].offset + buffer[-1].trace.size;
    return end - buffer->offset <= aux_possible_padding(buffer[-1].trace);
}

/* One with no sync point gives nothing, and must not hide an overlap between its neighbours. */
static bool join_snapshot(struct aux_queue *queue, const struct aux_decoder *decoder,
                          const struct aux_buffer_record *buffer)
{
    struct aux_bytes fresh = buffer->trace;
    const bool unmarked = decoder->format->sync_stride;
    if (!fresh.size ||
        !(unmarked || decoder->format->find_sync(decoder, fresh.data, fresh.data + fresh.size,
                                                 fresh.data + fresh.size)))
        return true;
    const bool follows_on = abuts(queue, buffer);
    /* With no sync point to tell them apart, two turns of a loop would pass for an overlap. */
    const struct aux_overlap overlap = unmarked && follows_on
                                           ? (struct aux_overlap){0}
                                           : aux_find_overlap(decoder, queue->last_snapshot, fresh);
    queue->last_snapshot = fresh;
    if (overlap.repeated) {
        drop_padding(AUX_LAST(&queue->streams), overlap.padding);
        fresh.data += overlap.repeated;
        fresh.size -= overlap.repeated;
    } else if (follows_on) {
        drop_padding(AUX_LAST(&queue->streams),
                     buffer[-1].offset + buffer[-1].trace.size - buffer->offset);
    } else if (!start_stream(queue, true)) {
        return false;
    }
    return aux_stream_append(AUX_LAST(&queue->streams), fresh, buffer);
}

/* The zeros at the end of `piece` are padding if `later`, which has those bytes too, differs. */
static size_t padding_before(const struct aux_piece *piece, const struct aux_buffer_record *later)
{
    const uint64_t repeated = piece->ring_offset + piece->bytes.size - later->offset;
    const size_t zeros = AUX_MIN(aux_possible_padding(piece->bytes), repeated);
    const bool is_trace = memcmp(piece->bytes.data + piece->bytes.size - zeros,
                                 later->trace.data + repeated - zeros, zeros) == 0;
    return is_trace ? 0 : zeros;
}

/* A ring of several sources has no sync points of its own, so offsets must tell the overlap. */
static bool join_shared_snapshot(struct aux_queue *queue, const struct aux_buffer_record *buffer)
{
    struct aux_cursor fresh = aux_cursor_over(buffer->trace);
    struct aux_stream *last = queue->streams.count ? AUX_LAST(&queue->streams) : NULL;
    const struct aux_piece *piece = last && last->size ? &AUX_LAST(&last->pieces) : NULL;
    const uint64_t reached = piece ? piece->ring_offset + piece->bytes.size : 0;
    if (piece && buffer->offset <= reached) {
        if (reached - buffer->offset >= buffer->trace.size)
            return true;
        const size_t padding = padding_before(piece, buffer);
        drop_padding(last, padding);
        aux_cursor_take(&fresh, reached - buffer->offset - padding);
    } else if (!start_stream(queue, true)) {
        return false;
    }
    return aux_stream_append(AUX_LAST(&queue->streams),
                             aux_cursor_take(&fresh, aux_cursor_left(&fresh)), buffer);
}

/* With no timestamps, equal bytes may be two turns of one loop, so no overlap is looked for. */
static bool join_sample(struct aux_queue *queue, const struct aux_buffer_record *buffer,
                        struct aux_bytes sample)
{
    if (!start_stream(queue, true))
        return false;
    AUX_LAST(&queue->streams)->sample = sample;
    return aux_stream_append(AUX_LAST(&queue->streams), buffer->trace, buffer);
}

static bool join_next(struct aux_queue *queue, const struct aux_decoder *decoder)
{
    const size_t index = queue->buffers_joined;
    const struct aux_buffer_record *buffer = &queue->buffers.items[index];
    if (aux_samples_follow_trace(decoder) && index < queue->samples.count)
        return join_sample(queue, buffer, queue->samples.items[index]);
    if (decoder->snapshots && decoder->format->demultiplex)
        return join_shared_snapshot(queue, buffer);
    return decoder->snapshots ? join_snapshot(queue, decoder, buffer)
                              : join_in_turn(queue, buffer, unit_of(decoder));
}

/* Sets the queue's start time. Buffers with no reference get their stream's first timestamp. */
static void read_start(struct aux_queue *queue, const struct aux_decoder *decoder)
{
    if (queue->start_is_read || !queue->streams.count || !decoder->timebase.mult)
        return;
    const struct aux_stream *stream = queue->streams.items[0];
    const uint64_t sync = aux_stream_find_sync(stream, decoder, 0, stream->size);
    const bool damaged = aux_stamp_at(stream, decoder, sync).damaged;
    const uint64_t ticks = damaged ? 0 : aux_stream_ticks(stream, decoder, sync);
    queue->start_is_read = sync < stream->size || queue->streams.count > 1;
    queue->start_time = ticks ? aux_ticks_to_time(&decoder->timebase, ticks) : 0;
    AUX_EACH (piece, &stream->pieces)
        if (!piece->reference)
            piece->reference = ticks;
}

bool aux_queue_join(struct aux_queue *queue, const struct aux_decoder *decoder, size_t count)
{
    for (; queue->buffers_joined < count; queue->buffers_joined++)
        if (!join_next(queue, decoder))
            return false;
    if (!decoder->format->demultiplex)
        read_start(queue, decoder);
    return true;
}

bool aux_queue_settle(struct aux_queue *queue)
{
    if (!queue->buffers_joined)
        return true;
    const struct aux_buffer_record *last = &queue->buffers.items[queue->buffers_joined - 1];
    const uint64_t end = last->offset + last->trace.size;
    while (has_loss_up_to(queue, end))
        if (!take_loss(queue, end))
            return false;
    return true;
}

/* Whether AUX records told of trace beyond the last buffer. */
static bool lacks_end(const struct aux_queue *queue, size_t unit)
{
    const struct aux_buffer_record *last = queue->buffers.count ? &AUX_LAST(&queue->buffers) : NULL;
    return queue->due_to >= (last ? last->offset + last->trace.size : 0) + unit;
}

/* If no snapshot has a sync point, one becomes a stream, whose decoding reports that. */
static bool keep_unsynced(struct aux_queue *queue)
{
    if (queue->streams.count || queue->samples.count)
        return true;
    AUX_EACH (buffer, &queue->buffers)
        if (buffer->trace.size)
            return start_stream(queue, false) &&
                   aux_stream_append(AUX_LAST(&queue->streams), buffer->trace, buffer);
    return true;
}

static bool finish(struct aux_queue *queue, const struct aux_decoder *decoder)
{
    if (!aux_queue_join(queue, decoder, queue->buffers.count))
        return false;
    /* A ring that is only for snapshots is always full, and loses nothing by it. */
    if (decoder->snapshots)
        return keep_unsynced(queue);
    if (!aux_queue_settle(queue))
        return false;
    const size_t loss = queue->losses_joined;
    queue->losses_joined = queue->losses.count;
    /* That gap begins where the saved trace ends, and not when a record told of the rest. */
    if (lacks_end(queue, unit_of(decoder)))
        return break_stream(queue, queue->activity.started);
    return loss == queue->losses.count || break_stream(queue, queue->losses.items[loss].time);
}

struct aux_stream *aux_queue_stream_of(struct aux_queue *queue, const struct aux_decoder *decoder)
{
    const struct aux_stream *last = queue->streams.count ? AUX_LAST(&queue->streams) : NULL;
    if ((!last || (last->size && last->decoder != decoder)) && !start_stream(queue, false))
        return NULL;
    AUX_LAST(&queue->streams)->decoder = decoder;
    return AUX_LAST(&queue->streams);
}

bool aux_queue_break(struct aux_queue *queue, bool lost, uint64_t time)
{
    const size_t count = queue->streams.count;
    if (count && !AUX_LAST(&queue->streams)->size &&
        (!lost || (count > 1 && queue->streams.items[count - 2]->ends_in_loss)))
        return true;
    return lost ? break_stream(queue, time) : start_stream(queue, true);
}

bool aux_queue_disown(struct aux_queue *queue)
{
    if (!start_stream(queue, true))
        return false;
    AUX_LAST(&queue->streams)->is_disowned = true;
    return true;
}

struct aux_error *aux_queues_finish(struct aux_queues *queues, struct aux_decoder *decoder,
                                    const struct aux_demux_options *options)
{
    AUX_EACH (queue, &queues->all)
        AUX_TRY_ALLOC(finish(*queue, decoder));
    if (!decoder->format->demultiplex)
        return NULL;
    AUX_TRY(decoder->format->demultiplex(decoder, queues, options));
    AUX_EACH (queue, &queues->all)
        read_start(*queue, decoder);
    return NULL;
}
