#include "queue/holes.h"

/* The time that a stream covers. */
struct cover {
    uint64_t start; /* 0 if its ring had overwritten nothing, and UINT64_MAX if it has no time. */
    uint64_t first_saved, last_saved;
};

/* A sighting, with what its queue kept of that moment. */
struct moment {
    struct aux_sighting sighting;
    struct aux_queue *queue;
    uint64_t saved; /* When the trace of it was, or 0 if that was overwritten. */
};

struct moments {
    struct moment *items;
    size_t count, capacity;
};

static uint64_t time_of(const struct aux_decoder *decoder, uint64_t ticks)
{
    return ticks ? aux_ticks_to_time(&decoder->timebase, ticks) : 0;
}

static struct cover cover_of(const struct aux_queue *queue, const struct aux_stream *stream,
                             const struct aux_decoder *decoder)
{
    const uint64_t sync = aux_stream_find_sync(stream, decoder, 0, stream->size);
    const uint64_t ticks = aux_stream_ticks(stream, decoder, sync);
    if (!ticks)
        return (struct cover){.start = UINT64_MAX};
    const struct aux_piece *piece = &stream->pieces.items[0];
    const struct aux_buffer_record *first = &queue->buffers.items[0];
    const bool whole = !sync && !first->offset && piece->bytes.data == first->trace.data;
    return (struct cover){whole ? 0 : time_of(decoder, ticks),
                          time_of(decoder, AUX_MAX(piece->reference, ticks)),
                          time_of(decoder, AUX_MAX(AUX_LAST(&stream->pieces).reference, ticks))};
}

/* Adds the sightings from `*next` on, up to the time `until`. */
static bool add_moments(struct moments *moments, struct aux_queue *queue, size_t *next,
                        uint64_t until, uint64_t saved)
{
    for (; *next < queue->sightings.count && queue->sightings.items[*next].time < until; ++*next)
        if (!AUX_PUSH(moments, (struct moment){queue->sightings.items[*next], queue, saved}))
            return false;
    return true;
}

static bool add_queue(struct moments *moments, struct aux_queue *queue,
                      const struct aux_decoder *decoder)
{
    size_t next = 0;
    AUX_EACH (stream, &queue->streams) {
        const struct cover cover = cover_of(queue, *stream, decoder);
        if (cover.start == UINT64_MAX)
            continue;
        if (!add_moments(moments, queue, &next, cover.start, 0))
            return false;
        AUX_EACH (piece, &(*stream)->pieces) {
            const uint64_t saved = time_of(decoder, piece->reference);
            if (!add_moments(moments, queue, &next, saved, saved))
                return false;
        }
    }
    /* The last snapshots may have had no sync point. */
    return !queue->buffers.count ||
           add_moments(moments, queue, &next, time_of(decoder, AUX_LAST(&queue->buffers).reference),
                       0);
}

static int by_queue_and_time(const void *a, const void *b)
{
    const struct moment *first = a;
    const struct moment *second = b;
    return first->queue != second->queue ? AUX_COMPARE(first->queue->index, second->queue->index)
                                         : AUX_COMPARE(first->sighting.time, second->sighting.time);
}

static int by_thread_and_time(const void *a, const void *b)
{
    const struct aux_sighting *first = &((const struct moment *)a)->sighting;
    const struct aux_sighting *second = &((const struct moment *)b)->sighting;
    if (first->tid != second->tid)
        return AUX_COMPARE(first->tid, second->tid);
    if (first->time != second->time)
        return AUX_COMPARE(first->time, second->time);
    return first->leaves != second->leaves ? AUX_COMPARE(second->leaves, first->leaves)
                                           : by_queue_and_time(a, b);
}

/* Keeps the moments at which a thread went unseen before its earlier trace was saved. */
static void keep_holes(struct moments *moments)
{
    AUX_SORT(moments, by_thread_and_time);
    size_t kept = 0;
    struct moment last = {0};
    bool traced = false;
    AUX_EACH (each, moments) {
        const struct moment moment = *each;
        const bool same = moment.sighting.tid == last.sighting.tid;
        traced =
            (same && traced) || moment.sighting.traced || moment.queue->buffers.items[0].tid == -1;
        if (same && traced && !moment.saved && last.saved > moment.sighting.time)
            moments->items[kept++] = moment;
        last = moment;
    }
    moments->count = kept;
    AUX_SORT(moments, by_queue_and_time);
}

/* A hole is an empty stream that ends in a loss. `earlier` may be NULL. */
static struct aux_stream *create_hole(struct aux_stream *earlier, struct aux_stream *later,
                                      uint64_t time)
{
    struct aux_stream *hole = malloc(sizeof *hole);
    if (!hole)
        return NULL;
    *hole = (struct aux_stream){.position = earlier ? earlier->position + earlier->size : 0,
                                .next = later,
                                .starts_anywhere = true,
                                .ends_in_loss = true,
                                .loss_time = time};
    if (earlier)
        earlier->next = hole;
    return hole;
}

/* Merges `count` holes of one queue with its streams, which first move up to make room. */
static bool insert_into_queue(const struct moment *holes, size_t count,
                              const struct aux_decoder *decoder)
{
    struct aux_queue *queue = holes->queue;
    if (!AUX_RESERVE(&queue->streams, count))
        return false;
    struct aux_stream **const streams = queue->streams.items;
    const size_t end = queue->streams.count + count;
    memmove(streams + count, streams, queue->streams.count * sizeof(struct aux_stream *));
    queue->start_time = AUX_MIN(queue->start_time, holes->sighting.time);

    size_t made = 0;
    bool sound = true;
    for (size_t i = count, next = 0; i <= end; i++) {
        struct aux_stream *later = i < end ? streams[i] : NULL;
        const uint64_t saved =
            later && next < count ? cover_of(queue, later, decoder).last_saved : 0;
        for (; sound && next < count && (!later || holes[next].sighting.time < saved); next++) {
            struct aux_stream *earlier = made ? streams[made - 1] : NULL;
            streams[made] = create_hole(earlier, later, holes[next].sighting.time);
            sound = streams[made];
            made += sound;
        }
        if (later)
            streams[made++] = later;
    }
    queue->streams.count = made;
    return sound;
}

static bool insert_holes(const struct moments *holes, const struct aux_decoder *decoder)
{
    for (size_t first = 0, end = 0; first < holes->count; first = end) {
        while (end < holes->count && holes->items[end].queue == holes->items[first].queue)
            end++;
        if (!insert_into_queue(holes->items + first, end - first, decoder))
            return false;
    }
    return true;
}

static int by_start(const void *a, const void *b)
{
    return AUX_COMPARE(((const struct cover *)a)->start, ((const struct cover *)b)->start);
}

/* A stream that starts after some snapshot of the last stretch was saved begins another. */
static bool count_stretches(struct aux_queues *queues, const struct aux_decoder *decoder)
{
    AUX_VEC(struct cover) covers = {0};
    bool pushed = true;
    AUX_EACH (queue, &queues->all)
        AUX_EACH (stream, &(*queue)->streams) {
            const struct cover cover = cover_of(*queue, *stream, decoder);
            pushed &= cover.start == UINT64_MAX || AUX_PUSH(&covers, cover);
        }
    AUX_SORT(&covers, by_start);
    size_t count = 0;
    uint64_t saved = 0;
    AUX_EACH (cover, &covers) {
        const bool begins = !count || cover->start > saved;
        saved = begins ? cover->first_saved : AUX_MIN(saved, cover->first_saved);
        count += begins;
    }
    queues->stretches = AUX_MAX(queues->stretches, count);
    free(covers.items);
    return pushed;
}

/* A thread's stream that merely goes on with another source starts nothing. */
static size_t count_starts(const struct aux_queue *queue)
{
    size_t count = 0;
    AUX_EACH (stream, &queue->streams)
        count += !count || ((*stream)->starts_anywhere && (*stream)->size);
    return count;
}

bool aux_queues_mark_holes(struct aux_queues *queues, const struct aux_decoder *decoder)
{
    if (!decoder || !decoder->snapshots)
        return true;
    /* The trace in a sample is not meant to join any other. */
    AUX_EACH (queue, &queues->all)
        if ((*queue)->samples.count)
            return true;
    AUX_EACH (queue, &queues->all)
        queues->stretches = AUX_MAX(queues->stretches, count_starts(*queue));
    /* A source's trace is not in its own CPU's ring, whose age is what the rest goes by. */
    if (!decoder->timebase.mult || decoder->format->demultiplex)
        return true;

    struct moments moments = {0};
    bool done = count_stretches(queues, decoder);
    AUX_EACH (queue, &queues->all)
        done = done && add_queue(&moments, *queue, decoder);
    keep_holes(&moments);
    done = done && insert_holes(&moments, decoder);
    free(moments.items);
    return done;
}
