#include "queue/stream.h"

bool aux_stream_append(struct aux_stream *stream, struct aux_bytes bytes,
                       const struct aux_buffer_record *buffer)
{
    if (!bytes.size)
        return true;
    const uint64_t skipped = (uint64_t)(bytes.data - buffer->trace.data);
    struct aux_piece piece = {bytes,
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

static const struct aux_piece *piece_at(const struct aux_stream *stream, uint64_t position)
{
    return &stream->pieces.items[AUX_RANK(&stream->pieces, position, position) - 1];
}

static uint64_t piece_end(const struct aux_piece *piece)
{
    return piece->position + piece->bytes.size;
}

static const uint8_t *address_in(const struct aux_piece *piece, uint64_t position)
{
    return piece->bytes.data + (position - piece->position);
}

static void copy_range(const struct aux_stream *stream, uint64_t from, uint64_t to, uint8_t *copy)
{
    for (const struct aux_piece *piece = piece_at(stream, from); from < to; piece++) {
        const uint64_t size = AUX_MIN(to, piece_end(piece)) - from;
        memcpy(copy, address_in(piece, from), size);
        copy += size;
        from += size;
    }
}

static uint64_t find_sync_by_stride(const struct aux_stream *stream,
                                    const struct aux_decoder *decoder, uint64_t from,
                                    uint64_t before)
{
    const uint64_t stride = decoder->format->sync_stride;
    for (uint64_t start = from - from % stride; start < before; start += stride) {
        uint8_t window[AUX_LOOKAHEAD];
        const uint64_t size = AUX_MIN(sizeof window, stream->size - start);
        copy_range(stream, start, start + size, window);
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
        const struct aux_piece *piece = piece_at(stream, from);
        const uint8_t *window = address_in(piece, from);
        uint64_t size = piece_end(piece) - from;
        uint64_t starts = size - AUX_SYNC_SIZE;

        /* A sync point near the end of a piece may run on into the next. */
        uint8_t seam[2 * AUX_SYNC_SIZE];
        if (size <= AUX_SYNC_SIZE) {
            starts = size;
            size = AUX_MIN(sizeof seam, stream->size - from);
            copy_range(stream, from, from + size, seam);
            window = seam;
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
    copy_range(stream, sync, sync + size, start);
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
    const struct aux_piece *piece = piece_at(stream, begin);
    const uint8_t *bytes = address_in(piece, begin);
    if (limit > piece_end(piece)) {
        if (!AUX_RESERVE(scratch, limit - begin))
            return false;
        copy_range(stream, begin, limit, scratch->items);
        bytes = scratch->items;
    }
    *segment = (struct aux_segment){.begin = bytes,
                                    .end = bytes + (end - begin),
                                    .limit = bytes + (limit - begin),
                                    .reference = piece->reference,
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
