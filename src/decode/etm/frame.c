#include "decode/etm/frame.h"

#include "base/compiler.h"

#ifdef __x86_64__
#include <tmmintrin.h>
#endif

enum {
    FLAGS_AT = AUX_FRAME_SIZE - 1, /* The byte with a bit for each even byte. */
    LAST_EVEN = FLAGS_AT - 1,
};

struct output {
    uint8_t *data;
    uint32_t size;
    struct aux_id_run *last;
};

static struct output begin_output(const struct aux_deformatted *result)
{
    result->runs[0] = (struct aux_id_run){0, AUX_ID_INHERITED};
    return (struct output){result->data, 0, result->runs};
}

static void end_output(struct output output, struct aux_deformatted *result)
{
    output.last[1] = (struct aux_id_run){output.size, 0};
    result->run_count = (size_t)(output.last + 1 - result->runs);
}

static inline void change_id(struct output *output, uint32_t start, uint8_t id)
{
    if (output->last->id != id)
        *++output->last = (struct aux_id_run){start, id};
}

static inline bool is_barrier(const uint8_t *frame)
{
    return memcmp(frame, aux_barrier_frame, AUX_FRAME_SIZE) == 0;
}

/* The flag of an id says that the byte after it is still of the old one. */
static inline uint32_t delay_of(const uint8_t *frame, unsigned at)
{
    return at < LAST_EVEN && frame[FLAGS_AT] >> at / 2 & 1;
}

static void take_frame(const uint8_t *frame, struct output *output)
{
    for (unsigned at = 0; at < FLAGS_AT; at += 2) {
        if (frame[at] & 1)
            change_id(output, output->size + delay_of(frame, at), frame[at] >> 1);
        else
            output->data[output->size++] = frame[at] | (frame[FLAGS_AT] >> at / 2 & 1);
        if (at < LAST_EVEN)
            output->data[output->size++] = frame[at + 1];
    }
}

void aux_deformat_plain(struct aux_bytes frames, struct aux_deformatted *result)
{
    struct output output = begin_output(result);
    for (size_t at = 0; at < frames.size; at += AUX_FRAME_SIZE) {
        if (is_barrier(frames.data + at))
            change_id(&output, output.size, AUX_ID_BARRIER);
        else
            take_frame(frames.data + at, &output);
    }
    end_output(output, result);
}

#ifdef __x86_64__
#define SHUFFLES __attribute__((target("ssse3")))

/* Gives all even bytes their lowest bits at once. */
static inline SHUFFLES __m128i restore_low_bits(__m128i frame)
{
    const __m128i bit_of_byte = _mm_setr_epi16(1, 2, 4, 8, 16, 32, 64, 128);
    const __m128i flags = _mm_shuffle_epi8(frame, _mm_set1_epi8(FLAGS_AT));
    return _mm_or_si128(frame, _mm_min_epu8(_mm_and_si128(flags, bit_of_byte), _mm_set1_epi8(1)));
}

/* Moves the bytes after `at` down over it. */
static inline SHUFFLES __m128i remove_byte(__m128i bytes, unsigned at)
{
    const __m128i places = _mm_setr_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    const __m128i stays = _mm_cmpgt_epi8(_mm_set1_epi8((char)at), places);
    return _mm_or_si128(_mm_and_si128(stays, bytes),
                        _mm_andnot_si128(stays, _mm_srli_si128(bytes, 1)));
}

/* A frame is one load and one store, and only its ids, which are few, cost more. */
static SHUFFLES void deformat_by_vectors(struct aux_bytes frames, struct aux_deformatted *result)
{
    struct output output = begin_output(result);
    for (size_t offset = 0; offset < frames.size; offset += AUX_FRAME_SIZE) {
        const uint8_t *frame = frames.data + offset;
        const __m128i bytes = _mm_loadu_si128((const __m128i *)frame);
        unsigned ids = (unsigned)_mm_movemask_epi8(_mm_slli_epi16(bytes, 7)) & 0x5555;
        if (AUX_UNLIKELY(ids == 0x5555) && is_barrier(frame)) {
            change_id(&output, output.size, AUX_ID_BARRIER);
            continue;
        }
        __m128i data = restore_low_bits(bytes);
        unsigned removed = 0;
        for (; ids; ids &= ids - 1, removed++) {
            const unsigned at = (unsigned)__builtin_ctz(ids);
            change_id(&output, output.size + at - removed + delay_of(frame, at), frame[at] >> 1);
            data = remove_byte(data, at - removed);
        }
        _mm_storeu_si128((__m128i *)(output.data + output.size), data);
        output.size += FLAGS_AT - removed;
    }
    end_output(output, result);
}
#endif

void aux_deformat(struct aux_bytes frames, struct aux_deformatted *result)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("ssse3")) {
        deformat_by_vectors(frames, result);
        return;
    }
#endif
    aux_deformat_plain(frames, result);
}
