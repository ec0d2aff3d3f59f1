#include "base/cursor.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static const uint8_t counting[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

static struct aux_cursor over(const void *data, size_t size)
{
    return aux_cursor_over((struct aux_bytes){data, size});
}

static void test_numbers_are_little_endian_and_unaligned(void **state)
{
    (void)state;
    struct aux_cursor cursor = over(counting, sizeof counting);
    assert_int_equal(aux_cursor_u8(&cursor), 0x01);
    assert_int_equal(aux_cursor_u16(&cursor), 0x0302);
    assert_int_equal(aux_cursor_u32(&cursor), 0x07060504);
    assert_int_equal(aux_cursor_u64(&cursor), 0x0f0e0d0c0b0a0908);
    assert_int_equal(aux_cursor_left(&cursor), 0);
    assert_false(cursor.overrun);
}

static void test_an_overrun_gives_zeros_from_then_on(void **state)
{
    (void)state;
    struct aux_cursor cursor = over(counting, 3);
    assert_int_equal(aux_cursor_u32(&cursor), 0);
    assert_int_equal(aux_cursor_u8(&cursor), 0);
    assert_true(cursor.overrun);
}

static void test_an_array_size_cannot_wrap(void **state)
{
    (void)state;
    struct aux_cursor cursor = over(counting, sizeof counting);
    assert_int_equal(aux_cursor_take_array(&cursor, 3, 2).size, 6);
    assert_null(aux_cursor_take_array(&cursor, (UINT64_C(1) << 61) + 1, 8).data);
    assert_true(cursor.overrun);
}

static void test_a_string_needs_its_nul(void **state)
{
    (void)state;
    struct aux_cursor cursor = over("ab\0\0cd", 6);
    assert_string_equal(aux_cursor_string(&cursor), "ab");
    assert_string_equal(aux_cursor_string(&cursor), "");
    assert_false(cursor.overrun);
    assert_string_equal(aux_cursor_string(&cursor), "");
    assert_true(cursor.overrun);

    cursor = over(NULL, 0);
    assert_string_equal(aux_cursor_string(&cursor), "");
    assert_true(cursor.overrun);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_numbers_are_little_endian_and_unaligned),
        cmocka_unit_test(test_an_overrun_gives_zeros_from_then_on),
        cmocka_unit_test(test_an_array_size_cannot_wrap),
        cmocka_unit_test(test_a_string_needs_its_nul),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
