#include "analyse/chart.h"

void aux_chart_deinit(struct aux_chart *chart)
{
    AUX_EACH (thread, &chart->threads) {
        free(thread->bars.items);
        free(thread->values.items);
        free(thread->open.items);
    }
    free(chart->threads.items);
}

static void close_bar(struct aux_chart *chart, struct aux_chart_thread *thread, uint64_t place,
                      bool is_cut)
{
    const struct aux_open_bar open = thread->open.items[--thread->open.count];
    struct aux_bar *bar = &thread->bars.items[open.index];
    if (place - bar->start < chart->shortest) {
        /* All that it held was no longer, and has gone already. */
        thread->bars.count--;
        chart->calls.kept--;
        return;
    }
    bar->end = place;
    bar->calls = (uint32_t)AUX_MIN(thread->calls - open.calls_before, UINT32_MAX);
    bar->cuts |= is_cut ? AUX_BAR_CUT_END : 0;
}

static bool open_bar(struct aux_chart *chart, struct aux_chart_thread *thread, struct aux_bar bar)
{
    unsigned tail_calls = 0;
    if (thread->jumps) {
        tail_calls = AUX_LAST(&thread->open).tail_calls;
        if (tail_calls < AUX_CHART_TAIL_CALLS && thread->open.count < AUX_CHART_DEPTH)
            tail_calls++;
        else
            close_bar(chart, thread, bar.start, false);
        thread->jumps = false;
    }
    chart->calls.seen++;
    thread->calls += bar.kind == AUX_BAR_CALL;
    if (thread->open.count == AUX_CHART_DEPTH) {
        thread->too_deep++;
        chart->too_deep++;
        return true;
    }
    chart->calls.kept++;
    bar.end = UINT64_MAX;
    bar.depth = (uint16_t)thread->open.count;
    const struct aux_open_bar open = {thread->bars.count, thread->calls, tail_calls};
    return AUX_PUSH(&thread->open, open) && AUX_PUSH(&thread->bars, bar);
}

static void leave(struct aux_chart *chart, struct aux_chart_thread *thread, uint64_t place,
                  enum aux_call_manner manner)
{
    if (thread->too_deep)
        thread->too_deep--;
    else if (manner == AUX_BY_JUMP)
        thread->jumps = true;
    else
        for (unsigned left = AUX_LAST(&thread->open).tail_calls + 1; left; left--)
            close_bar(chart, thread, place, manner == AUX_BY_CUT);
}

/* Counts one more, and says whether it is kept. */
static bool admit(struct aux_chart_share *share)
{
    const bool is_kept = share->seen++ == share->kept;
    share->kept += is_kept;
    return is_kept;
}

static bool add_gap(struct aux_chart *chart, struct aux_chart_thread *thread, uint64_t place,
                    const struct aux_event *gap)
{
    const bool has_end = chart->has_clock && gap->until > place;
    const struct aux_bar bar = {.start = place,
                                .end = has_end ? gap->until : place,
                                .cause = gap->cause,
                                .number = (uint32_t)chart->gaps.kept,
                                .kind = AUX_BAR_GAP};
    thread->in_gap = admit(&chart->gaps);
    return !thread->in_gap || AUX_PUSH(&thread->bars, bar);
}

static void end_gap(struct aux_chart_thread *thread, uint64_t place)
{
    if (thread->in_gap)
        AUX_LAST(&thread->bars).end = AUX_MIN(AUX_LAST(&thread->bars).end, place);
    thread->in_gap = false;
}

static bool add_value(struct aux_chart *chart, struct aux_chart_thread *thread, uint64_t place,
                      uint64_t value)
{
    const struct aux_chart_value entry = {place, value, chart->values.kept};
    return !chart->keeps_values || !admit(&chart->values) || AUX_PUSH(&thread->values, entry);
}

static bool take(struct aux_chart *chart, struct aux_chart_thread *thread,
                 const struct aux_call_event *event, uint64_t place)
{
    end_gap(thread, place);
    switch (event->type) {
    case AUX_CALL_ENTER:
        return open_bar(chart, thread,
                        (struct aux_bar){.start = place,
                                         .function = event->scope->function,
                                         .kind = AUX_BAR_CALL,
                                         .cuts = event->manner == AUX_BY_CUT && !thread->jumps
                                                     ? AUX_BAR_CUT_START
                                                     : 0});
    case AUX_CALL_AWAY:
        return open_bar(
            chart, thread,
            (struct aux_bar){.start = place, .absence = event->absence, .kind = AUX_BAR_ABSENCE});
    case AUX_CALL_LEAVE:
    case AUX_CALL_BACK:
        leave(chart, thread, place, event->type == AUX_CALL_LEAVE ? event->manner : AUX_BY_CALL);
        return true;
    case AUX_CALL_GAP:
        return add_gap(chart, thread, place, event->source);
    case AUX_CALL_PTWRITE:
        return add_value(chart, thread, place, event->value);
    default:
        return true;
    }
}

/* What has no time has no place among what has. But no gap is hidden, so those go to the start. */
static void start_clock(struct aux_chart *chart)
{
    AUX_EACH (thread, &chart->threads) {
        size_t kept = 0;
        AUX_EACH (bar, &thread->bars) {
            bar->start = bar->end = 0;
            if (bar->kind == AUX_BAR_GAP)
                thread->bars.items[kept++] = *bar;
        }
        thread->bars.count = kept;
        thread->values.count = thread->open.count = thread->too_deep = 0;
        thread->jumps = thread->in_gap = false;
    }
    *chart = (struct aux_chart){
        .room = chart->room,
        .keeps_values = chart->keeps_values,
        .threads = chart->threads,
        .has_clock = true,
        .has_instructions = chart->has_instructions,
        .first = UINT64_MAX,
        .untimed = chart->calls.seen + chart->values.seen,
        .gaps = chart->gaps,
    };
}

static bool is_drawn(const struct aux_chart *chart, const struct aux_call_event *event)
{
    return event->type == AUX_CALL_ENTER || event->type == AUX_CALL_AWAY ||
           (event->type == AUX_CALL_PTWRITE && chart->keeps_values);
}

struct aux_error *aux_chart_take(void *self, const struct aux_strand *strand,
                                 const struct aux_call_event *events, size_t count)
{
    struct aux_chart *chart = self;
    if (!chart->threads.count)
        chart->first = UINT64_MAX;
    if (!chart->has_clock && events[count - 1].time)
        start_clock(chart);
    chart->has_instructions |= events[count - 1].instructions > 0;
    while (chart->threads.count <= strand->index)
        AUX_TRY_ALLOC(AUX_PUSH(&chart->threads, (struct aux_chart_thread){0}));
    struct aux_chart_thread *thread = &chart->threads.items[strand->index];
    thread->thread = strand->context.thread;
    thread->queue = strand->queue;

    for (const struct aux_call_event *event = events; event < events + count; event++) {
        if (chart->has_clock && !event->time) {
            chart->untimed += is_drawn(chart, event);
            AUX_TRY_ALLOC(event->type != AUX_CALL_GAP || take(chart, thread, event, 0));
            continue;
        }
        const uint64_t place = chart->has_clock ? event->time : event->instructions;
        chart->first = AUX_MIN(chart->first, place);
        chart->last = AUX_MAX(chart->last, place);
        AUX_TRY_ALLOC(take(chart, thread, event, place));
    }
    /* A fold visits every thread, so at least as many bars must have come since the last. */
    const size_t slack = AUX_MAX(chart->room / 2, chart->threads.count);
    if (aux_chart_size(chart) > chart->room + slack + chart->unfoldable)
        aux_chart_fold(chart, chart->room);
    return NULL;
}

void aux_chart_finish(struct aux_chart *chart)
{
    AUX_EACH (thread, &chart->threads) {
        end_gap(thread, chart->last);
        AUX_EACH (bar, &thread->bars) {
            bar->start = AUX_MAX(bar->start, chart->first);
            bar->end = AUX_MAX(bar->end, chart->first);
        }
    }
    aux_chart_fold(chart, chart->room);
}
