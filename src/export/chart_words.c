#include "export/chart_words.h"

#include "analyse/shortening.h"
#include "export/words.h"

uint64_t aux_bar_key(const struct aux_bar *bar)
{
    if (bar->kind == AUX_BAR_CALL)
        return (uintptr_t)bar->function;
    return 1 + (bar->kind == AUX_BAR_GAP ? AUX_AWAY_COUNT + (uint64_t)bar->cause : bar->absence);
}

void aux_text_bar_name(struct aux_text *text, const struct aux_bar *bar)
{
    if (bar->kind == AUX_BAR_CALL)
        aux_text_escape(text, bar->function->name);
    else if (bar->kind == AUX_BAR_GAP)
        aux_text_printf(text, "[gap: %s]", aux_gap_cause_name(bar->cause));
    else
        aux_text_add(text, aux_absence_name(bar->absence));
}

void aux_text_chart_thread(struct aux_text *text, const struct aux_chart_thread *thread)
{
    if (thread->thread)
        aux_text_escape(text, AUX_LAST(&thread->thread->names).name);
    else
        aux_queue_name(thread->queue, text);
}

/* Starts a line such as "left out 3 of 1,000 gaps", if any were. */
static bool begin_remark(struct aux_text *text, const char *verb, uint64_t missing, uint64_t seen,
                         const char *things)
{
    if (!missing)
        return false;
    aux_text_printf(text, "%s ", verb);
    aux_text_count(text, missing, 0);
    aux_text_add(text, " of ");
    aux_text_count(text, seen, 0);
    aux_text_printf(text, " %s", things);
    return true;
}

static void remark_on_first(struct aux_text *text, struct aux_chart_share share, const char *things)
{
    if (begin_remark(text, "the timeline leaves out the last", share.seen - share.kept, share.seen,
                     things))
        aux_text_add(text, ": raise --max-size, or choose a part with --time or --tid\n");
}

void aux_text_chart_remarks(struct aux_text *text, const struct aux_chart *chart)
{
    const struct aux_chart_share calls = chart->calls;
    if (begin_remark(text, "the timeline folds", calls.seen - calls.kept - chart->too_deep,
                     calls.seen, "calls and pauses into their callers, those under ")) {
        if (chart->has_clock) {
            aux_text_duration(text, chart->shortest, 0);
        } else {
            aux_text_count(text, chart->shortest, 0);
            aux_text_add(text, " instructions");
        }
        aux_text_add(text, ": raise --max-size, or choose a part with --time or --tid\n");
    }
    if (begin_remark(text, "the timeline folds", chart->too_deep, calls.seen, "calls and pauses"))
        aux_text_printf(text, " that lie more than %d deep\n", AUX_CHART_DEPTH);
    remark_on_first(text, chart->gaps, "gaps");
    remark_on_first(text, chart->values, "PTWRITE values");
    if (chart->untimed) {
        aux_text_add(text, "the timeline leaves out ");
        aux_text_count(text, chart->untimed, 0);
        aux_text_printf(text, " event%s from before the trace's clock started\n",
                        aux_plural(chart->untimed));
    }
    if (!chart->has_clock)
        aux_text_add(text, "the trace has no clock, so the timeline counts each thread's "
                           "instructions in place of nanoseconds\n");
}

void aux_text_shortening_remark(struct aux_text *text, size_t too_deep)
{
    if (!too_deep)
        return;
    aux_text_printf(text, "[deeper frames] stands for all between frame %d and the innermost, in ",
                    AUX_SPELLED_DEPTH);
    aux_text_count(text, too_deep, 0);
    aux_text_printf(text, " stack%s\n", aux_plural(too_deep));
}
