#include "decode/pt/headers.h"

#include "base/compiler.h"

#ifdef __x86_64__

#include <immintrin.h>

/* NOLINTBEGIN(portability-simd-intrinsics): C has no shuffle by a vector of indices. */
#define AVX2 __attribute__((target("avx2")))

/*
 * A shuffle works on each half of a block alone. A place is an index in its half, plus FIRST. One
 * that lies past its half then has the top bit, for which a shuffle gives 0.
 */
enum {
    HALF = AUX_PT_HEADER_BLOCK / 2,
    FIRST = 0x80 - HALF,
};

#define EACH(byte) _mm256_set1_epi8((char)(byte))
#define HALVES(...) _mm256_setr_epi8(__VA_ARGS__, __VA_ARGS__)

/* The size of the packet that each byte would start, or 0 if that is not a common one. */
static AUX_ALWAYS_INLINE AVX2 __m256i sizes_of(__m256i header, __m256i second)
{
    const __m256i by_low = HALVES(1, 0, 1, 1, 1, 0, 1, 2, 1, 2, 1, 1, 1, 0, 1, 2);
    const __m256i of_tips = HALVES(0, 0, 3, 0, 5, 0, 7, 0, 7, 0, 0, 0, 9, 0, 0, 0);
    const __m256i low = header & EACH(0x0f);
    const __m256i high = _mm256_srli_epi16(header, 4) & EACH(0x0f);
    const __m256i sizes = _mm256_shuffle_epi8(by_low, low) |
                          (_mm256_shuffle_epi8(of_tips, high) & _mm256_cmpeq_epi8(low, EACH(0xd)));
    const __m256i is_escape = _mm256_cmpeq_epi8(header, EACH(2));
    const __m256i is_no_mtc =
        _mm256_cmpeq_epi8(low, EACH(9)) ^ _mm256_cmpeq_epi8(header, EACH(0x59));
    const __m256i is_long_cyc = _mm256_cmpeq_epi8(header & (second | EACH(6)) & EACH(7), EACH(7));
    return sizes & ~(is_escape | is_no_mtc | is_long_cyc);
}

/* Moves the `chosen` places on by `leaps`. One past its half stays, since no leap goes back. */
static AUX_ALWAYS_INLINE AVX2 __m256i leap(__m256i places, __m256i leaps, __m256i chosen)
{
    return _mm256_max_epu8(places, _mm256_shuffle_epi8(leaps, places) & chosen);
}

static AUX_ALWAYS_INLINE AVX2 __m256i twice(__m256i leaps)
{
    return leap(leaps, leaps, EACH(0xff));
}

/* Where the next half is entered. It is in the other half of the result. */
static AUX_ALWAYS_INLINE AVX2 __m256i cross(__m256i entries, __m256i exits)
{
    const __m256i next = _mm256_sub_epi8(_mm256_shuffle_epi8(exits, entries), EACH(HALF));
    return _mm256_permute2x128_si256(next, next, 1);
}

bool aux_pt_can_list_headers(void)
{
    return __builtin_cpu_supports("avx2");
}

AVX2 size_t aux_pt_list_headers(const uint8_t *at, size_t blocks, uint8_t *headers)
{
    const __m256i index = HALVES(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    const __m256i own = _mm256_add_epi8(index, EACH(FIRST));
    __m256i entries = EACH(FIRST);
    size_t count = 0;
    for (; blocks; blocks--, at += AUX_PT_HEADER_BLOCK) {
        const __m256i bytes = _mm256_loadu_si256((const void *)at);
        const __m256i sizes = sizes_of(bytes, _mm256_loadu_si256((const void *)(at + 1)));
        const __m256i by_1 = _mm256_add_epi8(own, sizes);
        const __m256i by_2 = twice(by_1);
        const __m256i by_4 = twice(by_2);
        const __m256i by_8 = twice(by_4);
        const __m256i exits = twice(by_8);
        __m256i places = _mm256_blend_epi32(entries, cross(entries, exits), 0xf0);
        entries = cross(places, exits);

        /* The nth place leaps over n packets. One that is not common has no size, and holds it. */
        places = leap(places, by_1, _mm256_cmpeq_epi8(index & EACH(1), EACH(1)));
        places = leap(places, by_2, _mm256_cmpeq_epi8(index & EACH(2), EACH(2)));
        places = leap(places, by_4, _mm256_cmpeq_epi8(index & EACH(4), EACH(4)));
        places = leap(places, by_8, _mm256_cmpeq_epi8(index & EACH(8), EACH(8)));
        const __m256i found = _mm256_shuffle_epi8(bytes, places);
        const uint32_t common = (uint32_t)_mm256_movemask_epi8(
            _mm256_cmpgt_epi8(_mm256_shuffle_epi8(sizes, places), EACH(0)));
        const uint32_t held = ~(common | (uint32_t)_mm256_movemask_epi8(places));

        _mm_storeu_si128((void *)(headers + count), _mm256_castsi256_si128(found));
        count += (size_t)__builtin_popcount((uint16_t)common);
        if (AUX_UNLIKELY((uint16_t)held))
            break;
        _mm_storeu_si128((void *)(headers + count), _mm256_extracti128_si256(found, 1));
        count += (size_t)__builtin_popcount(common >> HALF);
        if (AUX_UNLIKELY(held))
            break;
    }
    return count;
}
/* NOLINTEND(portability-simd-intrinsics) */

#else

bool aux_pt_can_list_headers(void)
{
    return false;
}

size_t aux_pt_list_headers(const uint8_t *at, size_t blocks, uint8_t *headers)
{
    (void)at, (void)blocks, (void)headers;
    return 0;
}

#endif
