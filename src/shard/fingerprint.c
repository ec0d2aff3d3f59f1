#include "shard/shard.h"

#include <zlib.h>

enum {
    /* Every shard reads this much of the trace: all of it, or the start of each buffer. */
    SAMPLED_BYTES = 32 << 20
};

static void mix(uint64_t *hash, uint64_t number)
{
    const uint64_t words[] = {htole64(*hash), htole64(number)};
    *hash = aux_hash_bytes(words, sizeof words);
}

static void mix_text(uint64_t *hash, const char *text)
{
    mix(hash, text ? aux_hash_bytes(text, strlen(text)) : 0);
}

static uint64_t check_range(uint64_t checksum, const struct aux_stream *stream, uint64_t from,
                            uint64_t to)
{
    uint8_t bytes[64 << 10];
    for (; from < to; from += sizeof bytes) {
        const size_t size = AUX_MIN(sizeof bytes, to - from);
        aux_stream_copy(stream, from, from + size, bytes);
        checksum = crc32_z(checksum, bytes, size);
    }
    return checksum;
}

static void mix_queue(uint64_t *hash, const struct aux_queue *queue, uint64_t stride)
{
    mix(hash, (uint64_t)(uint32_t)queue->cpu << 32 | (uint32_t)queue->tid);
    AUX_EACH (stream, &queue->streams) {
        mix(hash, (*stream)->size << 1 | (*stream)->ends_in_loss);
        uint64_t checksum = 0;
        AUX_EACH (piece, &(*stream)->pieces)
            checksum = check_range(checksum, *stream, piece->position,
                                   piece->position + (piece->bytes.size + stride - 1) / stride);
        mix(hash, checksum);
    }
}

uint64_t aux_shard_fingerprint(const struct aux_session *session)
{
    const struct aux_session_options *options = session->options;
    uint64_t hash = 0;
    mix(&hash, session->record_count);
    mix(&hash, session->first_time);
    mix(&hash, session->last_time);
    AUX_EACH (thread, &session->machine.threads) {
        mix(&hash, (uint32_t)(*thread)->tid);
        mix_text(&hash, AUX_LAST(&(*thread)->names).name);
    }
    AUX_EACH (queue, &session->queues.all)
        mix_queue(&hash, *queue, 1 + session->queues.size / SAMPLED_BYTES);
    AUX_EACH (image, &options->images)
        mix(&hash, image->address);
    mix_text(&hash, options->cpuid);
    mix_text(&hash, options->address_filter);
    mix_text(&hash, options->registers);
    mix(&hash, options->trust_clock);
    return hash;
}
