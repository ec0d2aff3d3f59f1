#include "decode/etm/chunks.h"

#include "decode/etm/bare.h"
#include "decode/etm/port.h"

enum {
    /* PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW */
    FLAG_UNFRAMED = 0x100
};

/* Goes through one ring. */
struct cutter {
    struct aux_chunks *chunks;
    struct aux_queue *ring;
    enum aux_framing framing; /* Where no AUX record says. */
    size_t next_span, span_begun;
    bool follows_loss;
    struct aux_told_span span; /* The one that the last chunk was in. */
    uint64_t stray_size;       /* Of the frames that were not whole. */
};

static bool has_frames(const struct cutter *cutter)
{
    return cutter->framing != AUX_FRAMING_NONE && !(cutter->span.flags & FLAG_UNFRAMED);
}

static bool add(struct cutter *cutter, enum aux_chunk_kind kind, struct aux_bytes bytes,
                uint64_t file_offset)
{
    struct aux_queue *ring = cutter->ring;
    const int32_t cpu = ring->cpu >= 0 ? ring->cpu : cutter->span.cpu;
    return AUX_PUSH(cutter->chunks,
                    (struct aux_chunk){bytes, file_offset, cutter->span.time, ring,
                                       cutter->chunks->count, cpu, kind, has_frames(cutter)});
}

static bool add_mark(struct cutter *cutter, enum aux_chunk_kind kind)
{
    return add(cutter, kind, (struct aux_bytes){0}, AUX_NO_OFFSET);
}

static bool add_bytes(struct cutter *cutter, struct aux_bytes bytes, uint64_t file_offset)
{
    if (!has_frames(cutter))
        return add(cutter, AUX_CHUNK_UNFRAMED, bytes, file_offset);
    cutter->stray_size += bytes.size % AUX_FRAME_SIZE;
    bytes.size -= bytes.size % AUX_FRAME_SIZE;
    for (size_t at = 0; at < bytes.size; at += AUX_MAX_CHUNK) {
        const struct aux_bytes frames = {bytes.data + at, AUX_MIN(bytes.size - at, AUX_MAX_CHUNK)};
        if (!add(cutter, AUX_CHUNK_FRAMES, frames, AUX_NO_OFFSET))
            return false;
    }
    return true;
}

/* Bytes that no AUX record tells of go with the last that does. Time never goes back in a ring. */
static void find_span(struct cutter *cutter, uint64_t offset)
{
    const struct aux_queue *ring = cutter->ring;
    while (cutter->span.end <= offset && cutter->next_span < ring->spans.count) {
        const uint64_t earlier = cutter->span.time;
        cutter->span = ring->spans.items[cutter->next_span++];
        cutter->span.time = AUX_MAX(cutter->span.time, earlier);
    }
}

/* A TRBE that fills up stops, and its source does not: the kernel calls that a collision. */
static bool ends_in_collision(const struct cutter *cutter, uint64_t offset)
{
    return offset == cutter->span.end && !has_frames(cutter) &&
           cutter->span.flags & PERF_AUX_FLAG_COLLISION;
}

/* A sink of frames is a ring that had wrapped, so it lacks its start too, barrier or not. */
static bool starts_in_loss(struct cutter *cutter)
{
    const bool is_new = cutter->span_begun != cutter->next_span;
    cutter->span_begun = cutter->next_span;
    return is_new && has_frames(cutter) && cutter->span.flags & PERF_AUX_FLAG_TRUNCATED;
}

/* A snapshot may have any size, and so start within a frame. Its span ends with one. */
static size_t rest_of_cut_frame(const struct cutter *cutter, uint64_t offset)
{
    const bool may_be_cut = has_frames(cutter) && cutter->span.flags & PERF_AUX_FLAG_OVERWRITE &&
                            cutter->span.end > offset;
    return may_be_cut ? (cutter->span.end - offset) % AUX_FRAME_SIZE : 0;
}

static bool add_piece(struct cutter *cutter, const struct aux_piece *piece)
{
    for (size_t at = 0; at < piece->bytes.size;) {
        const uint64_t offset = piece->ring_offset + at;
        find_span(cutter, offset);
        if (starts_in_loss(cutter) && !add_mark(cutter, AUX_CHUNK_LOSS))
            return false;
        if (rest_of_cut_frame(cutter, offset)) {
            at += rest_of_cut_frame(cutter, offset);
            continue;
        }
        const uint64_t in_span = cutter->span.end > offset ? cutter->span.end - offset : UINT64_MAX;
        const struct aux_bytes bytes = {piece->bytes.data + at,
                                        AUX_MIN(piece->bytes.size - at, in_span)};
        if (!add_bytes(cutter, bytes,
                       piece->file_offset + (piece->file_offset == AUX_NO_OFFSET ? 0 : at)) ||
            (ends_in_collision(cutter, offset + bytes.size) && !add_mark(cutter, AUX_CHUNK_LOSS)))
            return false;
        at += bytes.size;
    }
    return true;
}

static bool add_stream(struct cutter *cutter, const struct aux_stream *stream)
{
    find_span(cutter, stream->pieces.count ? stream->pieces.items[0].ring_offset : 0);
    if (stream->starts_anywhere && stream->size && !cutter->follows_loss &&
        !add_mark(cutter, AUX_CHUNK_RESTART))
        return false;
    cutter->follows_loss = stream->ends_in_loss;
    AUX_EACH (piece, &stream->pieces)
        if (!add_piece(cutter, piece))
            return false;
    if (!stream->ends_in_loss)
        return true;
    /* Trace that was never saved is lost at the time of its own span, after other rings' trace. */
    if (stream->pieces.count && !(cutter->span.flags & PERF_AUX_FLAG_TRUNCATED)) {
        const struct aux_piece *last = &AUX_LAST(&stream->pieces);
        find_span(cutter, last->ring_offset + last->bytes.size);
    }
    return add_mark(cutter, AUX_CHUNK_LOSS);
}

static void replace_pieces(struct aux_stream *stream, const struct aux_store *store, size_t size)
{
    stream->pieces.items[0] =
        (struct aux_piece){.bytes = {store->bytes.data, size}, .file_offset = AUX_NO_OFFSET};
    stream->pieces.count = 1;
}

static bool has_split_frame(const struct aux_stream *stream)
{
    AUX_EACH (piece, &stream->pieces)
        if (piece->position % AUX_FRAME_SIZE)
            return true;
    return false;
}

/* The files of a snapshot's buffer may have been cut anywhere. */
static struct aux_error *join_files(struct aux_queues *queues, struct aux_stream *stream)
{
    const struct aux_store *store;
    AUX_TRY(aux_queues_add_store(queues, stream->size, &store));
    AUX_EACH (piece, &stream->pieces)
        AUX_TRY(aux_store_write(store, piece->position, piece->bytes));
    replace_pieces(stream, store, stream->size);
    return NULL;
}

/* Puts the frames of a capture in a store, and makes them the stream's only piece. */
static struct aux_error *align_capture(struct aux_queues *queues, struct aux_stream *stream,
                                       bool dstream)
{
    enum {
        STEP = 16 << 10
    };
    const struct aux_store *store;
    AUX_TRY(aux_queues_add_store(queues, aux_max_aligned_size(stream->size), &store));
    struct aux_port port = {.dstream = dstream};
    uint8_t frames[2 * (STEP + AUX_FRAME_SIZE)];
    size_t size = 0;
    AUX_EACH (piece, &stream->pieces)
        for (size_t at = 0; at < piece->bytes.size; at += STEP) {
            const struct aux_bytes capture = {piece->bytes.data + at,
                                              AUX_MIN(piece->bytes.size - at, STEP)};
            const struct aux_bytes aligned = {frames, aux_port_align(&port, capture, frames)};
            AUX_TRY(aux_store_write(store, size, aligned));
            size += aligned.size;
        }
    replace_pieces(stream, store, size);
    AUX_TRY_ALLOC(port.synced || aux_queues_note(queues, "a capture of a trace port has no frame "
                                                         "sync, so its frames cannot be found"));
    return NULL;
}

/* Whether every source of a sink, and one at least, is of no use to us. */
static bool has_no_flow(const struct aux_etm_board *board, uint32_t sink)
{
    AUX_EACH (source, &board->sources)
        if ((*source)->sink == sink && (*source)->protocol != AUX_ETM_NO_FLOW)
            return false;
    return !board->model && aux_etm_source_of_sink(board, sink);
}

static enum aux_framing framing_of(struct aux_etm_board *board, const struct aux_queue *ring)
{
    if (ring->index >= board->sinks.count)
        return AUX_FRAMING_MEMORY;
    /* It is skipped whole, so that whatever else its memory holds is not taken for lost sources. */
    if (has_no_flow(board, (uint32_t)ring->index))
        return AUX_FRAMING_NONE;
    struct aux_etm_sink *sink = &board->sinks.items[ring->index];
    if (!ring->buffers.count)
        return sink->framing;
    const enum aux_framing guess = aux_etm_guess_framing(ring->buffers.items[0].trace);
    if (sink->framing == AUX_FRAMING_GUESS || (sink->may_be_port && guess == AUX_FRAMING_PORT))
        sink->framing = guess;
    return sink->framing;
}

static struct aux_error *take_ring(struct aux_etm_board *board, struct aux_queues *queues,
                                   struct aux_queue *ring, struct aux_chunks *chunks)
{
    struct cutter cutter = {chunks, ring, framing_of(board, ring), .span = {.cpu = -1}};
    const bool dstream = cutter.framing == AUX_FRAMING_DSTREAM;
    const bool is_snapshot = board->decoder.bare && !board->model;
    AUX_EACH (stream, &ring->streams) {
        if ((*stream)->size && (dstream || cutter.framing == AUX_FRAMING_PORT))
            AUX_TRY(align_capture(queues, *stream, dstream));
        else if (is_snapshot && cutter.framing == AUX_FRAMING_MEMORY && has_split_frame(*stream))
            AUX_TRY(join_files(queues, *stream));
        AUX_TRY_ALLOC(add_stream(&cutter, *stream));
    }
    aux_queue_drop_streams(ring);
    /* A recording that is cut short says so itself. */
    if (cutter.stray_size && board->decoder.bare)
        AUX_TRY_ALLOC(aux_queues_note(queues, "%s ends within a frame, which is left out",
                                      ring->name ? ring->name : "the buffer"));
    return NULL;
}

static int by_time(const void *a, const void *b)
{
    const struct aux_chunk *first = a, *second = b;
    return first->time != second->time ? AUX_COMPARE(first->time, second->time)
                                       : AUX_COMPARE(first->index, second->index);
}

/* Whichever CPU stops a shared sink gets all its contents, so a source's trace is in many rings. */
struct aux_error *aux_etm_take_chunks(struct aux_etm_board *board, struct aux_queues *queues,
                                      struct aux_chunks *chunks)
{
    AUX_EACH (ring, &queues->all)
        AUX_TRY(take_ring(board, queues, *ring, chunks));
    AUX_SORT(chunks, by_time);
    return NULL;
}
