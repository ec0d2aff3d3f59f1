#include "base/radix.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

struct item {
    uint32_t arrival;
    uint64_t key;
};

static int by_key_and_arrival(const void *a, const void *b)
{
    const struct item *first = a;
    const struct item *second = b;
    return first->key != second->key ? AUX_COMPARE(first->key, second->key)
                                     : AUX_COMPARE(first->arrival, second->arrival);
}

static void check(uint32_t count, uint64_t mask)
{
    AUX_VEC(struct item) found = {0}, expected = {0};
    uint64_t random = 1;
    for (uint32_t i = 0; i < count; i++) {
        random = random * UINT64_C(6364136223846793005) + 1;
        const struct item item = {i, (random ^ random >> 32) & mask};
        assert_true(AUX_PUSH(&found, item) && AUX_PUSH(&expected, item));
    }
    assert_true(AUX_SORT_BY(&found, key));
    AUX_SORT(&expected, by_key_and_arrival);
    for (size_t i = 0; i < AUX_MIN(found.count, expected.count); i++)
        assert_int_equal(by_key_and_arrival(&found.items[i], &expected.items[i]), 0);
    free(found.items);
    free(expected.items);
}

static void sorts_as_a_stable_qsort_whichever_bits_differ(void **state)
{
    (void)state;
    const uint64_t masks[] = {0, 7, 0xfff, UINT64_C(0x8000000100000001), UINT64_MAX};
    const uint32_t counts[] = {0, 1, 2, 3000};
    for (size_t i = 0; i < AUX_COUNT(masks); i++)
        for (size_t j = 0; j < AUX_COUNT(counts); j++)
            check(counts[j], masks[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sorts_as_a_stable_qsort_whichever_bits_differ),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
