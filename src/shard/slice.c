#include "shard/slice.h"

#include "queue/convoy.h"

static uint64_t size_of(const struct aux_queue *queue)
{
    const struct aux_stream *last = queue->streams.count ? AUX_LAST(&queue->streams) : NULL;
    return last ? last->position + last->size : 0;
}

/* A loss takes its time from the span that ends its stream, so that must be the usual span. */
static uint64_t settle_cut(const struct aux_queue *queue, uint64_t position)
{
    AUX_EACH (each, &queue->streams) {
        const struct aux_stream *stream = *each;
        const uint64_t offset = position - stream->position;
        if (stream->ends_in_loss && position >= stream->position && offset < stream->size)
            return position - offset % AUX_COUNTING_SPAN_BYTES;
    }
    return position;
}

/* Where `cut` falls in a queue that starts at `start`, when all are laid end to end. */
static uint64_t place_cut(const struct aux_queue *queue, uint64_t start, uint64_t cut)
{
    if (cut <= start)
        return 0;
    return cut - start > size_of(queue) ? UINT64_MAX : settle_cut(queue, cut - start);
}

static uint64_t share_of(uint64_t total, unsigned shards, unsigned count)
{
    return total / count * shards + total % count * shards / count;
}

/* Each queue counts for one byte more than it has, so that an empty one also has its place. */
bool aux_shard_slice_cut(struct aux_shard_slice *slice, const struct aux_session *session,
                         unsigned shard, unsigned count)
{
    uint64_t total = 0;
    AUX_EACH (queue, &session->queues.all)
        total += size_of(*queue) + 1;
    uint64_t start = 0;
    AUX_EACH (queue, &session->queues.all) {
        const uint64_t from = place_cut(*queue, start, share_of(total, shard, count));
        const uint64_t to = place_cut(*queue, start, share_of(total, shard + 1, count));
        const struct aux_portion portion = {(*queue)->index, from, to, .continues = from > 0};
        if (from < to && !AUX_PUSH(&slice->portions, portion))
            return false;
        start += size_of(*queue) + 1;
    }
    return true;
}

static struct aux_error *note_floor(void *self, const struct aux_queue *queue,
                                    struct aux_batch *batch)
{
    if (queue && batch->events.count)
        *(uint64_t *)self = AUX_LAST(&batch->events).time;
    return NULL;
}

struct aux_error *aux_shard_slice_lead_in(struct aux_shard_slice *slice,
                                          struct aux_session *session,
                                          const struct aux_selection *selection, unsigned workers,
                                          uint64_t reach)
{
    struct aux_portion *first = slice->portions.items;
    slice->sure_from = 0;
    if (!first || !first->continues || !session->decoder->timebase.mult)
        return NULL;
    const struct aux_queue *queue = session->queues.all.items[first->queue];
    const uint64_t from = settle_cut(queue, first->from - AUX_MIN(first->from, reach));
    struct aux_portion before = {first->queue, from, first->from, .continues = from > 0};
    const struct aux_portions portions = {&before, 1, 1};
    const struct aux_consumer consumer = {.needs = {.runs = selection->times.count > 0},
                                          .times = &selection->times,
                                          .self = &first->floor,
                                          .admit = note_floor};
    AUX_TRY(aux_session_run(session, &consumer,
                            &(struct aux_run_options){workers, .portions = &portions}));
    const uint64_t time = from ? aux_queue_time_from(session->decoder, queue, from) : 0;
    if (from && __builtin_add_overflow(time, AUX_MAX_SLIP, &slice->sure_from))
        slice->sure_from = UINT64_MAX;
    if (first->floor >= slice->sure_from)
        slice->sure_from = 0;
    return NULL;
}

static bool is_sure(const struct aux_shard_slice *slice, const struct aux_gap *gap)
{
    return gap->time >= slice->sure_from || gap->queue != slice->portions.items[0].queue;
}

bool aux_shard_slice_is_sure(const struct aux_shard_slice *slice, const struct aux_gap_log *gaps)
{
    bool sure = true;
    AUX_EACH (gap, &gaps->earliest)
        sure &= is_sure(slice, gap);
    AUX_EACH (kind, &gaps->kinds)
        sure &= is_sure(slice, &kind->first);
    return sure;
}
