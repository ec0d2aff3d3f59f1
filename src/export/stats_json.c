#include "export/stats_json.h"

#include "export/json.h"

#include <inttypes.h>

static json_t *counts_json(const struct aux_counts *counts)
{
    return json_pack("{sI sI sI}", "instructions", (json_int_t)counts->instructions,
                     "taken_branches", (json_int_t)counts->taken_branches, "calls",
                     (json_int_t)counts->calls);
}

static json_t *row_json(const struct aux_stats_row *row)
{
    const struct aux_thread *thread = row->thread;
    json_t *owner;
    if (thread) {
        owner = json_pack("{si si so}", "pid", thread->pid, "tid", thread->tid, "comm",
                          aux_json_name(AUX_LAST(&thread->names).name));
    } else {
        struct aux_text source = {0};
        aux_queue_name(row->queue, &source);
        owner = json_pack("{sn sn sn so}", "pid", "tid", "comm", "source",
                          aux_json_take_string(&source));
    }
    return aux_json_join(owner, counts_json(&row->counts));
}

static json_t *gap_json(const struct aux_gap *gap)
{
    return json_pack("{so so so so ss so so}", "tid",
                     aux_json_number(gap->thread, gap->thread ? gap->thread->tid : 0), "cpu",
                     aux_json_number(gap->cpu >= 0, gap->cpu), "time_ns",
                     aux_json_number(gap->time, (json_int_t)gap->time), "ip",
                     aux_json_address(gap->ip), "cause", aux_gap_cause_name(gap->cause), "binary",
                     aux_json_name(gap->binary ? aux_binary_path(gap->binary) : NULL), "offset",
                     gap->offset != AUX_NO_OFFSET ? json_sprintf("0x%" PRIx64, gap->offset)
                                                  : json_null());
}

void aux_stats_json(const struct aux_stats *stats, struct aux_text *text)
{
    json_t *threads = json_array();
    AUX_EACH (row, &stats->rows)
        threads = aux_json_append(threads, row_json(row));
    json_t *gaps = json_array();
    AUX_EACH (gap, &stats->gaps.earliest)
        gaps = aux_json_append(gaps, gap_json(gap));
    json_t *whole = aux_json_join(counts_json(&stats->total),
                                  json_pack("{sI so so}", "errors", (json_int_t)stats->gaps.count,
                                            "threads", threads, "gaps", gaps));
    aux_text_json(text, whole);
}
