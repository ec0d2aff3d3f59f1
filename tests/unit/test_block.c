/* A binary may be overwritten while it is mapped, after its blocks have been read. */
#include "flow/block.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum {
    NOP = 0x90,
    PUSH_ES = 0x06, /* None in 64-bit code. */
    ADD = 0x00,     /* Two bytes. */
    MOV = 0xb8,     /* Five. */
    SIZE = 24,
};

/* How far a block's count of instructions leads, once all its NOPs have become `byte`. */
static unsigned reach_after_change(uint8_t byte)
{
    uint8_t bytes[SIZE];
    memset(bytes, NOP, sizeof bytes);
    struct aux_code code;
    struct aux_arena arena = {0};
    assert_true(aux_code_init(&code, (struct aux_bytes){bytes, SIZE}, SIZE, AUX_ISA_X86_64));
    const struct aux_block *block = aux_code_block(&code, 0, &arena);
    assert_int_equal(block->instructions, SIZE);

    memset(bytes, byte, sizeof bytes);
    unsigned at = 0;
    for (unsigned i = 0; i < block->instructions; i++)
        at += aux_block_insn_length(block, at);
    aux_arena_deinit(&arena);
    aux_code_deinit(&code);
    return at;
}

/* Whatever is no instruction, or lies past the end, counts as one byte. */
static void test_lengths_of_code_that_has_changed(void **state)
{
    (void)state;
    assert_int_equal(reach_after_change(NOP), SIZE);
    assert_int_equal(reach_after_change(PUSH_ES), SIZE);
    assert_int_equal(reach_after_change(ADD), SIZE + SIZE / 2);
    assert_int_equal(reach_after_change(MOV), SIZE + SIZE / 5 * 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_lengths_of_code_that_has_changed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
