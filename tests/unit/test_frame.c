#include "decode/etm/port.h"

#include "base/compiler.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#define ID(id) ((id) << 1 | 1)
#define FRAME_SYNC 0xff, 0xff, 0xff, 0x7f
#define HALF_SYNC 0xff, 0x7f
#define BYTES(...)                                                                                 \
    (struct aux_bytes)                                                                             \
    {                                                                                              \
        (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__})                     \
    }

enum {
    MOST_FRAMES = 64,
    MOST_SIZE = MOST_FRAMES * AUX_FRAME_SIZE,
};

typedef void deformatter(struct aux_bytes frames, struct aux_deformatted *result);

/* As in "10: 01 02; 11: 03; ". The buffers have just the size that is promised. */
static void describe(deformatter *deformat, struct aux_bytes frames, char *text)
{
    struct aux_deformatted result = {malloc(frames.size),
                                     calloc(aux_max_id_runs(frames.size), sizeof *result.runs), 0};
    assert_non_null(result.data);
    assert_non_null(result.runs);
    deformat(frames, &result);
    for (const struct aux_id_run *run = result.runs; run < result.runs + result.run_count; run++) {
        text += sprintf(text, "%02x:", run->id);
        for (uint32_t at = run->start; at < run[1].start; at++)
            text += sprintf(text, " %02x", result.data[at]);
        text += sprintf(text, "; ");
    }
    free(result.data);
    free(result.runs);
}

static void check(struct aux_bytes frames, const char *expected)
{
    char text[8 * MOST_SIZE];
    describe(aux_deformat_plain, frames, text);
    assert_string_equal(text, expected);
    describe(aux_deformat, frames, text);
    assert_string_equal(text, expected);
}

static void even_bytes_take_their_low_bits_from_the_last(void **state)
{
    (void)state;
    check(BYTES(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 0x85),
          "80: 01 01 02 03 05 05 06 07 08 09 0a 0b 0c 0d 0f; ");
}

static void the_flag_of_an_id_keeps_the_next_byte_for_the_old_one(void **state)
{
    (void)state;
    check(BYTES(ID(0x10), 1, 2, 3, ID(0x11), 5, 6, 7, ID(0x12), 9, 10, 11, 12, 13, 14, 0x04),
          "80:; 10: 01 02 03 05; 11: 06 07; 12: 09 0a 0b 0c 0d 0e; ");
}

static void an_id_in_the_last_place_is_for_the_next_frame(void **state)
{
    (void)state;
    check(BYTES(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, ID(0x20), 0x80, /* */
                2, 1, ID(0x20), 3, ID(0), 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0),
          "80: 00 01 02 03 04 05 06 07 08 09 0a 0b 0c 0d; 20: 02 01 03; "
          "00: 00 00 00 00 00 00 00 00 00 00; ");
}

static void a_barrier_ends_the_id(void **state)
{
    (void)state;
    check(BYTES(FRAME_SYNC, FRAME_SYNC, FRAME_SYNC, FRAME_SYNC, /* */
                0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, ID(0x10), 13, 14, 0),
          "80:; 81: 00 01 02 03 04 05 06 07 08 09 0a 0b; 10: 0d 0e; ");
}

/* Marsaglia's xorshift. */
static uint8_t random_byte(uint32_t *seed)
{
    *seed ^= *seed << 13;
    *seed ^= *seed >> 17;
    *seed ^= *seed << 5;
    return (uint8_t)(*seed >> 8);
}

/* Every set of places for ids meets every byte of flags. */
static void the_twins_agree(void **state)
{
    (void)state;
    uint32_t seed = 1;
    uint8_t frames[MOST_SIZE];
    for (unsigned pattern = 0; pattern < 1 << 16;) {
        for (uint8_t *frame = frames; frame < frames + MOST_SIZE; frame += AUX_FRAME_SIZE) {
            for (unsigned at = 0; at < AUX_FRAME_SIZE; at += 2) {
                frame[at] = (uint8_t)((random_byte(&seed) & 0xfe) | (pattern >> at / 2 & 1));
                frame[at + 1] = random_byte(&seed);
            }
            frame[AUX_FRAME_SIZE - 1] = (uint8_t)(pattern++ >> 8);
        }
        char expected[8 * MOST_SIZE];
        const struct aux_bytes bytes = {frames, sizeof frames};
        describe(aux_deformat_plain, bytes, expected);
        check(bytes, expected);
    }
}

#define FIRST_HALF 0x20, 1, 2, 3, 4, 5, 6, 0xff
#define SECOND_HALF 8, 0x7f, 10, 11, 12, 13, 14, 0xff
#define FRAME FIRST_HALF, SECOND_HALF

/* In pieces of every size. */
static void check_port(bool dstream, struct aux_bytes capture, struct aux_bytes expected)
{
    for (size_t step = 1; step <= capture.size; step++) {
        struct aux_port port = {.dstream = dstream};
        uint8_t frames[MOST_SIZE];
        size_t size = 0;
        for (size_t at = 0; at < capture.size; at += step) {
            const struct aux_bytes piece = {capture.data + at, AUX_MIN(step, capture.size - at)};
            const size_t added = aux_port_align(&port, piece, frames + size);
            assert_in_range(added, 0, aux_max_aligned_size(piece.size));
            size += added;
        }
        assert_int_equal(size, expected.size);
        assert_memory_equal(frames, expected.data, size);
    }
}

static void a_capture_starts_at_its_first_frame_sync(void **state)
{
    (void)state;
    check_port(false, BYTES(1, 2, 3, FRAME_SYNC, FRAME_SYNC, FRAME, FRAME, FRAME_SYNC, FRAME, 1, 2),
               BYTES(FRAME, FRAME, FRAME));
}

static void half_syncs_come_anywhere(void **state)
{
    (void)state;
    check_port(false,
               BYTES(FRAME_SYNC, HALF_SYNC, FIRST_HALF, HALF_SYNC, HALF_SYNC, SECOND_HALF,
                     HALF_SYNC, FRAME),
               BYTES(FRAME, FRAME));
}

static void a_port_that_slips_gives_one_barrier(void **state)
{
    (void)state;
    check_port(false, BYTES(FRAME_SYNC, FRAME, FIRST_HALF, FRAME_SYNC, 1, FRAME_SYNC, FRAME),
               BYTES(FRAME, FRAME_SYNC, FRAME_SYNC, FRAME_SYNC, FRAME_SYNC, FRAME));
}

static void the_bytes_of_a_probe_are_left_out(void **state)
{
    (void)state;
    uint8_t capture[520] = {0};
    memcpy(capture + 492, (const uint8_t[]){FRAME_SYNC, FIRST_HALF}, 12);
    memset(capture + 504, 0x55, 8);
    memcpy(capture + 512, (const uint8_t[]){SECOND_HALF}, 8);
    check_port(true, (struct aux_bytes){capture, sizeof capture}, BYTES(FRAME));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(even_bytes_take_their_low_bits_from_the_last),
        cmocka_unit_test(the_flag_of_an_id_keeps_the_next_byte_for_the_old_one),
        cmocka_unit_test(an_id_in_the_last_place_is_for_the_next_frame),
        cmocka_unit_test(a_barrier_ends_the_id),
        cmocka_unit_test(the_twins_agree),
        cmocka_unit_test(a_capture_starts_at_its_first_frame_sync),
        cmocka_unit_test(half_syncs_come_anywhere),
        cmocka_unit_test(a_port_that_slips_gives_one_barrier),
        cmocka_unit_test(the_bytes_of_a_probe_are_left_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
