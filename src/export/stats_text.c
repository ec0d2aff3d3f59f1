#include "export/stats_text.h"

#include "export/words.h"

enum {
    ID_WIDTH = 8,
    COUNT_WIDTH = 17,
};

static void add_counts(const struct aux_counts *counts, struct aux_text *text)
{
    aux_text_count(text, counts->instructions, COUNT_WIDTH);
    aux_text_count(text, counts->taken_branches, COUNT_WIDTH);
    aux_text_count(text, counts->calls, COUNT_WIDTH);
    aux_text_add(text, "  ");
}

static void add_row(const struct aux_stats_row *row, struct aux_text *text)
{
    const struct aux_thread *thread = row->thread;
    if (thread)
        aux_text_printf(text, "%*d%*d", ID_WIDTH, thread->pid, ID_WIDTH, thread->tid);
    else
        aux_text_printf(text, "%*s%*s", ID_WIDTH, "-", ID_WIDTH, "-");
    add_counts(&row->counts, text);
    if (thread)
        aux_text_escape(text, AUX_LAST(&thread->names).name);
    else
        aux_queue_name(row->queue, text);
    aux_text_add(text, "\n");
}

static void add_gaps(const struct aux_gap_log *gaps, struct aux_text *text)
{
    aux_text_add(text, "\n");
    aux_text_count(text, gaps->count, 0);
    aux_text_printf(text, " gap%s", aux_plural(gaps->count));
    if (gaps->count > gaps->earliest.count)
        aux_text_printf(text, ", of which the first %zu are", gaps->earliest.count);
    aux_text_add(text, ":\n");
    AUX_EACH (gap, &gaps->earliest) {
        aux_text_printf(text, "  %-16s", aux_gap_cause_name(gap->cause));
        aux_text_gap_place(text, gap);
        if (gap->binary) {
            aux_text_add(text, ", ");
            aux_text_escape(text, aux_binary_path(gap->binary));
        }
        aux_text_add(text, "\n");
    }
}

void aux_stats_text(const struct aux_stats *stats, struct aux_text *text)
{
    aux_text_printf(text, "%*s%*s%*s%*s%*s  comm\n", ID_WIDTH, "pid", ID_WIDTH, "tid", COUNT_WIDTH,
                    "instructions", COUNT_WIDTH, "taken branches", COUNT_WIDTH, "calls");
    AUX_EACH (row, &stats->rows)
        add_row(row, text);
    aux_text_printf(text, "%*s", 2 * ID_WIDTH, "total");
    add_counts(&stats->total, text);
    aux_text_printf(text, "%zu thread%s\n", stats->rows.count, aux_plural(stats->rows.count));
    if (stats->stretches > 1)
        aux_text_printf(text, "\nThe snapshots make %zu separate stretches of the run.\n",
                        stats->stretches);
    if (stats->gaps.count)
        add_gaps(&stats->gaps, text);
    if (stats->cut_short)
        aux_text_add(text, "\nThe file is cut short, so these counts may be incomplete.\n");
    else if (stats->flawed)
        aux_text_add(text, "\nThe recording has flaws, so these counts may be incomplete.\n");
    else if (!stats->gaps.count)
        aux_text_add(text, "\nNo gaps.\n");
}
