#include "base/store.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
    PART_SIZE = 256 << 10
};

static void check(size_t size, bool is_file)
{
    static uint8_t part[PART_SIZE];
    for (size_t i = 0; i < sizeof part; i++)
        part[i] = (uint8_t)(i % 251);
    struct aux_store store;
    assert_null(aux_store_init(&store, size));
    assert_int_equal(store.is_file, is_file);
    const size_t offset = size - sizeof part;
    assert_null(aux_store_write(&store, offset, (struct aux_bytes){part, sizeof part}));
    assert_memory_equal(store.bytes.data + offset, part, sizeof part);
    aux_store_release(&store, (struct aux_bytes){store.bytes.data + offset, sizeof part});
    assert_memory_equal(store.bytes.data + offset, part, sizeof part);
    aux_store_deinit(&store);
}

static void a_small_store_is_memory(void **state)
{
    (void)state;
    check(PART_SIZE + 1, false);
}

static void a_large_store_is_a_file(void **state)
{
    (void)state;
    check((size_t)1 << 30, true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_small_store_is_memory),
        cmocka_unit_test(a_large_store_is_a_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
