#include "session/merge.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
    MAX_LANES = 19,
    LANE_EVENTS = 12,
};

static unsigned next_random(uint64_t *seed, unsigned limit)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)(*seed >> 33) % limit;
}

/* Times are often equal. From a `start` near the top, they reach the greatest that there is. */
static struct aux_stretch make_lane(struct aux_event *events, size_t lane, uint64_t start,
                                    uint64_t *seed)
{
    const size_t count = 1 + next_random(seed, LANE_EVENTS);
    for (size_t i = 0; i < count; i++) {
        const uint64_t step = next_random(seed, 3);
        events[i].time = start += AUX_MIN(step, UINT64_MAX - start);
    }
    return (struct aux_stretch){events, events + count, NULL, lane};
}

static void compare_orders(size_t lanes, uint64_t start, uint64_t *seed)
{
    struct aux_event events[MAX_LANES][LANE_EVENTS];
    struct aux_stretch heap[MAX_LANES];
    struct aux_stretch leaves[MAX_LANES];
    for (size_t i = 0; i < lanes; i++)
        heap[i] = leaves[lanes - 1 - i] = make_lane(events[i], i, start, seed);

    struct aux_merge merge = {heap, lanes, MAX_LANES};
    aux_merge_start(&merge);
    struct aux_tournament tournament = {0};
    assert_true(aux_tournament_start(&tournament, &(struct aux_merge){leaves, lanes, MAX_LANES}));
    for (struct aux_stretch stretch; aux_merge_next(&merge, &stretch);) {
        for (; stretch.at < stretch.end; stretch.at++) {
            const struct aux_stretch *winner = aux_tournament_winner(&tournament);
            assert_ptr_equal(winner ? winner->at : NULL, stretch.at);
            aux_tournament_advance(&tournament);
        }
    }
    assert_null(aux_tournament_winner(&tournament));
    aux_tournament_deinit(&tournament);
}

static void test_a_tournament_gives_the_order_of_the_heap(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (size_t round = 0; round < 1000; round++) {
        compare_orders(round % (MAX_LANES + 1), 0, &seed);
        compare_orders(round % (MAX_LANES + 1), UINT64_MAX - 5, &seed);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_tournament_gives_the_order_of_the_heap)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
