#include "encode/pt_packet.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void test_an_ip_takes_the_bytes_that_restore_it(void **state)
{
    (void)state;
    static const struct {
        uint64_t last_ip, ip;
        unsigned ip_bytes; /* The header's field. */
        size_t size;       /* Of the payload. */
    } cases[] = {
        {0x401000, 0x402000, 1, 2},
        {0x401000, 0x502000, 2, 4},
        {0x401000, 0x7fffffffffff, 3, 6},
        {0, 0xffff800000000000, 3, 6},
        {0x401000, 0x800000000000, 6, 8},
        {0, 0xff7fffffffff0000, 6, 8},
        {0x12345600001000, 0x12345600002000, 1, 2},
    };
    for (size_t i = 0; i < AUX_COUNT(cases); i++) {
        uint8_t packet[16];
        const uint8_t *end =
            aux_pt_put_ip(packet, AUX_PT_HEADER_TIP, cases[i].ip, cases[i].last_ip);
        assert_int_equal(packet[0], AUX_PT_HEADER_TIP | cases[i].ip_bytes << 5);
        assert_int_equal(end - packet, 1 + cases[i].size);
        assert_memory_equal(packet + 1, &cases[i].ip, cases[i].size);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_an_ip_takes_the_bytes_that_restore_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
