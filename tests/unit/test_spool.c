#include "data/spool.h"

#include <setjmp.h>
#include <stdarg.h>
#include <sys/stat.h>

#include <cmocka.h>

enum {
    MEGABYTE = 1 << 20
};

static struct aux_bytes add(struct aux_spool *spool, uint8_t byte, size_t size, uint64_t most)
{
    static uint8_t piece[MEGABYTE];
    memset(piece, byte, AUX_MIN(size, sizeof piece));
    assert_null(aux_spool_begin(spool, most));
    for (size_t done = 0; done < size; done += sizeof piece)
        assert_null(
            aux_spool_write(spool, (struct aux_bytes){piece, AUX_MIN(size - done, sizeof piece)}));
    struct aux_bytes payload;
    assert_null(aux_spool_end(spool, &payload));
    assert_int_equal(payload.size, size);
    return payload;
}

static void assert_filled(struct aux_bytes payload, uint8_t byte)
{
    assert_int_equal(payload.data[0], byte);
    assert_true(memcmp(payload.data, payload.data + 1, payload.size - 1) == 0);
}

static size_t bytes_on_disk(const struct aux_spool *spool)
{
    struct stat status;
    assert_int_equal(fstat(spool->descriptor, &status), 0);
    return (size_t)status.st_blocks * 512;
}

/* They are smaller than a page, so no release frees one by itself. */
static void test_small_payloads_share_mappings_and_give_them_back(void **state)
{
    (void)state;
    struct aux_spool spool;
    aux_spool_init(&spool);
    const struct aux_bytes kept = add(&spool, 0xee, 1000, 1000);
    struct aux_bytes last = add(&spool, 0, 3000, 3000);
    for (unsigned i = 1; i < 30000; i++) {
        const struct aux_bytes next = add(&spool, (uint8_t)i, 3000, 3000);
        assert_filled(last, (uint8_t)(i - 1));
        last.size -= i % 8; /* The padding. */
        aux_spool_release(&spool, last);
        last = next;
        assert_in_range(spool.windows.count, 1, 2);
    }
    assert_filled(kept, 0xee);
    aux_spool_release(&spool, kept);
    assert_in_range(bytes_on_disk(&spool), 0, 17 * MEGABYTE);
    aux_spool_deinit(&spool);
}

static void test_a_large_payload_is_released_in_parts(void **state)
{
    (void)state;
    struct aux_spool spool;
    aux_spool_init(&spool);
    const struct aux_bytes before = add(&spool, 1, 100, 100);
    const struct aux_bytes large = add(&spool, 2, 20 * MEGABYTE + 1, 20 * MEGABYTE + 1);
    const struct aux_bytes after = add(&spool, 3, 100, 100);
    const struct aux_bytes cut = add(&spool, 4, 100, UINT64_MAX);
    const size_t head = 19 * MEGABYTE + 5;
    aux_spool_release(&spool, (struct aux_bytes){large.data, head});
    assert_in_range(bytes_on_disk(&spool), 0, 2 * MEGABYTE);
    assert_filled((struct aux_bytes){large.data + head, large.size - head}, 2);
    aux_spool_release(&spool, (struct aux_bytes){large.data + head, large.size - head});
    assert_filled(before, 1);
    assert_filled(after, 3);
    assert_filled(cut, 4);
    aux_spool_deinit(&spool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_small_payloads_share_mappings_and_give_them_back),
        cmocka_unit_test(test_a_large_payload_is_released_in_parts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
