#include "data/decompress.h"

#include "data/parse.h"
#include "data/swap.h"
#include "data/warning.h"

#include <zstd_errors.h>

enum {
    BUFFER_SIZE = 256 << 10, /* Much more than the 64 KB that an unfinished record can take. */
    MAX_WINDOW_BITS = 27,    /* What zstd's highest level uses. */
};

void aux_decompressor_deinit(struct aux_decompressor *decompressor)
{
    ZSTD_freeDStream(decompressor->stream);
    free(decompressor->output.dst);
}

struct aux_error *aux_decompressor_feed(struct aux_decompressor *decompressor,
                                        const struct aux_frame *compressed)
{
    if (!decompressor->stream) {
        decompressor->stream = ZSTD_createDStream();
        decompressor->output = (ZSTD_outBuffer){.dst = malloc(BUFFER_SIZE), .size = BUFFER_SIZE};
        AUX_TRY_ALLOC(decompressor->stream && decompressor->output.dst);
        ZSTD_DCtx_setParameter(decompressor->stream, ZSTD_d_windowLogMax, MAX_WINDOW_BITS);
    }
    struct aux_cursor body = aux_record_body(compressed->record);
    /* COMPRESSED2 is padded, so it gives the size of its data. */
    uint64_t size = compressed->type == AUX_RECORD_COMPRESSED2
                        ? aux_cursor_number(&body, 8, decompressor->big_endian)
                        : aux_cursor_left(&body);
    if (!compressed->record_whole)
        size = AUX_MIN(size, aux_cursor_left(&body));
    const struct aux_bytes data = aux_cursor_take(&body, size);
    if (body.overrun && compressed->record_whole)
        return aux_damage("it is too short for its data");
    decompressor->input = (ZSTD_inBuffer){.src = data.data, .size = data.size};
    decompressor->drained = !data.size;
    return NULL;
}

static struct aux_bytes untaken(const struct aux_decompressor *decompressor)
{
    return (struct aux_bytes){(const uint8_t *)decompressor->output.dst + decompressor->taken,
                              decompressor->output.pos - decompressor->taken};
}

static struct aux_error *refill(struct aux_decompressor *decompressor)
{
    ZSTD_outBuffer *output = &decompressor->output;
    const struct aux_bytes kept = untaken(decompressor);
    memmove(output->dst, kept.data, kept.size);
    output->pos = kept.size;
    decompressor->taken = 0;

    const size_t result = ZSTD_decompressStream(decompressor->stream, output, &decompressor->input);
    if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
        return aux_error_memory();
    if (ZSTD_getErrorCode(result) == ZSTD_error_frameParameter_windowTooLarge)
        return aux_error_create(AUX_ERROR_INPUT, "its zstd window is over the limit of %d MB",
                                1 << (MAX_WINDOW_BITS - 20));
    if (ZSTD_isError(result))
        return aux_error_create(AUX_ERROR_INPUT, "zstd: %s", ZSTD_getErrorName(result));
    decompressor->drained =
        decompressor->input.pos == decompressor->input.size && output->pos < output->size;
    return NULL;
}

struct aux_error *aux_decompressor_next(struct aux_decompressor *decompressor,
                                        struct aux_frame *frame)
{
    for (;;) {
        const char *fault = aux_frame_read(untaken(decompressor), decompressor->big_endian, frame);
        if (fault)
            return aux_error_create(AUX_ERROR_INPUT, "of a record in it, %s", fault);
        if (aux_is_compressed(frame->type) || frame->type == AUX_RECORD_AUXTRACE ||
            frame->type == AUX_RECORD_HEADER_TRACING_DATA)
            return aux_damage("it holds a record that is never compressed");
        if (frame->record_whole) {
            decompressor->taken += frame->record.size;
            return NULL;
        }
        if (decompressor->drained) {
            *frame = (struct aux_frame){0};
            return NULL;
        }
        AUX_TRY(refill(decompressor));
    }
}
