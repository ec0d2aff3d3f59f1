#include "base/text.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void check(void (*append)(struct aux_text *, const char *), const char *name,
                  const char *expected)
{
    struct aux_text text = {0};
    append(&text, name);
    assert_string_equal(aux_text_string(&text), expected);
    aux_text_deinit(&text);
}

static void test_utf8_is_kept(void **state)
{
    (void)state;
    const char *name = "a \xc3\xa9 \xe2\x82\xac \xf4\x8f\xbf\xbf";
    check(aux_text_escape, name, name);
    check(aux_text_utf8, name, name);
    check(aux_text_escape, "", "");
}

static void test_controls_cannot_reach_a_terminal(void **state)
{
    (void)state;
    const char *name = "a\n\x1b[2J\x7f\xc2\x9b";
    check(aux_text_escape, name, "a\\x0a\\x1b[2J\\x7f\\xc2\\x9b");
    check(aux_text_utf8, name, name);
}

static void test_malformed_utf8_is_escaped(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"\x80z", "\\x80z"},                          /* A stray continuation. */
        {"\xe2\x82", "\\xe2\\x82"},                   /* Cut short. */
        {"\xc0\xaf", "\\xc0\\xaf"},                   /* Overlong. */
        {"\xed\xa0\x80", "\\xed\\xa0\\x80"},          /* A surrogate. */
        {"\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80"}, /* Past U+10FFFF. */
        {"\xff", "\\xff"},
    };
    for (size_t i = 0; i < AUX_COUNT(cases); i++) {
        check(aux_text_escape, cases[i][0], cases[i][1]);
        check(aux_text_utf8, cases[i][0], cases[i][1]);
    }
}

static void test_printf_of_every_length(void **state)
{
    (void)state;
    for (int width = 1; width < 300; width++) {
        struct aux_text text = {0};
        aux_text_add(&text, "<");
        aux_text_printf(&text, "%*d", width, 7);
        assert_int_equal(strlen(aux_text_string(&text)), width + 1);
        assert_int_equal(AUX_LAST(&text), '7');
        aux_text_deinit(&text);
    }
}

static struct aux_error *collect(void *self, const char *data, size_t size)
{
    aux_text_append(self, data, size);
    return NULL;
}

static void test_flush_empties_the_text_and_reports_failure(void **state)
{
    (void)state;
    struct aux_text text = {0}, written = {0};
    const struct aux_writer writer = {collect, &written};
    aux_text_add(&text, "one ");
    assert_null(aux_text_flush(&text, &writer));
    aux_text_add(&text, "two");
    assert_null(aux_text_flush(&text, &writer));
    assert_string_equal(aux_text_string(&written), "one two");
    text.failed = true;
    assert_ptr_equal(aux_text_flush(&text, &writer), aux_error_memory());
    aux_text_deinit(&text);
    aux_text_deinit(&written);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_utf8_is_kept),
        cmocka_unit_test(test_controls_cannot_reach_a_terminal),
        cmocka_unit_test(test_malformed_utf8_is_escaped),
        cmocka_unit_test(test_printf_of_every_length),
        cmocka_unit_test(test_flush_empties_the_text_and_reports_failure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
