#include "base/table.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void test_values_survive_growth(void **state)
{
    (void)state;
    static char values[5000];
    struct aux_table table = {0};
    assert_null(aux_table_get(&table, 0));
    for (uint64_t i = 0; i < sizeof values; i++)
        assert_true(aux_table_put(&table, i << 40, &values[i]));
    assert_int_equal(table.count, sizeof values);
    for (uint64_t i = 0; i < sizeof values; i++) {
        assert_ptr_equal(aux_table_get(&table, i << 40), &values[i]);
        assert_null(aux_table_get(&table, (i << 40) + 1));
    }
    aux_table_deinit(&table);
}

static void test_put_replaces(void **state)
{
    (void)state;
    char first, second;
    struct aux_table table = {0};
    assert_true(aux_table_put(&table, UINT64_MAX, &first));
    assert_true(aux_table_put(&table, UINT64_MAX, &second));
    assert_ptr_equal(aux_table_get(&table, UINT64_MAX), &second);
    assert_int_equal(table.count, 1);
    aux_table_deinit(&table);
}

/* Each of these keys hashes to slot 0, so without a salt they would take quadratic time. */
static void test_keys_that_collide_are_scattered(void **state)
{
    (void)state;
    static const uint64_t inverse = 0xf1de83e19937733d;
    static char values[5000];
    struct aux_table plain = {0}, crowded = {0};
    for (uint64_t i = 0; i < sizeof values; i++) {
        assert_int_equal(aux_hash(i * inverse, 32), 0);
        assert_true(aux_table_put(&plain, i, &values[i]));
        assert_true(aux_table_put(&crowded, i * inverse, &values[i]));
    }
    assert_true(crowded.salt && !plain.salt);
    for (uint64_t i = 0; i < sizeof values; i++)
        assert_ptr_equal(aux_table_get(&crowded, i * inverse), &values[i]);
    aux_table_deinit(&plain);
    aux_table_deinit(&crowded);
}

static void test_hash_bytes_is_fnv_1a(void **state)
{
    (void)state;
    assert_int_equal(aux_hash_bytes("a", 1), 0xaf63dc4c8601ec8c);
    assert_int_equal(aux_hash_bytes("foobar", 6), 0x85944171f73967e8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_values_survive_growth),
        cmocka_unit_test(test_put_replaces),
        cmocka_unit_test(test_keys_that_collide_are_scattered),
        cmocka_unit_test(test_hash_bytes_is_fnv_1a),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
