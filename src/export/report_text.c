#include "export/report_text.h"

#include "export/words.h"

enum {
    COUNT_WIDTH = 15,
    SHARE_WIDTH = 7,
    TIME_WIDTH = 10,
    CALLS_WIDTH = 12,
};

static void add_thread(struct aux_text *text, const struct aux_profile_thread *thread)
{
    aux_text_escape(text, thread->name);
    if (thread->tid != -1)
        aux_text_printf(text, " (%d/%d)", thread->pid, thread->tid);
}

static void add_site(struct aux_text *text, const struct aux_profile_site *site, bool by_line)
{
    if (by_line && *site->file) {
        aux_text_escape(text, site->file);
        aux_text_printf(text, ":%u ", site->line);
    }
    aux_text_escape(text, site->name);
    if (site->kind == AUX_PROFILE_AWAY)
        return;
    aux_text_add(text, " (");
    aux_text_escape(text, basename(site->binary));
    aux_text_add(text, site->kind == AUX_PROFILE_INLINED ? ", inlined)" : ")");
}

static void add_name(struct aux_text *text, const struct aux_report *report,
                     const struct aux_report_row *row)
{
    if (row->thread)
        add_thread(text, row->thread);
    else if (report->options.key == AUX_REPORT_BY_BINARY)
        aux_text_escape(text, row->site->binary);
    else
        add_site(text, row->site, report->options.key == AUX_REPORT_BY_LINE);
    aux_text_add(text, "\n");
}

static void add_blank(struct aux_text *text, int width)
{
    aux_text_printf(text, "%*s", width, "");
}

static void add_instructions(struct aux_text *text, const struct aux_report *report, uint64_t count)
{
    aux_text_count(text, count, COUNT_WIDTH);
    aux_text_printf(text, "%*.1f%%", SHARE_WIDTH - 1,
                    100 * (double)count / (double)AUX_MAX(report->total.instructions, 1));
}

/* A link has no `self`. A trace with no clock has no times. */
static void add_costs(struct aux_text *text, const struct aux_report *report,
                      const struct aux_cost *self, struct aux_cost total, uint64_t calls)
{
    if (self)
        add_instructions(text, report, self->instructions);
    else
        add_blank(text, COUNT_WIDTH + SHARE_WIDTH);
    add_instructions(text, report, total.instructions);
    if (report->total.time && self)
        aux_text_duration(text, self->time, TIME_WIDTH + 1);
    else if (report->total.time)
        add_blank(text, TIME_WIDTH + 1);
    if (report->total.time)
        aux_text_duration(text, total.time, TIME_WIDTH + 2);
    aux_text_count(text, calls, CALLS_WIDTH);
    aux_text_add(text, "  ");
}

static void add_heading(struct aux_text *text, const struct aux_report *report)
{
    aux_text_printf(text, "%*s%*s", COUNT_WIDTH + SHARE_WIDTH, "self instructions",
                    COUNT_WIDTH + SHARE_WIDTH, "total instructions");
    if (report->total.time)
        aux_text_printf(text, "%*s%*s", TIME_WIDTH + 1, "self time", TIME_WIDTH + 2, "total time");
    aux_text_printf(text, "%*s  %s\n", CALLS_WIDTH, "calls",
                    aux_report_key_name(report->options.key));
}

static void add_link(struct aux_text *text, const struct aux_report *report,
                     const struct aux_report_link *link, bool is_caller)
{
    add_costs(text, report, NULL, link->total, link->calls);
    aux_text_add(text, is_caller ? "  from " : "  to ");
    add_name(text, report, is_caller ? link->caller : link->callee);
}

static void add_row(struct aux_text *text, const struct aux_report *report,
                    const struct aux_report_row *row)
{
    if (report->options.links)
        aux_text_add(text, "\n");
    AUX_EACH (link, &row->callers)
        add_link(text, report, *link, true);
    add_costs(text, report, &row->self, row->total, row->calls);
    add_name(text, report, row);
    AUX_EACH (link, &row->callees)
        add_link(text, report, *link, false);
}

void aux_report_text(const struct aux_report *report, size_t most, struct aux_text *text)
{
    add_heading(text, report);
    for (size_t i = 0; i < AUX_MIN(most, report->rows.count); i++)
        add_row(text, report, report->rows.items[i]);
    aux_text_add(text, "\n");
    aux_text_count(text, report->total.instructions, 0);
    aux_text_printf(text, " instruction%s", aux_plural(report->total.instructions));
    if (report->total.time) {
        aux_text_add(text, " and ");
        aux_text_duration(text, report->total.time, 0);
    }
    aux_text_add(text, " in all");
    if (most < report->rows.count) {
        aux_text_add(text, "; ");
        aux_text_count(text, report->rows.count - most, 0);
        aux_text_printf(text, " more row%s", aux_plural(report->rows.count - most));
    }
    aux_text_add(text, ".\n");
}
