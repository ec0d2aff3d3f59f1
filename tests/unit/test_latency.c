#include "analyse/latency.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
    CALLS = 300000
};

/* The latencies 1 to CALLS times `unit`, in an order that `stride` scrambles. */
static struct aux_latencies fill(uint64_t unit, uint64_t stride)
{
    struct aux_latencies latencies = {0};
    for (uint64_t i = 0; i < CALLS; i++) {
        const uint64_t rank = i * stride % CALLS + 1;
        assert_true(aux_latencies_add(&latencies,
                                      &(struct aux_call){.latency = rank * unit, .start = rank}));
    }
    aux_latencies_finish(&latencies);
    return latencies;
}

static void test_few_latencies_are_exact(void **state)
{
    (void)state;
    struct aux_latencies latencies = {0};
    for (uint64_t i = 0; i < 2 * AUX_LATENCY_MOST_BINS; i++)
        assert_true(aux_latencies_add(
            &latencies, &(struct aux_call){.latency = i / 2 * 1001, .start = 1 - i % 2}));
    aux_latencies_finish(&latencies);
    assert_int_equal(latencies.precision, 0);
    const struct aux_call *median = aux_latencies_percentile(&latencies, 50);
    assert_int_equal(median->latency, (AUX_LATENCY_MOST_BINS / 2 - 1) * 1001);
    assert_int_equal(median->start, 0);
    aux_latencies_deinit(&latencies);
}

static void test_many_are_bounded_close_and_in_any_order(void **state)
{
    (void)state;
    const uint64_t unit = 12345;
    struct aux_latencies rising = fill(unit, 1), scrambled = fill(unit, 7919);
    assert_in_range(rising.precision, 11, 63);
    assert_in_range(rising.bins.capacity, 1, 2 * AUX_LATENCY_MOST_BINS);
    assert_int_equal(rising.longest, CALLS * unit);
    assert_int_equal(rising.bins.count, scrambled.bins.count);
    for (unsigned percent = 1; percent <= 100; percent++) {
        const uint64_t truth = CALLS / 100 * percent * unit;
        const uint64_t found = aux_latencies_percentile(&rising, percent)->latency;
        assert_in_range(found, truth - truth / 1000, truth);
        assert_int_equal(found, aux_latencies_percentile(&scrambled, percent)->latency);
    }
    aux_latencies_deinit(&rising);
    aux_latencies_deinit(&scrambled);
}

static void test_the_histogram_spans_every_latency(void **state)
{
    (void)state;
    struct aux_latencies latencies = {0};
    const uint64_t values[] = {0, 4, 5, UINT64_MAX};
    for (size_t i = 0; i < AUX_COUNT(values); i++)
        assert_true(aux_latencies_add(&latencies, &(struct aux_call){.latency = values[i]}));
    aux_latencies_finish(&latencies);
    struct aux_histogram_row rows[AUX_HISTOGRAM_MOST_ROWS];
    const size_t count = aux_latencies_histogram(&latencies, rows);
    assert_in_range(count, 5, AUX_HISTOGRAM_MOST_ROWS);
    const struct aux_histogram_row first[] = {
        {0, 1, 1}, {1, 2, 0}, {2, 5, 1}, {5, 10, 1}, {10, 20, 0}};
    assert_memory_equal(rows, first, sizeof first);
    assert_int_equal(rows[count - 1].count, 1);
    aux_latencies_deinit(&latencies);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_few_latencies_are_exact),
        cmocka_unit_test(test_many_are_bounded_close_and_in_any_order),
        cmocka_unit_test(test_the_histogram_spans_every_latency),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
