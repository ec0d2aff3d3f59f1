/* Callers from earlier and later releases, and callers that make mistakes. */
#include <auxtrace/auxtrace.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

/* A recording in pipe form with no records. */
static const char EMPTY[16] = "PERFILE2\x10";

static struct aux_error *open_empty(const void *options, struct aux_trace **trace)
{
    return aux_trace_open_memory(EMPTY, sizeof EMPTY, options, trace);
}

static void assert_refused(struct aux_error *error, enum aux_error_kind kind, const char *words)
{
    assert_non_null(error);
    assert_int_equal(aux_error_kind_of(error), kind);
    assert_non_null(strstr(aux_error_message(error), words));
    aux_error_free(error);
}

static void assert_options_refused(const void *options, enum aux_error_kind kind, const char *words)
{
    struct aux_trace *trace = (void *)&trace;
    assert_refused(open_empty(options, &trace), kind, words);
    assert_null(trace);
}

static unsigned workers_with(const void *options)
{
    struct aux_trace *trace;
    assert_null(open_empty(options, &trace));
    const unsigned workers = aux_trace_workers(trace);
    aux_trace_close(trace);
    return workers;
}

static void shorter_options_get_the_defaults(void **state)
{
    (void)state;
    struct aux_trace_options options = {
        .size = offsetof(struct aux_trace_options, workers), .workers = 777, .flags = ~0U};
    assert_int_equal(workers_with(&options), workers_with(NULL));

    /* It has a block of its own, so that ASan sees a read past its end. */
    options = (struct aux_trace_options){.size = offsetof(struct aux_trace_options, decoders),
                                         .workers = 777};
    void *shorter = malloc(options.size);
    assert_non_null(shorter);
    memcpy(shorter, &options, options.size);
    assert_int_equal(workers_with(shorter), 777);
    free(shorter);
}

static void longer_options_work_unless_they_ask_for_more(void **state)
{
    (void)state;
    struct {
        struct aux_trace_options known;
        uint64_t later[2];
    } options = {.known = {.size = sizeof options, .workers = 777}};
    assert_int_equal(workers_with(&options), 777);
    options.later[1] = UINT64_C(1) << 63;
    assert_options_refused(&options, AUX_ERR_UNSUPPORTED, "needs a later libauxtrace");
    options.later[1] = 0;
    options.known.flags = 1 << 20;
    assert_options_refused(&options, AUX_ERR_UNSUPPORTED, "0x100000");
}

static void impossible_sizes_are_refused(void **state)
{
    (void)state;
    static const size_t sizes[] = {0, 1, sizeof(size_t) + 2, 1 << 20, SIZE_MAX};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
        assert_options_refused(&(struct aux_trace_options){.size = sizes[i]}, AUX_ERR_USAGE,
                               "set it with sizeof");
}

static void every_structure_from_the_caller_is_checked(void **state)
{
    (void)state;
    size_t later[64] = {sizeof later, [63] = 1};
    const void *given = later;
    struct aux_trace *trace;
    struct aux_bare *bare;
    const enum aux_error_kind kind = AUX_ERR_UNSUPPORTED;
    assert_refused(aux_trace_open_live(given, NULL, &trace), kind, "aux_live_options");
    assert_refused(aux_bare_create(given, &bare), kind, "aux_bare_options");
    const struct aux_bare_options options = {.size = sizeof options, .decoder = given};
    assert_refused(aux_bare_create(&options, &bare), kind, "aux_decoder_type");

    assert_null(open_empty(NULL, &trace));
    assert_refused(aux_trace_run(trace, given), kind, "aux_tool");
    assert_refused(aux_trace_branches(trace, given), kind, "aux_branch_tool");
    aux_trace_close(trace);
    assert_null(aux_bare_create(NULL, &bare));
    assert_refused(aux_bare_branches(bare, "", 0, given, NULL), kind, "aux_branch_tool");
    aux_bare_destroy(bare);
}

static void results_with_no_size_are_refused(void **state)
{
    (void)state;
    struct aux_trace *trace;
    struct aux_bare *bare;
    struct aux_totals totals = {0};
    assert_null(open_empty(NULL, &trace));
    assert_refused(aux_trace_count(trace, &totals), AUX_ERR_USAGE, "aux_totals");
    struct aux_machine_info machine = {0};
    assert_false(aux_trace_machine(trace, 0, &machine));
    machine.size = sizeof machine;
    assert_true(aux_trace_machine(trace, 0, &machine));
    aux_trace_close(trace);
    assert_null(aux_bare_create(NULL, &bare));
    assert_refused(aux_bare_branches(bare, "", 0, NULL, &totals), AUX_ERR_USAGE, "aux_totals");
    aux_bare_destroy(bare);
}

static void results_are_written_to_the_size_of_the_caller(void **state)
{
    (void)state;
    struct aux_bare *bare;
    assert_null(aux_bare_create(NULL, &bare));
    struct {
        struct aux_totals known;
        uint64_t later;
    } totals = {{offsetof(struct aux_totals, calls), 7, 7, 7, 7}, 7};
    assert_null(aux_bare_branches(bare, "no sync", 7, NULL, &totals.known));
    assert_int_equal(totals.known.size, offsetof(struct aux_totals, calls));
    assert_int_equal(totals.known.taken_branches, 0);
    assert_int_equal(totals.known.calls, 7);

    totals.known.size = sizeof totals;
    assert_null(aux_bare_branches(bare, "no sync", 7, NULL, &totals.known));
    assert_int_equal(totals.known.size, sizeof totals);
    assert_int_equal(totals.known.gaps, 1);
    assert_int_equal(totals.later, 0);
    aux_bare_destroy(bare);
}

static void senseless_arguments_are_refused(void **state)
{
    (void)state;
    struct aux_trace_options options = {.size = sizeof options, .workers = 1025};
    assert_options_refused(&options, AUX_ERR_USAGE, "1024 workers");
    const struct aux_decoder_type *const idle = &(struct aux_decoder_type){.size = sizeof *idle};
    options =
        (struct aux_trace_options){.size = sizeof options, .decoders = &idle, .decoder_count = 1};
    assert_options_refused(&options, AUX_ERR_USAGE, "find_sync, begin and walk");

    struct aux_trace *trace;
    assert_refused(aux_trace_open_live(NULL, NULL, &trace), AUX_ERR_USAGE, "a command");
    struct aux_bare *bare;
    uint8_t map[3];
    assert_null(aux_bare_create(NULL, &bare));
    assert_refused(aux_bare_edges(bare, "", 0, map, sizeof map, NULL), AUX_ERR_USAGE,
                   "power of two");
    aux_bare_destroy(bare);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shorter_options_get_the_defaults),
        cmocka_unit_test(longer_options_work_unless_they_ask_for_more),
        cmocka_unit_test(impossible_sizes_are_refused),
        cmocka_unit_test(every_structure_from_the_caller_is_checked),
        cmocka_unit_test(results_with_no_size_are_refused),
        cmocka_unit_test(results_are_written_to_the_size_of_the_caller),
        cmocka_unit_test(senseless_arguments_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
