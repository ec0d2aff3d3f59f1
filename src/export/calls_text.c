#include "export/calls_report.h"
#include "export/words.h"

enum {
    BAR_WIDTH = 40,
    FIGURE_WIDTH = 12,
    COUNT_WIDTH = 15,
    MOST_NAMES = 4,
};

void aux_text_latency(struct aux_text *text, const struct aux_calls *calls, uint64_t latency,
                      int width)
{
    (calls->in_instructions ? aux_text_count : aux_text_duration)(text, latency, width);
}

static void add_counted(struct aux_text *text, uint64_t count, const char *noun)
{
    aux_text_count(text, count, 0);
    aux_text_printf(text, " %s%s", noun, aux_plural(count));
}

static void add_heading(const struct aux_calls *calls, struct aux_text *text)
{
    const struct aux_call_target *target = &calls->target;
    if (!target->met.count)
        aux_text_escape(text, target->name);
    for (size_t i = 0; i < AUX_MIN(target->met.count, MOST_NAMES); i++) {
        aux_text_add(text, i ? ", " : "");
        aux_text_escape(text, target->met.items[i]->name);
        aux_text_add(text, " in ");
        aux_text_escape(text, basename(target->met.items[i]->binary_name));
    }
    if (target->met.count > MOST_NAMES)
        aux_text_printf(text, " and %zu more", target->met.count - MOST_NAMES);
    aux_text_add(text, ": ");
    add_counted(text, calls->latencies.count, calls->cut_count ? "whole call" : "call");
    if (calls->threads > 1) {
        aux_text_add(text, " in ");
        add_counted(text, calls->threads, "thread");
    }
    aux_text_add(text,
                 calls->in_instructions && calls->threads ? ", measured in instructions\n" : "\n");
}

static void add_remarks(const struct aux_calls *calls, struct aux_text *text)
{
    if (!calls->threads)
        aux_text_add(text,
                     "It was not entered in this trace. Where it was inlined, it has no calls.\n");
    if (calls->nested) {
        aux_text_count(text, calls->nested, 0);
        aux_text_add(text, " ran inside another; --outermost leaves those out.\n");
    }
    if (calls->unwound) {
        aux_text_count(text, calls->unwound, 0);
        aux_text_add(text, " ended by an exception or a longjmp.\n");
    }
    if (calls->latencies.count && !calls->in_instructions &&
        !aux_latencies_percentile(&calls->latencies, 50)->latency)
        aux_text_add(text,
                     "Most are shorter than a step of the trace's clock: use --instructions, or "
                     "record a finer clock, as with -e intel_pt/cyc/u.\n");
}

static void add_percentiles(const struct aux_calls *calls, struct aux_text *text)
{
    static const struct {
        const char *name;
        unsigned percent;
    } columns[] = {{"min", 0}, {"median", 50}, {"p90", 90}, {"p99", 99}};
    aux_text_add(text, "\n");
    for (size_t i = 0; i < AUX_COUNT(columns); i++)
        aux_text_printf(text, "%*s", FIGURE_WIDTH, columns[i].name);
    aux_text_printf(text, "%*s\n", FIGURE_WIDTH, "max");
    for (size_t i = 0; i <= AUX_COUNT(columns); i++) {
        aux_text_add(text, " ");
        aux_text_latency(
            text, calls,
            i < AUX_COUNT(columns)
                ? aux_latencies_percentile(&calls->latencies, columns[i].percent)->latency
                : calls->latencies.longest,
            FIGURE_WIDTH - 1);
    }
    aux_text_add(text, "\n");
}

/* A row with any call has at least a sliver, since the rare ones are the point. */
static void add_bar(struct aux_text *text, uint64_t count, uint64_t most)
{
    static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    const unsigned length =
        AUX_MAX((unsigned)((double)(8 * BAR_WIDTH) * (double)count / (double)most), 1);
    for (unsigned i = 0; i < length / 8; i++)
        aux_text_add(text, "█");
    aux_text_add(text, eighths[length % 8]);
}

static void add_bound(const struct aux_calls *calls, uint64_t bound, int width,
                      struct aux_text *text)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    size_t unit = 0;
    for (; !calls->in_instructions && bound >= 1000 && unit + 1 < AUX_COUNT(units); unit++)
        bound /= 1000;
    aux_text_count(text, bound, calls->in_instructions ? width : width - 3);
    if (!calls->in_instructions)
        aux_text_printf(text, " %-2s", units[unit]);
}

/* Empty rows that follow one another become one. */
static void add_histogram(const struct aux_calls *calls, struct aux_text *text)
{
    struct aux_histogram_row rows[AUX_HISTOGRAM_MOST_ROWS];
    const size_t count = aux_latencies_histogram(&calls->latencies, rows);
    uint64_t most = 0;
    for (size_t i = 0; i < count; i++)
        most = AUX_MAX(most, rows[i].count);
    aux_text_printf(text, "\n%*s%*s%*s\n", FIGURE_WIDTH, "from", FIGURE_WIDTH, "below",
                    FIGURE_WIDTH, "calls");
    for (size_t i = 0; i < count; i++) {
        add_bound(calls, rows[i].from, FIGURE_WIDTH, text);
        while (!rows[i].count && i + 1 < count && !rows[i + 1].count)
            i++;
        aux_text_add(text, " ");
        add_bound(calls, rows[i].to, FIGURE_WIDTH - 1, text);
        aux_text_add(text, " ");
        aux_text_count(text, rows[i].count, FIGURE_WIDTH - 1);
        if (rows[i].count) {
            aux_text_add(text, "  ");
            add_bar(text, rows[i].count, most);
        }
        aux_text_add(text, "\n");
    }
}

static void add_call_heading(const struct aux_calls *calls, const char *label, const char *cost,
                             struct aux_text *text)
{
    aux_text_printf(text, "\n%*s", FIGURE_WIDTH, label);
    if (!calls->in_instructions)
        aux_text_printf(text, "%*s", FIGURE_WIDTH, cost);
    aux_text_printf(text, "%*s  %-20s  thread\n", COUNT_WIDTH, "instructions",
                    calls->has_clock ? "start" : "after instruction");
}

static void add_call(const struct aux_calls *calls, const struct aux_call *call,
                     struct aux_text *text)
{
    if (!calls->in_instructions)
        aux_text_duration(text, call->latency, FIGURE_WIDTH);
    aux_text_count(text, call->instructions, COUNT_WIDTH);
    const size_t end = text->count + 24;
    aux_text_add(text, "  ");
    if (calls->has_clock)
        aux_text_time(text, call->start);
    else
        aux_text_count(text, call->first_instruction, 0);
    aux_text_printf(text, "%*s", (int)(end - AUX_MIN(text->count, end - 1)), "");
    if (call->tid >= 0) {
        aux_text_printf(text, "%d ", call->tid);
        aux_text_escape(text, call->comm);
    } else if (call->cpu >= 0) {
        aux_text_printf(text, "on CPU %d", call->cpu);
    } else {
        aux_text_add(text, "-");
    }
    aux_text_add(text, "\n");
}

static void add_slowest(const struct aux_calls *calls, struct aux_text *text)
{
    add_call_heading(calls, "slowest", "latency", text);
    for (size_t i = 0; i < calls->slowest.count; i++) {
        aux_text_printf(text, "%*zu", FIGURE_WIDTH, i + 1);
        add_call(calls, &calls->slowest.items[i], text);
    }
    if (calls->explained) {
        aux_text_printf(text, "%*s", FIGURE_WIDTH, "median");
        add_call(calls, &calls->explanation.calls[AUX_MEDIAN], text);
    }
}

static void add_cut(const struct aux_calls *calls, struct aux_text *text)
{
    aux_text_add(text, "\nNot counted: ");
    add_counted(text, calls->cut_count, "part");
    aux_text_printf(text, " of %s, cut by a gap or by an edge of the trace%s\n",
                    calls->cut_count > 1 ? "calls" : "a call",
                    calls->cut_count > calls->cut.count ? ". The longest:" : ":");
    add_call_heading(calls, "lacks", "at least", text);
    AUX_EACH (call, &calls->cut) {
        aux_text_printf(text, "%*s", FIGURE_WIDTH,
                        !call->lacks_end     ? "start"
                        : !call->lacks_start ? "end"
                                             : "both ends");
        add_call(calls, call, text);
    }
}

void aux_calls_text(const struct aux_calls *calls, struct aux_text *text)
{
    add_heading(calls, text);
    add_remarks(calls, text);
    if (calls->latencies.count) {
        add_percentiles(calls, text);
        add_histogram(calls, text);
        add_slowest(calls, text);
    }
    if (calls->cut_count)
        add_cut(calls, text);
    if (calls->explained)
        aux_explanation_text(calls, text);
}
