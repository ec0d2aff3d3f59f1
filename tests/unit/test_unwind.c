/* binutils says where the functions are. Landing pads are tested in test_call_stacks.py. */
#include "machine/unwind.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>

#define SOURCE                                                                                     \
    "void f(void), done(int *); void g(void) { int i __attribute__((cleanup(done))); f(); }"       \
    "int main(void) { return 0; }"
/* With these options a file offset is the address, less a constant. */
#define LINK "echo '" SOURCE "' | cc -x c - -fexceptions -Wl,--unresolved-symbols=ignore-all "

struct file {
    char path[32];
    uint8_t *data;
    size_t size;
};

static FILE *run(const char *format, const char *path)
{
    char command[512];
    snprintf(command, sizeof command, format, path);
    FILE *output = popen(command, "r"); /* NOLINT(cert-env33-c): the commands are the test's own. */
    assert_non_null(output);
    return output;
}

static struct file build(const char *command)
{
    struct file file = {.path = "/tmp/test_unwind.XXXXXX"};
    assert_int_equal(close(mkstemp(file.path)), 0);
    assert_int_equal(pclose(run(command, file.path)), 0);
    FILE *input = fopen(file.path, "rb");
    assert_non_null(input);
    fseek(input, 0, SEEK_END);
    file.size = (size_t)ftell(input);
    rewind(input);
    assert_non_null(file.data = malloc(file.size));
    assert_int_equal(fread(file.data, 1, file.size, input), file.size);
    fclose(input);
    return file;
}

static void discard(struct file *file)
{
    unlink(file->path);
    free(file->data);
}

static void check_bounds(const char *command, uint64_t base)
{
    struct file file = build(command);
    const struct aux_bytes bytes = {file.data, file.size};
    FILE *ranges = run("readelf -wf %s | sed -n 's/.* FDE .*pc=//p'", file.path);
    size_t count = 0;
    struct aux_unwind_entry entry;
    for (char line[64], *dots; fgets(line, sizeof line, ranges); count++) {
        const uint64_t start = strtoull(line, &dots, 16) - base;
        const uint64_t end = strtoull(dots + 2, NULL, 16) - base;
        assert_true(aux_unwind_find(bytes, start, &entry));
        assert_int_equal(entry.size, end - start);
        assert_true(aux_unwind_find(bytes, end - 1, &entry));
        assert_int_equal(entry.file_offset, start);
        assert_true(!aux_unwind_find(bytes, end, &entry) || entry.file_offset == end);
    }
    pclose(ranges);
    assert_true(count >= 2);
    assert_false(aux_unwind_find(bytes, 0, &entry));
    discard(&file);
}

static void finds_functions_by_the_index(void **state)
{
    (void)state;
    check_bounds(LINK "-s -shared -fPIC -o %s", 0);
}

static void finds_functions_with_no_index(void **state)
{
    (void)state;
    check_bounds(LINK "-s -static -o %s", 0x400000);
}

static void finds_functions_in_32_bit_code(void **state)
{
    (void)state;
    check_bounds(LINK "-s -m32 -nostdlib -shared -fPIC -o %s", 0);
}

/* Whatever it finds in a damaged file holds the offset, and lies in the file. */
static void check_damage(const char *command)
{
    struct file file = build(command);
    uint64_t offset = 0;
    struct aux_unwind_entry entry;
    while (!aux_unwind_find((struct aux_bytes){file.data, file.size}, offset, &entry) ||
           !entry.call_sites.size)
        assert_true(++offset < file.size);

    for (size_t at = 0; at < 2 * file.size; at++) {
        const uint8_t flip = at % 2 ? 0x80 : 0x0f;
        file.data[at / 2] ^= flip;
        if (aux_unwind_find((struct aux_bytes){file.data, file.size}, offset, &entry)) {
            assert_true(offset - entry.file_offset < entry.size);
            assert_true(entry.call_sites.size <= file.size);
            aux_unwind_landing_pad(&entry, UINT64_MAX);
        }
        file.data[at / 2] ^= flip;
    }
    discard(&file);
}

static void survives_flips(void **state)
{
    (void)state;
    check_damage(LINK "-s -shared -fPIC -o %s");
    check_damage(LINK "-s -shared -fPIC -Wl,--no-eh-frame-hdr -o %s");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_functions_by_the_index),
        cmocka_unit_test(finds_functions_with_no_index),
        cmocka_unit_test(finds_functions_in_32_bit_code),
        cmocka_unit_test(survives_flips),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
