/* The vector scan against its twin, which reads one packet at a time. */
#include "decode/pt/headers.h"
#include "decode/pt/scan.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

enum {
    STREAM_BYTES = AUX_PT_RUN_MAX_BYTES + 64,
    STREAMS = 3000,
};

static uint8_t random_byte(uint64_t *state)
{
    *state = *state * 6364136223846793005 + 1442695040888963407;
    return (uint8_t)(*state >> 56);
}

/* Common packets with random payloads. One header in `rarity` is any byte at all. */
static void fill(uint8_t *stream, const struct aux_pt_shapes *shapes, uint64_t seed,
                 unsigned rarity)
{
    for (size_t i = 0; i < STREAM_BYTES; i++)
        stream[i] = random_byte(&seed);
    for (size_t at = 0, count = 1; at < STREAM_BYTES; count++) {
        while (count % rarity && !shapes->strides[false][stream[at]].all)
            stream[at] = random_byte(&seed);
        if (count % rarity && (stream[at] & 7) == 7 && at + 1 < STREAM_BYTES)
            stream[at + 1] &= 0xfe;
        at += AUX_MAX(shapes->strides[false][stream[at]].bytes, 1U);
    }
}

static void assert_same(const struct aux_pt_run *a, const struct aux_pt_run *b, bool timed)
{
    assert_int_equal(a->total.all, b->total.all);
    assert_int_equal(a->sound, b->sound);
    assert_memory_equal(a->tokens, b->tokens, a->total.tokens + 1U);
    assert_memory_equal(a->tips, b->tips, a->total.tips * sizeof *a->tips);
    if (!timed)
        return;
    assert_memory_equal(a->tip_tnts, b->tip_tnts, a->total.tips * sizeof *a->tip_tnts);
    assert_memory_equal(a->timings, b->timings, a->total.timings * sizeof *a->timings);
    assert_memory_equal(a->moments, b->moments, (a->total.tokens + 1U) * sizeof *a->moments);
}

static void both_scans_agree(void **state)
{
    (void)state;
    static struct aux_pt_shapes fast, plain;
    static struct aux_pt_run runs[2];
    aux_pt_shapes_init(&fast, true);
    plain = fast;
    plain.lists_headers = false;
    size_t whole = 0;
    for (unsigned seed = 0; seed < STREAMS; seed++) {
        uint8_t stream[STREAM_BYTES];
        fill(stream, &plain, seed, 1 + seed % 1000);
        const uint8_t *const end = stream + STREAM_BYTES;
        const struct aux_pt_reader reader = {.at = stream, .end = end};
        aux_pt_scan_timed(&fast, &reader, end, &runs[0]);
        aux_pt_scan_timed(&plain, &reader, end, &runs[1]);
        assert_same(&runs[0], &runs[1], true);
        aux_pt_scan(&fast, &reader, end, &runs[0]);
        aux_pt_scan(&plain, &reader, end, &runs[1]);
        assert_same(&runs[0], &runs[1], false);
        whole += runs[0].total.bytes >= AUX_PT_RUN_BYTES;
    }
    assert_in_range(whole, STREAMS / 10, STREAMS - STREAMS / 10);
}

/* Were a common packet left out, the scan would be as right, and only slower. */
static void just_the_common_packets_are_listed(void **state)
{
    (void)state;
    if (!aux_pt_can_list_headers())
        skip();
    static struct aux_pt_shapes shapes;
    aux_pt_shapes_init(&shapes, true);
    for (unsigned header = 0; header <= UINT8_MAX; header++) {
        const uint8_t block[AUX_PT_HEADER_BLOCK + 1] = {(uint8_t)header};
        uint8_t headers[AUX_PT_HEADER_BLOCK];
        const unsigned size = shapes.strides[false][header].bytes;
        assert_int_equal(aux_pt_list_headers(block, 1, headers),
                         size ? 1 + AUX_PT_HEADER_BLOCK - size : 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_scans_agree),
        cmocka_unit_test(just_the_common_packets_are_listed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
