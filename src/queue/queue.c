#include "queue/queue.h"

#include "base/cursor.h"
#include "queue/overlap.h"

static void destroy_queue(struct aux_queue *queue)
{
    AUX_EACH (stream, &queue->streams)
        free(stream->pieces.items);
    free(queue->streams.items);
    free(queue->buffers.items);
    free(queue->losses.items);
    free(queue);
}

void aux_queues_deinit(struct aux_queues *queues)
{
    AUX_EACH (queue, &queues->all)
        destroy_queue(*queue);
    free(queues->all.items);
    free(queues->losses.items);
    aux_table_deinit(&queues->by_owner);
}

static uint64_t owner_key(int32_t cpu, int32_t tid)
{
    return cpu >= 0 ? (uint32_t)cpu : UINT64_C(1) << 32 | (uint32_t)tid;
}

static struct aux_queue *queue_of(struct aux_queues *queues, int32_t cpu, int32_t tid)
{
    struct aux_queue *queue = aux_table_get(&queues->by_owner, owner_key(cpu, tid));
    if (queue)
        return queue;
    queue = calloc(1, sizeof *queue);
    if (!queue || !AUX_PUSH(&queues->all, queue)) {
        free(queue);
        return NULL;
    }
    queue->cpu = AUX_MAX(cpu, -1);
    queue->tid = tid;
    return aux_table_put(&queues->by_owner, owner_key(cpu, tid), queue) ? queue : NULL;
}

struct aux_error *aux_queues_apply(struct aux_queues *queues, const struct aux_record *record)
{
    if (record->type == AUX_RECORD_AUXTRACE) {
        struct aux_queue *queue = queue_of(queues, record->buffer.cpu, record->buffer.tid);
        AUX_TRY_ALLOC(queue && AUX_PUSH(&queue->buffers, record->buffer));
    } else if (record->type == PERF_RECORD_AUX && record->span.flags & PERF_AUX_FLAG_TRUNCATED) {
        const struct aux_loss loss = {record->origin.cpu, record->origin.tid,
                                      record->span.offset + record->span.size, record->origin.time};
        AUX_TRY_ALLOC(AUX_PUSH(&queues->losses, loss));
    }
    return NULL;
}

static bool start_stream(struct aux_queue *queue, bool starts_anywhere)
{
    return AUX_PUSH(&queue->streams, (struct aux_stream){.starts_anywhere = starts_anywhere});
}

static bool break_stream(struct aux_queue *queue, uint64_t time)
{
    AUX_LAST(&queue->streams).ends_in_loss = true;
    AUX_LAST(&queue->streams).loss_time = time;
    return start_stream(queue, true);
}

/* The padding would split a packet that runs on in the next buffer. */
static struct aux_bytes without_padding(const struct aux_buffer_record *buffer,
                                        const struct aux_buffer_record *next)
{
    struct aux_bytes trace = buffer->trace;
    const uint64_t size = next ? next->offset - buffer->offset : trace.size;
    if (size < trace.size && trace.size - size < AUX_BUFFER_ALIGNMENT)
        trace.size = size;
    return trace;
}

/* Appends `trace`, which starts at the buffer's offset, and breaks it at each loss inside it. */
static bool append_with_losses(struct aux_queue *queue, const struct aux_buffer_record *buffer,
                               struct aux_bytes trace, size_t *losses_seen)
{
    struct aux_cursor cursor = aux_cursor_over(trace);
    for (; *losses_seen < queue->losses.count; ++*losses_seen) {
        const struct aux_loss *loss = &queue->losses.items[*losses_seen];
        const uint64_t reached = buffer->offset + cursor.position;
        const uint64_t ahead = loss->offset > reached ? loss->offset - reached : 0;
        if (ahead > aux_cursor_left(&cursor))
            break;
        if (!aux_stream_append(&AUX_LAST(&queue->streams), aux_cursor_take(&cursor, ahead),
                               buffer->reference) ||
            !break_stream(queue, loss->time))
            return false;
    }
    return aux_stream_append(&AUX_LAST(&queue->streams),
                             aux_cursor_take(&cursor, aux_cursor_left(&cursor)), buffer->reference);
}

static bool join_full_trace(struct aux_queue *queue, bool starts_anywhere)
{
    if (!start_stream(queue, starts_anywhere))
        return false;
    size_t losses_seen = 0;
    AUX_EACH (buffer, &queue->buffers) {
        const struct aux_buffer_record *next =
            buffer == &AUX_LAST(&queue->buffers) ? NULL : buffer + 1;
        if (!append_with_losses(queue, buffer, without_padding(buffer, next), &losses_seen))
            return false;
        const bool hole = next && next->offset > buffer->offset + buffer->trace.size;
        if (hole && AUX_LAST(&queue->streams).size && !break_stream(queue, 0))
            return false;
    }
    return losses_seen == queue->losses.count ||
           break_stream(queue, queue->losses.items[losses_seen].time);
}

static bool join_snapshots(struct aux_queue *queue, const struct aux_format *format)
{
    struct aux_bytes earlier = {0};
    AUX_EACH (buffer, &queue->buffers) {
        struct aux_bytes fresh = buffer->trace;
        if (!fresh.size)
            continue;
        const struct aux_overlap overlap = aux_find_overlap(format, earlier, fresh);
        if (overlap.repeated) {
            struct aux_stream *stream = &AUX_LAST(&queue->streams);
            const size_t padding = AUX_MIN(overlap.padding, AUX_LAST(&stream->pieces).bytes.size);
            AUX_LAST(&stream->pieces).bytes.size -= padding;
            stream->size -= padding;
            fresh.data += overlap.repeated;
            fresh.size -= overlap.repeated;
        } else if (!start_stream(queue, true)) {
            return false;
        }
        if (!aux_stream_append(&AUX_LAST(&queue->streams), fresh, buffer->reference))
            return false;
        earlier = buffer->trace;
    }
    return true;
}

/* Sets the queue's start time. Buffers with no reference get their stream's first timestamp. */
static bool read_start(struct aux_queue *queue, const struct aux_decoder *decoder)
{
    if (!queue->streams.count || !decoder->timebase.mult)
        return true;
    const struct aux_stream *stream = &queue->streams.items[0];
    const uint64_t sync = aux_stream_find_sync(stream, decoder->format, 0, stream->size);
    if (sync == stream->size)
        return true;
    struct aux_scratch scratch = {0};
    struct aux_segment segment;
    if (!aux_stream_segment(stream, sync, AUX_MIN(sync + AUX_LOOKAHEAD, stream->size), &scratch,
                            &segment))
        return false;
    const uint64_t ticks = decoder->format->start_ticks(decoder, &segment);
    free(scratch.items);

    queue->start_time = ticks ? aux_ticks_to_time(&decoder->timebase, ticks) : 0;
    AUX_EACH (piece, &stream->pieces)
        if (!piece->reference)
            piece->reference = ticks;
    return true;
}

static int by_owner(const void *a, const void *b)
{
    const struct aux_queue *first = *(struct aux_queue *const *)a;
    const struct aux_queue *second = *(struct aux_queue *const *)b;
    return AUX_COMPARE(owner_key(first->cpu, first->tid), owner_key(second->cpu, second->tid));
}

struct aux_error *aux_queues_join(struct aux_queues *queues, const struct aux_decoder *decoder)
{
    AUX_EACH (loss, &queues->losses) {
        struct aux_queue *queue = aux_table_get(&queues->by_owner, owner_key(loss->cpu, loss->tid));
        if (!queue)
            queue = aux_table_get(&queues->by_owner, owner_key(-1, loss->tid));
        if (!queue)
            queue = queue_of(queues, loss->cpu, loss->tid);
        AUX_TRY_ALLOC(queue && AUX_PUSH(&queue->losses, *loss));
    }
    AUX_SORT(&queues->all, by_owner);
    AUX_EACH (each, &queues->all) {
        struct aux_queue *queue = *each;
        const bool bare = queue->cpu == -1 && queue->tid == -1;
        AUX_TRY_ALLOC(decoder->snapshots ? join_snapshots(queue, decoder->format)
                                         : join_full_trace(queue, bare));
        AUX_TRY_ALLOC(read_start(queue, decoder));
        AUX_EACH (stream, &queue->streams)
            queue->size += stream->size;
    }
    return NULL;
}

void aux_queue_name(const struct aux_queue *queue, struct aux_text *text)
{
    if (queue->cpu >= 0)
        aux_text_printf(text, "cpu %d", queue->cpu);
    else if (queue->tid != -1)
        aux_text_printf(text, "thread %d", queue->tid);
    else
        aux_text_add(text, "trace");
}
