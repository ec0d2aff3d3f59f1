#include "base/vec.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

struct item {
    int tag;
    uint64_t key;
};

static int compare_items(const void *a, const void *b)
{
    return AUX_COMPARE(((const struct item *)a)->key, ((const struct item *)b)->key);
}

static void test_items_survive_growth(void **state)
{
    (void)state;
    AUX_VEC(int) vec = {0};
    AUX_EACH (item, &vec)
        fail();
    for (int i = 0; i < 1000; i++)
        assert_true(AUX_PUSH(&vec, i));
    int expected = 0;
    AUX_EACH (item, &vec)
        assert_int_equal(*item, expected++);
    assert_int_equal(expected, 1000);
    assert_int_equal(AUX_LAST(&vec), 999);
    free(vec.items);
}

static void test_reserve_makes_room_and_adds_nothing(void **state)
{
    (void)state;
    AUX_VEC(int) vec = {0};
    assert_true(AUX_PUSH(&vec, 7));
    assert_true(AUX_RESERVE(&vec, 100));
    assert_true(vec.capacity >= 101);
    assert_int_equal(vec.count, 1);
    assert_int_equal(vec.items[0], 7);
    free(vec.items);
}

static void test_rank_counts_the_keys_at_or_below(void **state)
{
    (void)state;
    static const uint64_t keys[] = {9, 3, UINT64_MAX, 3, 5, 1};
    AUX_VEC(struct item) vec = {0};
    AUX_SORT(&vec, compare_items);
    assert_int_equal(AUX_RANK(&vec, key, 5), 0);
    for (size_t i = 0; i < AUX_COUNT(keys); i++)
        assert_true(AUX_PUSH(&vec, (struct item){-1, keys[i]}));
    AUX_SORT(&vec, compare_items);
    for (uint64_t key = 0; key < 11; key++) {
        size_t expected = 0;
        for (size_t i = 0; i < AUX_COUNT(keys); i++)
            expected += keys[i] <= key;
        assert_int_equal(AUX_RANK(&vec, key, key), expected);
    }
    assert_int_equal(AUX_RANK(&vec, key, UINT64_MAX), AUX_COUNT(keys));
    free(vec.items);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_items_survive_growth),
        cmocka_unit_test(test_reserve_makes_room_and_adds_nothing),
        cmocka_unit_test(test_rank_counts_the_keys_at_or_below),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
