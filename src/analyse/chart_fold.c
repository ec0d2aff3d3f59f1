/* Makes a chart smaller. No bar is longer than its parent, so none loses that. */
#include "analyse/chart.h"

/* Lengths are ranked by their first two digits, so that the least one kept is a round number. */
enum {
    RANKS_PER_DECADE = 90,
    RANKS = 20 * RANKS_PER_DECADE,
};

static size_t rank_of(uint64_t length)
{
    size_t rank = 0;
    for (; length >= 100; length /= 10)
        rank += RANKS_PER_DECADE;
    return rank + length;
}

static uint64_t least_of(size_t rank)
{
    uint64_t scale = 1;
    for (; rank >= 100; rank -= RANKS_PER_DECADE)
        scale *= 10;
    uint64_t length;
    return __builtin_mul_overflow(scale, rank, &length) ? UINT64_MAX : length;
}

static bool is_open(const struct aux_bar *bar)
{
    return bar->kind != AUX_BAR_GAP && bar->end == UINT64_MAX;
}

/* The least length that leaves no more than `room` of the calls that have ended. */
static uint64_t choose_shortest(const struct aux_chart *chart, size_t room)
{
    size_t counts[RANKS] = {0};
    AUX_EACH (thread, &chart->threads)
        AUX_EACH (bar, &thread->bars)
            counts[rank_of(bar->end - bar->start)] += bar->kind != AUX_BAR_GAP && !is_open(bar);
    size_t rank = RANKS;
    for (size_t kept = 0; rank && kept + counts[rank - 1] <= room; rank--)
        kept += counts[rank - 1];
    return AUX_MAX(least_of(rank), chart->shortest);
}

static bool stays(const struct aux_chart *chart, const struct aux_bar *bar)
{
    return bar->kind == AUX_BAR_GAP ? bar->number < chart->gaps.kept
                                    : is_open(bar) || bar->end - bar->start >= chart->shortest;
}

static void sweep(struct aux_chart *chart, struct aux_chart_thread *thread)
{
    thread->in_gap = thread->in_gap && stays(chart, &AUX_LAST(&thread->bars));
    size_t kept = 0;
    AUX_EACH (bar, &thread->bars) {
        if (is_open(bar))
            thread->open.items[bar->depth].index = kept;
        if (stays(chart, bar))
            thread->bars.items[kept++] = *bar;
        else
            chart->calls.kept -= bar->kind != AUX_BAR_GAP;
    }
    thread->bars.count = kept;
    chart->unfoldable += thread->open.count;
    while (thread->values.count && AUX_LAST(&thread->values).number >= chart->values.kept)
        thread->values.count--;
}

/* Gaps and values are each sure of a quarter of the room, and get what the calls do not need. */
void aux_chart_fold(struct aux_chart *chart, size_t room)
{
    size_t spare = room - AUX_MIN(chart->calls.kept, room / 2);
    chart->gaps.kept = AUX_MIN(chart->gaps.kept, spare - AUX_MIN(chart->values.kept, room / 4));
    spare -= chart->gaps.kept;
    chart->values.kept = AUX_MIN(chart->values.kept, spare);
    chart->shortest = choose_shortest(chart, room - chart->gaps.kept - chart->values.kept);
    chart->unfoldable = 0;
    AUX_EACH (thread, &chart->threads)
        sweep(chart, thread);
}
