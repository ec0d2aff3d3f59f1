#include "export/report_json.h"

#include "export/json.h"

static json_t *thread_json(const struct aux_profile_thread *thread)
{
    if (thread->tid == -1)
        return json_pack("{sn sn sn so}", "pid", "tid", "comm", "source",
                         aux_json_name(thread->name));
    return json_pack("{si si so}", "pid", thread->pid, "tid", thread->tid, "comm",
                     aux_json_name(thread->name));
}

static json_t *key_json(const struct aux_report *report, const struct aux_report_row *row)
{
    if (row->thread)
        return thread_json(row->thread);
    const struct aux_profile_site *site = row->site;
    if (report->options.key == AUX_REPORT_BY_BINARY)
        return json_pack("{so}", "binary", aux_json_name(site->binary));
    json_t *function =
        json_pack("{so so sb}", "function", aux_json_name(site->name), "binary",
                  aux_json_name(site->binary), "inlined", site->kind == AUX_PROFILE_INLINED);
    if (report->options.key == AUX_REPORT_BY_FUNCTION)
        return function;
    return aux_json_join(json_pack("{so so}", "file",
                                   aux_json_name(*site->file ? site->file : NULL), "line",
                                   aux_json_number(*site->file, site->line)),
                         function);
}

static json_t *time_json(const struct aux_report *report, uint64_t time)
{
    return aux_json_number(report->total.time, (json_int_t)time);
}

static json_t *totals_json(const struct aux_report *report, struct aux_cost total, uint64_t calls)
{
    return json_pack("{sI so sI}", "total_instructions", (json_int_t)total.instructions,
                     "total_time_ns", time_json(report, total.time), "calls", (json_int_t)calls);
}

static json_t *link_json(const struct aux_report *report, const struct aux_report_link *link,
                         const struct aux_report_row *other)
{
    return aux_json_join(key_json(report, other), totals_json(report, link->total, link->calls));
}

static json_t *links_json(const struct aux_report *report, const struct aux_report_row *row)
{
    json_t *callers = json_array();
    AUX_EACH (link, &row->callers)
        callers = aux_json_append(callers, link_json(report, *link, (*link)->caller));
    json_t *callees = json_array();
    AUX_EACH (link, &row->callees)
        callees = aux_json_append(callees, link_json(report, *link, (*link)->callee));
    return json_pack("{so so}", "callers", callers, "callees", callees);
}

static json_t *row_json(const struct aux_report *report, const struct aux_report_row *row)
{
    json_t *object =
        aux_json_join(key_json(report, row),
                      json_pack("{sI so}", "self_instructions", (json_int_t)row->self.instructions,
                                "self_time_ns", time_json(report, row->self.time)));
    object = aux_json_join(object, totals_json(report, row->total, row->calls));
    return report->options.links && !row->thread ? aux_json_join(object, links_json(report, row))
                                                 : object;
}

void aux_report_json(const struct aux_report *report, size_t most, uint64_t errors,
                     struct aux_text *text)
{
    json_t *rows = json_array();
    for (size_t i = 0; i < AUX_MIN(most, report->rows.count); i++)
        rows = aux_json_append(rows, row_json(report, report->rows.items[i]));
    aux_text_json(text,
                  json_pack("{ss sI so sI so}", "by", aux_report_key_name(report->options.key),
                            "instructions", (json_int_t)report->total.instructions, "time_ns",
                            time_json(report, report->total.time), "errors", (json_int_t)errors,
                            "rows", rows));
}
