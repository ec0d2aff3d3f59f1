#include "queue/stream.h"

enum {
    /* A walk looks two sync points ahead, and those are 4 KB apart by default. */
    VIEW_MARGIN = 12 << 10,
    SEARCH_STEP = 8 << 10, /* In a parcel. */
};

bool aux_stream_append(struct aux_stream *stream, struct aux_bytes bytes,
                       const struct aux_buffer_record *buffer)
{
    if (!bytes.size)
        return true;
    const uint64_t skipped = (uint64_t)(bytes.data - buffer->trace.data);
    struct aux_piece piece = {bytes,
                              NULL,
                              stream->size,
                              buffer->reference,
                              buffer->reference,
                              buffer->file_offset,
                              buffer->offset + skipped};
    if (piece.file_offset != AUX_NO_OFFSET)
        piece.file_offset += skipped;
    if (!AUX_PUSH(&stream->pieces, piece))
        return false;
    stream->size += bytes.size;
    return true;
}

bool aux_stream_append_parcel(struct aux_stream *stream, const struct aux_parcel *parcel)
{
    if (stream->pieces.count && AUX_LAST(&stream->pieces).parcel == parcel)
        stream->size = stream->pieces.items[--stream->pieces.count].position;
    if (!AUX_PUSH(&stream->pieces, (struct aux_piece){.bytes.size = parcel->size,
                                                      .parcel = parcel,
                                                      .position = stream->size,
                                                      .file_offset = AUX_NO_OFFSET}))
        return false;
    stream->size += parcel->size;
    stream->has_parcels = true;
    return true;
}

static const struct aux_piece *piece_at(const struct aux_stream *stream, uint64_t position)
{
    return &stream->pieces.items[AUX_RANK(&stream->pieces, position, position) - 1];
}

/* The trace from `position` on, as far as it can be read in place. There may be none. */
static struct aux_bytes bytes_at(const struct aux_stream *stream, uint64_t position)
{
    struct aux_bytes bytes = stream->unpacked;
    uint64_t offset = position - stream->unpacked_from;
    if (offset >= bytes.size) {
        const struct aux_piece *piece = piece_at(stream, position);
        if (piece->parcel && piece->parcel->unpack)
            return (struct aux_bytes){0};
        bytes = piece->parcel ? piece->parcel->wrapped : piece->bytes;
        offset = position - piece->position;
    }
    return (struct aux_bytes){bytes.data + offset, bytes.size - offset};
}

/* Copies at most `size` bytes, from one place, and says how many. */
static size_t copy_some(const struct aux_stream *stream, uint64_t from, size_t size, uint8_t *copy)
{
    const struct aux_bytes bytes = bytes_at(stream, from);
    if (bytes.size) {
        size = AUX_MIN(size, bytes.size);
        memcpy(copy, bytes.data, size);
        return size;
    }
    const struct aux_piece *piece = piece_at(stream, from);
    const size_t offset = from - piece->position;
    size = AUX_MIN(size, piece->bytes.size - offset);
    piece->parcel->unpack(piece->parcel, offset, size, copy);
    return size;
}

void aux_stream_copy(const struct aux_stream *stream, uint64_t from, uint64_t to, uint8_t *copy)
{
    for (size_t done = 0; from + done < to;)
        done += copy_some(stream, from + done, to - from - done, copy + done);
}

const struct aux_stream *aux_stream_unpack(const struct aux_stream *stream, uint64_t from,
                                           uint64_t to, struct aux_stream_view *view)
{
    to = AUX_MIN(to + VIEW_MARGIN, stream->size);
    if (!stream->has_parcels || from >= to)
        return stream;
    if (!AUX_RESERVE(&view->memory, to - from))
        return NULL;
    aux_stream_copy(stream, from, to, view->memory.items);
    view->stream = *stream;
    view->stream.unpacked = (struct aux_bytes){view->memory.items, to - from};
    view->stream.unpacked_from = from;
    return &view->stream;
}

static uint64_t find_sync_by_stride(const struct aux_stream *stream,
                                    const struct aux_decoder *decoder, uint64_t from,
                                    uint64_t before)
{
    const uint64_t stride = decoder->format->sync_stride;
    for (uint64_t start = from - from % stride; start < before; start += stride) {
        uint8_t window[AUX_LOOKAHEAD];
        const uint64_t size = AUX_MIN(sizeof window, stream->size - start);
        aux_stream_copy(stream, start, start + size, window);
        const uint8_t *found =
            start ? decoder->format->find_sync(decoder, window, window + size, window + size)
                  : window;
        const uint64_t sync = found ? start + (uint64_t)(found - window) : before;
        if (sync >= from && sync < before)
            return sync;
    }
    return stream->size;
}

uint64_t aux_stream_find_sync(const struct aux_stream *stream, const struct aux_decoder *decoder,
                              uint64_t from, uint64_t before)
{
    decoder = aux_stream_decoder(stream, decoder);
    before = AUX_MIN(before, stream->size);
    if (decoder->format->sync_stride)
        return find_sync_by_stride(stream, decoder, from, before);
    while (from < before) {
        const struct aux_bytes bytes = bytes_at(stream, from);
        const uint8_t *window = bytes.data;
        uint64_t size = bytes.size;
        uint64_t starts = size - AUX_SYNC_SIZE;

        /* A sync point near the end of a piece may run on into the next. */
        uint8_t copy[SEARCH_STEP + AUX_SYNC_SIZE];
        if (size <= AUX_SYNC_SIZE) {
            starts = size ? size : SEARCH_STEP;
            size = AUX_MIN(starts + AUX_SYNC_SIZE, stream->size - from);
            aux_stream_copy(stream, from, from + size, copy);
            window = copy;
        }
        starts = AUX_MIN(starts, before - from);
        const uint8_t *sync =
            decoder->format->find_sync(decoder, window, window + starts, window + size);
        if (sync)
            return from + (uint64_t)(sync - window);
        from += starts;
    }
    return stream->size;
}

/* The first bytes from a sync point, copied to `start`. */
static struct aux_segment peek(const struct aux_stream *stream, uint64_t sync,
                               uint8_t start[AUX_LOOKAHEAD])
{
    const uint64_t size = AUX_MIN(AUX_LOOKAHEAD, stream->size - sync);
    aux_stream_copy(stream, sync, sync + size, start);
    return (struct aux_segment){.begin = start,
                                .end = start + size,
                                .limit = start + size,
                                .reference = piece_at(stream, sync)->reference};
}

uint64_t aux_stream_ticks(const struct aux_stream *stream, const struct aux_decoder *decoder,
                          uint64_t sync)
{
    if (sync >= stream->size)
        return 0;
    uint8_t start[AUX_LOOKAHEAD];
    const struct aux_segment segment = peek(stream, sync, start);
    decoder = aux_stream_decoder(stream, decoder);
    return decoder->format->start_ticks(decoder, &segment);
}

bool aux_stream_in_guest(const struct aux_stream *stream, const struct aux_decoder *decoder,
                         uint64_t sync)
{
    decoder = aux_stream_decoder(stream, decoder);
    if (sync >= stream->size || !decoder->format->has_guest)
        return false;
    uint8_t start[AUX_LOOKAHEAD];
    const struct aux_segment segment = peek(stream, sync, start);
    return decoder->format->has_guest(decoder, &segment);
}

uint64_t aux_stream_saved_at(const struct aux_stream *stream, uint64_t position)
{
    return piece_at(stream, position)->saved_at;
}

uint64_t aux_stream_file_offset(const struct aux_stream *stream, uint64_t position)
{
    if (position >= stream->size)
        return AUX_NO_OFFSET;
    const struct aux_piece *piece = piece_at(stream, position);
    return piece->file_offset == AUX_NO_OFFSET ? AUX_NO_OFFSET
                                               : piece->file_offset + (position - piece->position);
}

uint64_t aux_segment_file_offset(const struct aux_segment *segment, const uint8_t *at)
{
    const struct aux_stream *stream = segment->stream;
    if (!stream)
        return AUX_NO_OFFSET;
    return aux_stream_file_offset(stream, segment->position - stream->position +
                                              (uint64_t)(at - segment->begin));
}

bool aux_stream_segment(const struct aux_stream *stream, uint64_t begin, uint64_t end,
                        uint64_t limit, struct aux_scratch *scratch, struct aux_segment *segment)
{
    limit = AUX_MIN(end + AUX_LOOKAHEAD, limit);
    const struct aux_bytes in_place = bytes_at(stream, begin);
    const uint8_t *bytes = in_place.data;
    if (limit - begin > in_place.size) {
        if (!AUX_RESERVE(scratch, limit - begin))
            return false;
        aux_stream_copy(stream, begin, limit, scratch->items);
        bytes = scratch->items;
    }
    *segment = (struct aux_segment){.begin = bytes,
                                    .end = bytes + (end - begin),
                                    .limit = bytes + (limit - begin),
                                    .reference = piece_at(stream, begin)->reference,
                                    .position = stream->position + begin,
                                    .stream = stream};
    return true;
}

bool aux_stream_excerpt(const struct aux_stream *stream, uint64_t begin,
                        struct aux_scratch *scratch, struct aux_bytes *bytes)
{
    enum {
        LEAST = 64 << 10,
        MOST = 16 << 20,
    };
    const uint64_t end = AUX_MIN(
        aux_stream_find_sync(stream, stream->decoder, begin + LEAST, begin + MOST), begin + MOST);
    struct aux_segment segment;
    if (!aux_stream_segment(stream, begin, end, end, scratch, &segment))
        return false;
    *bytes = (struct aux_bytes){segment.begin, end - begin};
    return true;
}
