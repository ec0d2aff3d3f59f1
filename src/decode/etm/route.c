#include "decode/etm/route.h"

#include "decode/etm/bare.h"
#include "decode/etm/frame.h"
#include "queue/join.h"

struct sink {
    uint32_t number;
    uint8_t current_id; /* 0 until its frames give one. */
    uint64_t breaks;    /* How often its trace has been broken, */
    uint64_t last_loss; /* which of those was the last loss, */
    uint64_t loss_time; /* and when. */
    struct aux_etm_source *sources[AUX_LAST_TRACE_ID + 1]; /* By id, once each has had trace. */
};

void aux_router_deinit(struct aux_router *router)
{
    free(router->thin.items);
    aux_table_deinit(&router->sinks);
    aux_arena_deinit(&router->arena);
}

/* A ring with no frames has a sink to itself. NULL when memory runs out. */
static struct sink *sink_of(struct aux_router *router, const struct aux_chunk *chunk)
{
    const struct aux_etm_board *board = router->board;
    const struct aux_etm_source *source = aux_etm_source_of_cpu(board, chunk->cpu);
    const uint32_t number = board->decoder.bare ? (uint32_t)chunk->ring->index
                            : source            ? source->sink
                                                : 0;
    const uint64_t key = chunk->ring_has_frames ? number : ~(uint64_t)chunk->ring->index;
    struct sink *sink = aux_table_get(&router->sinks, key);
    if (sink)
        return sink;
    sink = aux_arena_alloc(&router->arena, sizeof *sink);
    if (sink)
        sink->number = number;
    return sink && aux_table_put(&router->sinks, key, sink) ? sink : NULL;
}

static bool is_by_thread(const struct aux_router *router)
{
    return !router->board->decoder.bare && !router->board->decoder.per_cpu;
}

/*
 * The ring's own queue is broken at once, so that a loss shows even if no more trace comes. The
 * sink's other sources are broken when they next have some.
 */
static bool break_sink(struct aux_router *router, struct sink *sink, const struct aux_chunk *chunk,
                       bool lost)
{
    const struct aux_decoder *decoder = &router->board->decoder;
    /* A ring that is only for snapshots is always full, and loses nothing by it. */
    lost &= !decoder->snapshots;
    sink->current_id = 0;
    sink->breaks++;
    if (lost) {
        sink->last_loss = sink->breaks;
        sink->loss_time = chunk->time;
    }
    return decoder->bare || aux_queue_break(chunk->ring, lost, chunk->time);
}

/* `id` is 0 for trace with no frames. */
static struct aux_error *add_source(struct aux_etm_board *board, const struct sink *sink,
                                    const struct aux_chunk *chunk, uint8_t id)
{
    struct aux_etm_source source = {.cpu = -1, .sink = sink->number, .id = id};
    if (board->model)
        source = aux_etm_assume_source(board, id);
    struct aux_text name = {0};
    if (id)
        aux_text_printf(&name, "trace id 0x%02x%s", id, chunk->ring->name ? " of " : "");
    if (!id || chunk->ring->name)
        aux_queue_name(chunk->ring, &name);
    source.name = aux_text_string(&name);
    struct aux_error *error = name.failed ? aux_error_memory() : aux_etm_board_add(board, &source);
    aux_text_deinit(&name);
    return error;
}

/* Sees to it that the sink knows the source of an id. */
static struct aux_error *find_source(struct aux_etm_board *board, struct sink *sink,
                                     const struct aux_chunk *chunk, uint8_t id)
{
    if (!sink->sources[id])
        sink->sources[id] = aux_etm_source_of_id(board, sink->number, id);
    if (sink->sources[id])
        return NULL;
    AUX_TRY(add_source(board, sink, chunk, id));
    sink->sources[id] = AUX_LAST(&board->sources);
    return NULL;
}

/* Gives a source with its first trace a decoder and a queue, or else a queue with a gap. */
static struct aux_error *open_source(struct aux_router *router, struct aux_etm_source *source)
{
    const struct aux_decoder *whole = &router->board->decoder;
    if (source->protocol == AUX_ETM_NO_FLOW)
        return NULL;
    AUX_TRY(aux_etm_source_open(source, whole));
    if (source->decoder && is_by_thread(router))
        return NULL;
    source->queue = source->decoder && !whole->bare
                        ? aux_queues_of_cpu(router->queues, source->cpu)
                        : aux_queues_add(router->queues, source->cpu, source->name);
    AUX_TRY_ALLOC(source->queue && (source->decoder || aux_queue_disown(source->queue)));
    return NULL;
}

/* A formatter names the same id again now and then, which need not cost each chunk two parcels. */
static bool continues(const struct aux_stream *stream, const struct aux_parcel *latest,
                      const struct aux_parcel *parcel)
{
    return latest && stream->pieces.count && AUX_LAST(&stream->pieces).parcel == latest &&
           latest->id == AUX_ID_INHERITED && parcel->id != AUX_ID_INHERITED && !parcel->skip &&
           latest->wrapped.data == parcel->wrapped.data && !aux_parcel_is_thin(parcel);
}

static bool add_parcel(struct aux_router *router, struct aux_stream *stream,
                       struct aux_parcel parcel)
{
    enum {
        MANY_PIECES = 256,
        MOST_ROOMY_STREAMS = 16,
    };
    /* Room that is never touched costs nothing, but each doubling leaves its old list behind. */
    if (stream->pieces.count == MANY_PIECES && router->roomy_streams++ < MOST_ROOMY_STREAMS &&
        !AUX_RESERVE(&stream->pieces, router->chunk_count))
        return false;
    if (continues(stream, router->latest, &parcel)) {
        parcel.size += router->latest->size;
        parcel.inherits = true;
    } else if (!(router->latest = aux_arena_alloc(&router->queues->copies, sizeof parcel))) {
        return false;
    }
    *router->latest = parcel;
    return aux_stream_append_parcel(stream, router->latest) &&
           (!aux_parcel_is_thin(&parcel) || AUX_PUSH(&router->thin, router->latest));
}

static bool add_chunk(struct aux_stream *stream, const struct aux_chunk *chunk)
{
    const struct aux_buffer_record buffer = {.trace = chunk->bytes,
                                             .file_offset = chunk->file_offset};
    return aux_stream_append(stream, chunk->bytes, &buffer);
}

/* The trace is the parcel, or else the chunk. */
static struct aux_error *deliver(struct aux_router *router, const struct sink *sink,
                                 struct aux_etm_source *source, const struct aux_chunk *chunk,
                                 const struct aux_parcel *parcel)
{
    const bool is_first = !source->size;
    if (is_first)
        AUX_TRY(open_source(router, source));
    source->size += parcel ? parcel->size : chunk->bytes.size;
    if (!source->decoder)
        return NULL;
    if (source->queue && source->breaks_seen != sink->breaks) {
        const bool lost = !is_first && sink->last_loss > source->breaks_seen;
        AUX_TRY_ALLOC(aux_queue_break(source->queue, lost, sink->loss_time));
        source->breaks_seen = sink->breaks;
    }
    struct aux_stream *stream =
        aux_queue_stream_of(source->queue ? source->queue : chunk->ring, source->decoder);
    AUX_TRY_ALLOC(stream &&
                  (parcel ? add_parcel(router, stream, *parcel) : add_chunk(stream, chunk)));
    return NULL;
}

/* Where a thread's AUX records name no CPU, any source's registers will have to do. */
static struct aux_error *deliver_unframed(struct aux_router *router, struct sink *sink,
                                          const struct aux_chunk *chunk)
{
    struct aux_etm_board *board = router->board;
    struct aux_etm_source *source = chunk->cpu < 0 && !board->model
                                        ? aux_etm_source_of_sink(board, sink->number)
                                        : aux_etm_source_of_cpu(board, chunk->cpu);
    if (!source)
        AUX_TRY(find_source(board, sink, chunk, 0));
    return deliver(router, sink, source ? source : sink->sources[0], chunk, NULL);
}

struct aux_error *aux_route_chunk(struct aux_router *router, const struct aux_chunk *chunk)
{
    struct sink *sink = sink_of(router, chunk);
    AUX_TRY_ALLOC(sink);
    if (chunk->kind == AUX_CHUNK_UNFRAMED)
        return deliver_unframed(router, sink, chunk);
    AUX_TRY_ALLOC(break_sink(router, sink, chunk, chunk->kind == AUX_CHUNK_LOSS));
    return NULL;
}

struct aux_error *aux_route_strand(struct aux_router *router, const struct aux_strand *strand)
{
    struct sink *sink = sink_of(router, strand->chunk);
    AUX_TRY_ALLOC(sink);
    if (strand->parcel.id == AUX_ID_BARRIER)
        AUX_TRY_ALLOC(break_sink(router, sink, strand->chunk, true));
    else if (strand->parcel.id != AUX_ID_INHERITED)
        sink->current_id = strand->parcel.id;
    if (!strand->parcel.size || !aux_is_source_id(sink->current_id))
        return NULL;
    AUX_TRY(find_source(router->board, sink, strand->chunk, sink->current_id));
    return deliver(router, sink, sink->sources[sink->current_id], strand->chunk, &strand->parcel);
}
