/* The reading side, on tables spelt out as numbers from the manuals' bit layouts. */
#include "sink/dump.h"

#include "base/text.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
    IMAGE_SIZE = 0x20000,
    FIRST_DATA = 0x8000, /* Tables lie below it. */
};

struct image {
    uint8_t bytes[IMAGE_SIZE];
    struct aux_memory memory;
    struct aux_text result;
};

static void place(struct image *image, uint64_t address, size_t offset, size_t size)
{
    assert_true(
        aux_memory_add(&image->memory, address, (struct aux_bytes){image->bytes + offset, size}));
    aux_memory_seal(&image->memory);
}

static int create_image(void **state)
{
    struct image *image = test_calloc(1, sizeof *image);
    memset(image->bytes + FIRST_DATA, 0x55, IMAGE_SIZE - FIRST_DATA);
    place(image, 0, 0, IMAGE_SIZE);
    *state = image;
    return 0;
}

static int destroy_image(void **state)
{
    struct image *image = *state;
    aux_memory_deinit(&image->memory);
    aux_text_deinit(&image->result);
    test_free(image);
    return 0;
}

static void put(struct image *image, size_t at, size_t size, const uint64_t *entries, size_t count)
{
    for (size_t i = 0; i < count * size; i++)
        image->bytes[at + i] = (uint8_t)(entries[i / size] >> i % size * 8);
}

#define PUT(image, at, size, ...)                                                                  \
    put(image, at, size, (const uint64_t[]){__VA_ARGS__},                                          \
        sizeof((const uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t))

/* The error's message, or the ranges as offsets in the image. */
static const char *describe(struct image *image, struct aux_error *error, struct aux_ranges *ranges)
{
    struct aux_text *text = &image->result;
    text->count = 0;
    if (error)
        aux_text_add(text, error->message);
    AUX_EACH (range, ranges) {
        const size_t offset = (uintptr_t)range->data - (uintptr_t)image->bytes;
        aux_text_add(text, text->count ? " " : "");
        if (offset < IMAGE_SIZE) {
            aux_text_printf(text, "%zx-%zx", offset, offset + range->size);
        } else {
            assert_int_equal(range->size, 16);
            for (size_t i = 0; i < 16; i += 4)
                assert_int_equal(aux_load_le(range->data + i, 4), 0x7fffffff);
            aux_text_add(text, "barrier");
        }
    }
    aux_error_destroy(error);
    free(ranges->items);
    return aux_text_string(text);
}

static const char *read_pt(struct image *image, struct aux_pt_output output)
{
    struct aux_ranges ranges = {0};
    return describe(image, aux_pt_output_read(&image->memory, &output, &ranges), &ranges);
}

static const char *topa(struct image *image, uint64_t base, uint64_t mask_ptrs)
{
    return read_pt(image, (struct aux_pt_output){.base = base, .mask_ptrs = mask_ptrs});
}

static const char *topa_from(struct image *image, uint64_t start, uint64_t base, uint64_t mask_ptrs)
{
    return read_pt(image, (struct aux_pt_output){base, mask_ptrs, false, true, start});
}

static const char *single(struct image *image, uint64_t base, uint64_t mask_ptrs)
{
    return read_pt(image, (struct aux_pt_output){base, mask_ptrs, true, false, 0});
}

static const char *etr(struct image *image, enum aux_sink_kind kind, uint64_t base, uint64_t size,
                       uint64_t write_pointer, bool full)
{
    const struct aux_etr_output output = {kind, base, size, write_pointer, full, 0x1000};
    struct aux_ranges ranges = {0};
    return describe(image, aux_etr_output_read(&image->memory, &output, &ranges), &ranges);
}

#define ASSERT_SAYS(result, words)                                                                 \
    do {                                                                                           \
        const char *const said = (result);                                                         \
        if (!strstr(said, words))                                                                  \
            fail_msg("\"%s\" lacks \"%s\"", said, words);                                          \
    } while (0)

static void put_two_tables(struct image *image)
{
    /* 16 KiB; 4 KiB with INT; END. Then 8 KiB with INT and STOP; 4 KiB; END. */
    PUT(image, 0x1000, 8, 0x1c080, 0x8004, 0x3001);
    PUT(image, 0x3000, 8, 0x12054, 0xa000, 0x1001);
}

static void test_topa_unrolls_from_the_write_position(void **state)
{
    struct image *image = *state;
    put_two_tables(image);
    assert_string_equal(topa(image, 0x1000, 0x7f), "1c000-20000 8000-9000 12000-14000 a000-b000");
    assert_string_equal(topa(image, 0x3000, 0x00000123000000ff),
                        "a123-b000 1c000-20000 8000-9000 12000-14000 a000-a123");
    /* Stopped at the end of a region, and pointing at an END. */
    assert_string_equal(topa(image, 0x3000, 0x000020000000007f),
                        "a000-b000 1c000-20000 8000-9000 12000-14000");
    assert_string_equal(topa(image, 0x1000, 0x17f), "12000-14000 a000-b000 1c000-20000 8000-9000");
}

static void test_topa_that_never_wrapped(void **state)
{
    struct image *image = *state;
    put_two_tables(image);
    const char *const written = "1c000-20000 8000-9000 12000-12010";
    assert_string_equal(topa_from(image, 0x1000, 0x3000, 0x000000100000007f), written);
    memset(image->bytes + 0x12010, 0, 0x1ff0);
    memset(image->bytes + 0xa000, 0, 0x1000);
    assert_string_equal(topa(image, 0x3000, 0x000000100000007f), written);

    /* No ring at all: a STOP, and nothing after it. */
    PUT(image, 0x3000, 8, 0x12050, 0);
    assert_string_equal(topa(image, 0x1000, 0x00000010000000ff), "1c000-20000 8000-8010");
    assert_string_equal(topa_from(image, 0x1000, 0x3000, 0x000000100000007f), written);
}

static void test_bad_topa_entries_are_named(void **state)
{
    struct image *image = *state;
    const struct {
        uint64_t entry;
        const char *words;
    } cases[] = {
        {0xa002, "entry 1 of the ToPA table at 0x3000 (0xa002) has the reserved bits 0x2 set"},
        {0xa008, "reserved bits 0x8"},
        {0xa020, "reserved bits 0x20"},
        {0xac00, "reserved bits 0xc00"},
        {0x801000000000a000, "reserved bits 0x8010000000000000"},
        {0xb040, "0x2000 bytes that is not aligned"},
        {0x20000, "0x1000 bytes at 0x20000, outside the image"},
        {0x3c0, "0x8000000 bytes at 0, outside the image"},
        {0x140, "too long: larger than the whole image"},
        {0x20001, "links to 0x20000, outside the image"},
        {0x3001, "links back to the table at 0x3000"},
        {0x1005, "together with END"},
        {0x1011, "together with END"},
        {0, "is empty"},
    };
    for (size_t i = 0; i < AUX_COUNT(cases); i++) {
        put_two_tables(image);
        PUT(image, 0x3000, 8, 0x12040, cases[i].entry);
        ASSERT_SAYS(topa(image, 0x1000, 0x7f), "entry 1 of the ToPA table at 0x3000");
        ASSERT_SAYS(topa(image, 0x1000, 0x7f), cases[i].words);
    }
    PUT(image, 0x3000, 8, 0x1001);
    ASSERT_SAYS(topa(image, 0x1000, 0x7f), "is an END, which no table starts with");
}

static void test_bad_topa_registers(void **state)
{
    struct image *image = *state;
    put_two_tables(image);
    ASSERT_SAYS(topa(image, 0x1080, 0x7f), "not aligned");
    ASSERT_SAYS(topa(image, 0xfffffffffffff000, 0x7f), "outside the image");
    ASSERT_SAYS(topa(image, 0x1000, 0x1ff), "point at entry 3");
    ASSERT_SAYS(topa(image, 0x1000, 0x00001001000000ff), "the output offset is 0x1001");
    ASSERT_SAYS(topa_from(image, 0x1000, 0x2000, 0x7f), "does not reach");
}

/* Each table is one link to the next, and the image holds nothing else of its page. */
static void test_an_endless_chain_is_cut_short(void **state)
{
    struct image *image = *state;
    const uint32_t count = (1 << 20) + 1, first = IMAGE_SIZE / AUX_SINK_PAGE;
    uint32_t *links = test_malloc((count + 1) * sizeof *links);
    for (uint32_t i = 0; i <= count; i++) {
        links[i] = (first + i + 1) << 4 | 3;
        assert_true(aux_memory_add(&image->memory, (uint64_t)(first + i) * AUX_SINK_PAGE,
                                   (struct aux_bytes){(uint8_t *)&links[i], sizeof *links}));
    }
    aux_memory_seal(&image->memory);
    ASSERT_SAYS(etr(image, AUX_SINK_ETR_SG, IMAGE_SIZE, 0, 0, false), "over 1048576 tables");
    test_free(links);
}

static void test_single_range(void **state)
{
    struct image *image = *state;
    assert_string_equal(single(image, 0x10000, 0x0000123400003fff), "11234-14000 10000-11234");
    assert_string_equal(single(image, 0x10080, 0x000000010000007f), "10081-10100 10080-10081");
    ASSERT_SAYS(single(image, 0x10000, 0x2fff), "not contiguous");
    ASSERT_SAYS(single(image, 0x11000, 0x3fff), "not aligned");
    ASSERT_SAYS(single(image, 0x10000, 0x0000400000003fff), "past the end");
    ASSERT_SAYS(single(image, 0, 0xffffffff), "outside the image");
}

static void test_extents_may_abut_overlap_or_leave_holes(void **state)
{
    struct image *image = *state;
    place(image, 0x40803, 0x10000, 0x7fd);
    place(image, 0x40000, 0x18000, 0x803);
    place(image, 0x40100, 0x9000, 0x100);
    place(image, 0x40f00, 0xc000, 0x1000);
    place(image, UINT64_MAX - 0xfff, 0x8000, 0x2000);
    assert_string_equal(single(image, 0x40000, 0xfff), "18000-18803 10000-107fd");
    assert_string_equal(single(image, 0x41000, 0x7ff), "c100-c900");
    ASSERT_SAYS(single(image, 0x41000, 0xfff), "outside the image");
    ASSERT_SAYS(single(image, UINT64_MAX - 0xfff, 0xfff), "outside the image");
    PUT(image, 0x18800, 1, 1, 2, 3);
    PUT(image, 0x10000, 1, 4);
    uint64_t value;
    assert_true(aux_memory_load(&image->memory, 0x40800, 4, &value));
    assert_int_equal(value, 0x04030201);
}

static void test_flat_etr(void **state)
{
    struct image *image = *state;
    const enum aux_sink_kind flat = AUX_SINK_ETR_FLAT;
    assert_string_equal(etr(image, flat, 0x9000, 0x3000, 0x9000, false), "");
    assert_string_equal(etr(image, flat, 0x9000, 0x3000, 0xa010, false), "9000-a010");
    assert_string_equal(etr(image, flat, 0x9000, 0x3000, 0x9000, true), "barrier 9000-c000");
    assert_string_equal(etr(image, flat, 0x9000, 0x3000, 0xa010, true),
                        "barrier a010-c000 9000-a010");
    ASSERT_SAYS(etr(image, flat, 0x9000, 0x3000, 0xc000, true), "not in its buffer");
    ASSERT_SAYS(etr(image, flat, 0x9000, 0x3000, 0x8ff0, true), "not in its buffer");
    ASSERT_SAYS(etr(image, flat, 0x9001, 0x3000, 0x9001, true), "not aligned");
    ASSERT_SAYS(etr(image, flat, 0x1f000, 0x3000, 0x1f000, true), "outside the image");
}

static void test_scatter_gather_etr(void **state)
{
    struct image *image = *state;
    const enum aux_sink_kind sg = AUX_SINK_ETR_SG;
    /* Two pages and a link; then the last page, which needs all 40 bits. */
    PUT(image, 0x1000, 4, 0x142, 0x92, 0x53);
    PUT(image, 0x5000, 4, 0xfffffff1);
    place(image, 0xfffffff000, 0xe000, 0x1000);
    assert_string_equal(etr(image, sg, 0x1000, 0, 0x9020, false), "14000-15000 9000-9020");
    assert_string_equal(etr(image, sg, 0x1000, 0, 0xfffffff040, true),
                        "barrier e040-f000 14000-15000 9000-a000 e000-e040");
    ASSERT_SAYS(etr(image, sg, 0x1000, 0, 0xa000, true), "not in its buffer");

    PUT(image, 0x5000, 4, 0x13);
    ASSERT_SAYS(etr(image, sg, 0x1000, 0, 0x9000, true),
                "entry 0 of the scatter-gather table at 0x5000 (0x13) links back");
    PUT(image, 0x5000, 4, 0xe0);
    ASSERT_SAYS(etr(image, sg, 0x1000, 0, 0x9000, true), "reserved type");
    PUT(image, 0x5000, 4, 0xe5);
    ASSERT_SAYS(etr(image, sg, 0x1000, 0, 0x9000, true), "reserved bits 0x4");
    PUT(image, 0x5000, 4, 0x201);
    ASSERT_SAYS(etr(image, sg, 0x1000, 0, 0x9000, true), "outside the image");
}

static void test_catu(void **state)
{
    struct image *image = *state;
    const enum aux_sink_kind catu = AUX_SINK_ETR_CATU;
    /* The last two pages of one megabyte, and the first of the next. */
    PUT(image, 0x17f0, 8, 0x14001, 0x9001);
    PUT(image, 0x1ff0, 8, 0, 0x4001);
    PUT(image, 0x4000, 8, 0xe001);
    PUT(image, 0x4ff0, 8, 0x1001, 0);
    assert_string_equal(etr(image, catu, 0x1fe000, 0x3000, 0x1ff020, false),
                        "14000-15000 9000-9020");
    assert_string_equal(etr(image, catu, 0x1fe000, 0x3000, 0x200040, true),
                        "barrier e040-f000 14000-15000 9000-a000 e000-e040");
    ASSERT_SAYS(etr(image, catu, 0x1fe000, 0x4000, 0x1fe000, true),
                "entry 1 of the CATU table at 0x4000 (0) is not valid");
    ASSERT_SAYS(etr(image, catu, 0x1fe800, 0x1000, 0x1fe800, true), "not aligned");

    PUT(image, 0x1ff8, 8, 0x1001);
    ASSERT_SAYS(etr(image, catu, 0x1fe000, 0x3000, 0x1fe000, true), "entry 511 of");
    PUT(image, 0x17f0, 8, 0x14003);
    ASSERT_SAYS(etr(image, catu, 0x1fe000, 0x3000, 0x1fe000, true), "reserved bits 0x2");
}

static void test_any_flipped_bit_is_refused_or_stays_in_the_image(void **state)
{
    struct image *image = *state;
    for (size_t bit = 0; bit < 3 * 64; bit++) {
        put_two_tables(image);
        image->bytes[0x3000 + bit / 8] ^= (uint8_t)(1 << bit % 8);
        const struct aux_pt_output output = {.base = 0x1000, .mask_ptrs = 0x7f};
        struct aux_ranges ranges = {0};
        struct aux_error *error = aux_pt_output_read(&image->memory, &output, &ranges);
        assert_true(error ? strstr(error->message, "entry") != NULL : ranges.count > 0);
        AUX_EACH (range, &ranges)
            assert_in_range((size_t)(range->data - image->bytes), 0, IMAGE_SIZE - range->size);
        aux_error_destroy(error);
        free(ranges.items);
    }
}

#define IMAGE_TEST(test) cmocka_unit_test_setup_teardown(test, create_image, destroy_image)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IMAGE_TEST(test_topa_unrolls_from_the_write_position),
        IMAGE_TEST(test_topa_that_never_wrapped),
        IMAGE_TEST(test_bad_topa_entries_are_named),
        IMAGE_TEST(test_bad_topa_registers),
        IMAGE_TEST(test_an_endless_chain_is_cut_short),
        IMAGE_TEST(test_single_range),
        IMAGE_TEST(test_extents_may_abut_overlap_or_leave_holes),
        IMAGE_TEST(test_flat_etr),
        IMAGE_TEST(test_scatter_gather_etr),
        IMAGE_TEST(test_catu),
        IMAGE_TEST(test_any_flipped_bit_is_refused_or_stays_in_the_image),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
