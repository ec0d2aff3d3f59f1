#include "session/roster.h"

#include "queue/stamp.h"
#include "session/engine.h"

static const struct aux_interval ALWAYS = {0, UINT64_MAX};

/* Which shards decode a queue. */
enum audience {
    EVERY_SHARD, /* Nothing tells who ran there. */
    ITS_THREADS, /* Those of the threads that ever held it. */
    BY_TURNS,    /* Each segment, those of the threads that held it about then. */
};

struct segment {
    uint64_t time; /* At its start, or the latest before that. */
    const struct aux_stream *stream;
    uint64_t from, to;
    bool is_timed; /* `time` is its own. */
};

struct track {
    enum audience audience;
    const struct aux_timeline *timeline; /* NULL if the queue has no threads. */
    AUX_VEC(struct segment) segments;    /* Only BY_TURNS. */
};

/* A thread or a queue, or all that a shard has of them. */
struct holder {
    uint64_t bytes; /* Its estimated share of the trace. */
    unsigned shard;
};

struct aux_roster {
    const struct aux_session *session;
    unsigned shard;
    struct track *tracks;   /* By queue. */
    struct holder *holders; /* The queues, and then the threads. */
    size_t holder_count;
    struct aux_portions portions;
};

static struct holder *holder_of(const struct aux_roster *roster, const struct aux_thread *thread,
                                size_t queue)
{
    return &roster
                ->holders[thread && thread->tid ? roster->session->queues.all.count + thread->index
                                                : queue];
}

static struct holder *holder_of_turn(const struct aux_roster *roster, size_t queue, size_t turn)
{
    const struct aux_timeline *timeline = roster->tracks[queue].timeline;
    return holder_of(roster, timeline ? timeline->turns.items[turn].thread : NULL, queue);
}

/* The indices of the turns that meet `times`. A queue with no threads has one. */
static struct aux_interval turns_within(const struct track *track, struct aux_interval times)
{
    if (!track->timeline)
        return (struct aux_interval){0, 0};
    return (struct aux_interval){AUX_RANK(&track->timeline->turns, time, times.first) - 1,
                                 AUX_RANK(&track->timeline->turns, time, times.last) - 1};
}

static bool has_turn(const struct aux_roster *roster, unsigned shard, size_t queue,
                     struct aux_interval times)
{
    const struct aux_interval turns = turns_within(&roster->tracks[queue], times);
    for (size_t turn = turns.first; turn <= turns.last; turn++)
        if (holder_of_turn(roster, queue, turn)->shard == shard)
            return true;
    return false;
}

/*
 * A break in a thread's history takes effect at the next event of any thread, so where there can be
 * breaks, no trace can be left out.
 */
static enum audience audience_of(const struct aux_session *session,
                                 const struct aux_selection *selection,
                                 const struct aux_queue *queue)
{
    const struct aux_decoder *decoder = session->decoder;
    const bool is_timed = decoder->timebase.mult;
    if (selection->times.count || (decoder->snapshots && is_timed) || session->machine.guests.count)
        return EVERY_SHARD;
    if (!session->machine.threads.count)
        return ITS_THREADS;
    if (!aux_queue_timeline(session, queue))
        return EVERY_SHARD;
    if (queue->cpu < 0)
        return ITS_THREADS;
    return is_timed && aux_session_has_switches(session) ? BY_TURNS : EVERY_SHARD;
}

/* What comes before a stream's first sync point goes with its first segment. */
static bool list_segments(struct track *track, const struct aux_decoder *decoder,
                          const struct aux_stream *stream, struct aux_stream_view *view)
{
    enum {
        VIEW_BYTES = 256 << 10
    };
    const struct aux_stream *viewed = NULL;
    uint64_t from = 0, viewed_to = 0;
    uint64_t sync = aux_stream_find_sync(stream, decoder, 0, stream->size);
    do {
        if (sync >= viewed_to) {
            viewed_to = sync + VIEW_BYTES;
            viewed = aux_stream_unpack(stream, sync, viewed_to, view);
        }
        if (!viewed)
            return false;
        const struct aux_stamp stamp = aux_stamp_at(viewed, decoder, sync);
        const uint64_t latest = track->segments.count ? AUX_LAST(&track->segments).time : 0;
        sync = sync < stream->size ? stamp.next : sync;
        if (!AUX_PUSH(&track->segments, (struct segment){AUX_MAX(stamp.time, latest), stream, from,
                                                         sync, stamp.time && stamp.time >= latest}))
            return false;
        from = sync;
    } while (from < stream->size);
    return true;
}

static void weigh(struct aux_roster *roster, size_t queue, struct aux_interval times,
                  uint64_t bytes)
{
    const struct aux_interval turns = turns_within(&roster->tracks[queue], times);
    for (size_t turn = turns.first; turn <= turns.last; turn++)
        holder_of_turn(roster, queue, turn)->bytes += 1 + bytes / (turns.last + 1 - turns.first);
}

static bool survey(struct aux_roster *roster, const struct aux_selection *selection,
                   const struct aux_queue *queue)
{
    const struct aux_session *session = roster->session;
    struct track *track = &roster->tracks[queue->index];
    track->audience = audience_of(session, selection, queue);
    track->timeline = aux_queue_timeline(session, queue);
    struct aux_stream_view view = {0};
    bool listed = true;
    AUX_EACH (stream, &queue->streams)
        if (track->audience != BY_TURNS)
            weigh(roster, queue->index, ALWAYS, (*stream)->size);
        else
            listed = listed && list_segments(track, session->decoder, *stream, &view);
    free(view.memory.items);
    if (!listed)
        return false;
    AUX_EACH (segment, &track->segments) {
        const uint64_t end = segment < &AUX_LAST(&track->segments) ? segment[1].time : UINT64_MAX;
        weigh(roster, queue->index, (struct aux_interval){segment->time, end},
              segment->to - segment->from);
    }
    return true;
}

static int heaviest_first(const void *a, const void *b)
{
    const struct holder *first = *(struct holder *const *)a;
    const struct holder *second = *(struct holder *const *)b;
    return first->bytes != second->bytes ? AUX_COMPARE(second->bytes, first->bytes)
                                         : AUX_COMPARE(first, second);
}

static bool is_lighter(struct holder a, struct holder b)
{
    return a.bytes != b.bytes ? a.bytes < b.bytes : a.shard < b.shard;
}

/* `loads` is a heap of the shards, lightest first, but for the first. */
static void sink_first(struct holder *loads, unsigned count)
{
    const struct holder sinking = loads[0];
    unsigned at = 0;
    for (unsigned child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && is_lighter(loads[child + 1], loads[child]);
        if (!is_lighter(loads[child], sinking))
            break;
        loads[at] = loads[child];
    }
    loads[at] = sinking;
}

/* Each goes to the shard that has least so far. Threads that nothing places go round. */
static void deal(struct aux_roster *roster, struct holder **order, struct holder *loads,
                 unsigned count)
{
    for (size_t i = 0; i < roster->holder_count; i++)
        order[i] = &roster->holders[i];
    qsort(order, roster->holder_count, sizeof(struct holder *), heaviest_first);
    for (unsigned shard = 0; shard < count; shard++)
        loads[shard].shard = shard;
    for (size_t i = 0; i < roster->holder_count; i++) {
        order[i]->shard = loads[0].shard;
        loads[0].bytes += 1 + order[i]->bytes;
        sink_first(loads, count);
    }
}

static bool assign(struct aux_roster *roster, unsigned count)
{
    struct holder **order = calloc(roster->holder_count, sizeof(struct holder *));
    struct holder *loads = calloc(count, sizeof *loads);
    const bool has_memory = order && loads;
    if (has_memory)
        deal(roster, order, loads, count);
    free(order);
    free(loads);
    return has_memory;
}

/*
 * The times from the segment before `index` to the start of the one `ahead` of it, with room for
 * the clock to slip. False if the clock cannot be trusted there, or a stream starts or ends: the
 * gap of that can fall to any thread.
 */
static bool times_around(const struct track *track, size_t index, size_t ahead,
                         struct aux_interval *times)
{
    const struct segment *segments = track->segments.items;
    if (!index || index + ahead >= track->segments.count)
        return false;
    for (size_t i = index - 1; i <= index + ahead; i++)
        if (!segments[i].is_timed || segments[i].stream != segments[index].stream)
            return false;
    const uint64_t first = segments[index - 1].time;
    const uint64_t last = segments[index + ahead].time;
    *times = (struct aux_interval){first - AUX_MIN(first, AUX_MAX_SLIP),
                                   last + AUX_MIN(UINT64_MAX - last, AUX_MAX_SLIP)};
    return true;
}

/* It starts where a span would in a run over all the trace, so that it decodes as that would. */
static bool add_segment(struct aux_portions *portions, size_t queue, const struct segment *segment)
{
    const uint64_t start = segment->stream->position;
    const uint64_t from = start + segment->from - segment->from % AUX_EVENT_SPAN_BYTES;
    if (!portions->count || AUX_LAST(portions).queue != queue || AUX_LAST(portions).to < from)
        return AUX_PUSH(portions, (struct aux_portion){queue, from, .to = start + segment->to});
    AUX_LAST(portions).to = start + segment->to;
    return true;
}

static bool add_portions(struct aux_roster *roster, size_t queue)
{
    const struct track *track = &roster->tracks[queue];
    if (track->audience == ITS_THREADS && !has_turn(roster, roster->shard, queue, ALWAYS))
        return true;
    if (track->audience != BY_TURNS)
        return AUX_PUSH(&roster->portions, (struct aux_portion){queue, .to = UINT64_MAX});
    for (size_t i = 0; i < track->segments.count; i++) {
        struct aux_interval times;
        if ((!times_around(track, i, 2, &times) || has_turn(roster, roster->shard, queue, times)) &&
            !add_segment(&roster->portions, queue, &track->segments.items[i]))
            return false;
    }
    return true;
}

static bool has_any_holder(const struct aux_roster *roster)
{
    for (size_t i = 0; i < roster->holder_count; i++)
        if (roster->holders[i].shard == roster->shard)
            return true;
    return false;
}

static bool draw_up(struct aux_roster *roster, const struct aux_selection *selection,
                    unsigned count)
{
    const struct aux_queues *queues = &roster->session->queues;
    AUX_EACH (queue, &queues->all)
        if (!survey(roster, selection, *queue))
            return false;
    if (!assign(roster, count))
        return false;
    const size_t wanted = has_any_holder(roster) ? queues->all.count : 0;
    for (size_t queue = 0; queue < wanted; queue++)
        if (!add_portions(roster, queue))
            return false;
    return true;
}

struct aux_roster *aux_roster_create(const struct aux_session *session,
                                     const struct aux_selection *selection, unsigned shard,
                                     unsigned count)
{
    struct aux_roster *roster = calloc(1, sizeof *roster);
    if (!roster)
        return NULL;
    const size_t holders = session->queues.all.count + session->machine.threads.count;
    *roster = (struct aux_roster){
        .session = session,
        .shard = shard,
        .tracks = calloc(session->queues.all.count, sizeof *roster->tracks),
        .holders = calloc(holders, sizeof *roster->holders),
        .holder_count = holders,
    };
    if (roster->tracks && roster->holders && draw_up(roster, selection, count))
        return roster;
    aux_roster_destroy(roster);
    return NULL;
}

void aux_roster_destroy(struct aux_roster *roster)
{
    if (!roster)
        return;
    for (size_t i = 0; roster->tracks && i < roster->session->queues.all.count; i++)
        free(roster->tracks[i].segments.items);
    free(roster->tracks);
    free(roster->holders);
    free(roster->portions.items);
    free(roster);
}

const struct aux_portions *aux_roster_portions(const struct aux_roster *roster)
{
    return &roster->portions;
}

bool aux_roster_has_thread(const struct aux_roster *roster, const struct aux_thread *thread,
                           size_t queue)
{
    return holder_of(roster, thread, queue)->shard == roster->shard;
}

bool aux_roster_has_gap(const struct aux_roster *roster, size_t queue, uint64_t time)
{
    return has_turn(roster, roster->shard, queue, (struct aux_interval){time, time});
}

static bool decodes(const struct aux_roster *roster, unsigned shard, size_t queue, uint64_t time)
{
    const struct track *track = &roster->tracks[queue];
    if (track->audience != BY_TURNS)
        return track->audience == EVERY_SHARD || has_turn(roster, shard, queue, ALWAYS);
    const size_t begun = AUX_RANK(&track->segments, time, time);
    struct aux_interval times;
    return !begun || !times_around(track, begun - 1, 1, &times) ||
           has_turn(roster, shard, queue, times);
}

struct aux_error *aux_roster_check(const struct aux_roster *roster, const struct aux_batch *batch)
{
    uint32_t stint = UINT32_MAX;
    AUX_EACH (event, &batch->events) {
        if (event->stint == stint)
            continue;
        stint = event->stint;
        const struct aux_thread *thread = aux_context_of(batch, event)->thread;
        const unsigned shard = holder_of(roster, thread, batch->queue)->shard;
        if (shard != roster->shard && !decodes(roster, shard, batch->queue, event->time))
            return aux_error_create(AUX_ERROR_INPUT,
                                    "in %s, thread %d runs where the records do not place it, so "
                                    "the threads cannot be shared out; use --shard 1/1",
                                    roster->session->name, thread ? thread->tid : -1);
        if (stint == AUX_LAST(&batch->events).stint)
            break;
    }
    return NULL;
}
