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
        cmocka_unit_test(test_hash_bytes_is_fnv_1a),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
