/* The table of common x86 instructions, against Zydis. */
#include "base/compiler.h"
#include "flow/x86_common.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
    LONGEST = 15
};

/* Whether the table knows it. */
static bool check(const uint8_t bytes[LONGEST])
{
    const struct aux_bytes code = {bytes, LONGEST};
    const struct aux_insn ours = aux_x86_classify_common(code);
    if (!ours.length)
        return false;
    const struct aux_insn theirs = aux_x86_classify_any(AUX_ISA_X86_64, code);
    if (ours.length != theirs.length || ours.exit != theirs.exit || ours.flags != theirs.flags ||
        ours.displacement != theirs.displacement)
        fail_msg("%02x %02x %02x %02x %02x %02x: %d bytes and exit %d, but Zydis says %d and %d",
                 bytes[0], bytes[1], bytes[2], bytes[3], bytes[4], bytes[5], ours.length, ours.exit,
                 theirs.length, theirs.exit);
    return true;
}

/* Tries every opcode and ModRM after those of `head` that are not 0. The bytes after them vary. */
static unsigned check_map(const uint8_t head[3], uint64_t *noise)
{
    unsigned known = 0;
    for (unsigned pair = 0; pair <= UINT16_MAX; pair++) {
        uint8_t bytes[LONGEST];
        size_t size = 0;
        for (size_t i = 0; i < 3; i++)
            if (head[i])
                bytes[size++] = head[i];
        bytes[size++] = (uint8_t)(pair >> 8);
        bytes[size++] = (uint8_t)pair;
        *noise = *noise * 6364136223846793005 + 1442695040888963407;
        for (; size < LONGEST; size++)
            bytes[size] = (uint8_t)(*noise >> (24 + size % 5 * 8));
        known += check(bytes);
    }
    return known;
}

static void every_opcode_and_operand_agrees(void **state)
{
    (void)state;
    static const uint8_t prefixes[] = {0, 0x2e, 0x3e, 0x64, 0x65, 0x66, 0xf2, 0xf3};
    static const uint8_t rexes[] = {0, 0x47, 0x48};
    uint64_t noise = 1;
    for (size_t i = 0; i < AUX_COUNT(prefixes); i++)
        for (size_t j = 0; j < AUX_COUNT(rexes); j++) {
            assert_true(check_map((uint8_t[]){prefixes[i], rexes[j], 0}, &noise) > 100 * 256);
            assert_true(check_map((uint8_t[]){prefixes[i], rexes[j], 0x0f}, &noise) > 50 * 256);
        }
}

static void the_end_of_the_code_is_left_to_zydis(void **state)
{
    (void)state;
    const struct aux_bytes cut = {(const uint8_t[]){0xe8, 0, 0, 0}, 4};
    assert_int_equal(aux_x86_classify_common(cut).length, 0);
    assert_int_equal(aux_x86_classify(AUX_ISA_X86_64, cut).exit, AUX_EXIT_INVALID);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_opcode_and_operand_agrees),
        cmocka_unit_test(the_end_of_the_code_is_left_to_zydis),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
