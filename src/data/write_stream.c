#include "data/write_stream.h"

#include "base/file.h"

#include <errno.h>

enum {
    BATCH_SIZE = 128 * 1024
};

_Static_assert(ZSTD_COMPRESSBOUND(AUX_COMPRESSED_CHUNK) < AUX_RECORD_MAX - 1024,
               "a chunk must fit in a record");

struct aux_error *aux_data_stream_init(struct aux_data_stream *stream,
                                       const struct aux_data_output *output)
{
    *stream = (struct aux_data_stream){.output = *output};
    if (!output->compression_level)
        return NULL;
    stream->zstd = ZSTD_createCCtx();
    AUX_TRY_ALLOC(stream->zstd);
    ZSTD_CCtx_setParameter(stream->zstd, ZSTD_c_compressionLevel, output->compression_level);
    return NULL;
}

void aux_data_stream_deinit(struct aux_data_stream *stream)
{
    ZSTD_freeCCtx(stream->zstd);
    aux_text_deinit(&stream->pending);
    aux_text_deinit(&stream->plain);
}

static struct aux_error *write_all(const struct aux_data_output *output, struct aux_bytes bytes)
{
    return aux_write_all(output->descriptor, bytes.data, bytes.size)
               ? NULL
               : aux_error_system(errno, "cannot write %s", output->name);
}

static struct aux_error *write_pending(struct aux_data_stream *stream)
{
    AUX_TRY_ALLOC(!stream->pending.failed);
    const struct aux_bytes bytes = aux_text_bytes(&stream->pending);
    stream->pending.count = 0;
    return write_all(&stream->output, bytes);
}

/* The record is not padded, because every byte of it belongs to the zstd stream. */
static struct aux_error *compress_chunk(struct aux_data_stream *stream, ZSTD_inBuffer input)
{
    struct perf_event_header header = {.type = AUX_RECORD_COMPRESSED};
    char *room = aux_text_room(&stream->pending, AUX_RECORD_MAX);
    AUX_TRY_ALLOC(room);
    ZSTD_outBuffer output = {room, AUX_RECORD_MAX, sizeof header};
    /* With room for all of the chunk, zstd can fail only to allocate. */
    AUX_TRY_ALLOC(ZSTD_compressStream2(stream->zstd, &output, &input, ZSTD_e_flush) == 0);
    header.size = (uint16_t)output.pos;
    memcpy(room, &header, sizeof header);
    stream->pending.count += output.pos;
    stream->totals.file_bytes += output.pos;
    stream->totals.before_compression += input.size;
    stream->totals.after_compression += output.pos;
    return NULL;
}

static struct aux_error *compress_plain(struct aux_data_stream *stream)
{
    struct aux_text *plain = &stream->plain;
    AUX_TRY_ALLOC(!plain->failed);
    for (size_t done = 0; done < plain->count; done += AUX_COMPRESSED_CHUNK) {
        const size_t size = AUX_MIN(plain->count - done, (size_t)AUX_COMPRESSED_CHUNK);
        AUX_TRY(compress_chunk(stream, (ZSTD_inBuffer){plain->items + done, size, 0}));
    }
    plain->count = 0;
    return NULL;
}

struct aux_error *aux_data_stream_put(struct aux_data_stream *stream, struct aux_bytes bytes)
{
    AUX_TRY(compress_plain(stream));
    stream->totals.file_bytes += bytes.size;
    if (stream->pending.count + bytes.size > BATCH_SIZE)
        AUX_TRY(write_pending(stream));
    if (bytes.size > BATCH_SIZE)
        return write_all(&stream->output, bytes);
    aux_put_bytes(&stream->pending, bytes);
    return NULL;
}

struct aux_error *aux_data_stream_pack(struct aux_data_stream *stream, struct aux_bytes record)
{
    if (!stream->zstd)
        return aux_data_stream_put(stream, record);
    if (stream->plain.count + record.size > AUX_COMPRESSED_CHUNK)
        AUX_TRY(aux_data_stream_flush(stream));
    aux_put_bytes(&stream->plain, record);
    return NULL;
}

struct aux_error *aux_data_stream_flush(struct aux_data_stream *stream)
{
    AUX_TRY(compress_plain(stream));
    return write_pending(stream);
}
