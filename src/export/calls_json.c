#include "export/calls_report.h"
#include "export/locus_words.h"

static json_t *pair_json(const uint64_t figures[AUX_SIDES])
{
    return json_pack("{sI sI}", "slow", (json_int_t)figures[AUX_SLOW], "median",
                     (json_int_t)figures[AUX_MEDIAN]);
}

static json_t *call_json(const struct aux_calls *calls, const struct aux_call *call)
{
    return json_pack("{sI sI so so sI so so so so}", "latency", (json_int_t)call->latency,
                     "instructions", (json_int_t)call->instructions, "start_ns",
                     aux_json_number(calls->has_clock, (json_int_t)call->start), "end_ns",
                     aux_json_number(calls->has_clock, (json_int_t)call->end), "after_instruction",
                     (json_int_t)call->first_instruction, "pid",
                     aux_json_number(call->tid >= 0, call->pid), "tid",
                     aux_json_number(call->tid >= 0, call->tid), "comm",
                     aux_json_name(call->tid >= 0 ? call->comm : NULL), "cpu",
                     aux_json_number(call->cpu >= 0, call->cpu));
}

static json_t *list_json(const struct aux_calls *calls, const struct aux_longest_calls *list)
{
    json_t *array = json_array();
    AUX_EACH (call, list) {
        json_t *item = call_json(calls, call);
        if (call->lacks_start || call->lacks_end)
            item = aux_json_join(item, json_pack("{sb sb}", "lacks_start", call->lacks_start,
                                                 "lacks_end", call->lacks_end));
        array = aux_json_append(array, item);
    }
    return array;
}

static json_t *percentile_json(const struct aux_latencies *latencies, unsigned percent)
{
    return latencies->count
               ? json_integer((json_int_t)aux_latencies_percentile(latencies, percent)->latency)
               : json_null();
}

static json_t *distribution_json(const struct aux_latencies *latencies)
{
    struct aux_histogram_row rows[AUX_HISTOGRAM_MOST_ROWS];
    const size_t count = aux_latencies_histogram(latencies, rows);
    json_t *histogram = json_array();
    for (size_t i = 0; i < count; i++)
        histogram = aux_json_append(
            histogram, json_pack("{sI sI sI}", "from", (json_int_t)rows[i].from, "below",
                                 (json_int_t)rows[i].to, "count", (json_int_t)rows[i].count));
    return json_pack("{sI sI so so so so so sb so}", "count", (json_int_t)latencies->count, "total",
                     (json_int_t)latencies->total, "min", percentile_json(latencies, 0), "median",
                     percentile_json(latencies, 50), "p90", percentile_json(latencies, 90), "p99",
                     percentile_json(latencies, 99), "max",
                     aux_json_number(latencies->count, (json_int_t)latencies->longest), "exact",
                     !latencies->precision, "histogram", histogram);
}

static json_t *parting_json(const struct aux_parting *parting)
{
    return json_pack("{so sb sI so so s{so so}}", "branch", aux_json_locus(&parting->branch),
                     "loop", parting->is_loop, "times", (json_int_t)parting->times, "cost",
                     pair_json(parting->cost), "runs", pair_json(parting->runs), "goes_to", "slow",
                     aux_json_locus(&parting->goes_to[AUX_SLOW]), "median",
                     aux_json_locus(&parting->goes_to[AUX_MEDIAN]));
}

static json_t *paths_json(const struct aux_explanation *explanation)
{
    json_t *partings = json_array();
    AUX_EACH (parting, &explanation->partings)
        partings = aux_json_append(partings, parting_json(parting));
    return json_pack(
        "{sb so so s{sI so}}", "compared_whole", explanation->is_compared_whole, "first_parting",
        explanation->parting_count ? parting_json(&explanation->first_parting) : json_null(),
        "partings", partings, "stall", "extra", (json_int_t)explanation->stall, "before",
        aux_json_locus(&explanation->stall_locus));
}

static json_t *callee_json(const struct aux_callee_row *row)
{
    const struct aux_function *function = row->function;
    return json_pack("{si so so ss? so so}", "depth", (int)row->depth, "function",
                     aux_json_name(function ? function->name : NULL), "binary",
                     aux_json_name(function ? function->binary_name : NULL), "expense",
                     function ? NULL : aux_expense_name(row->expense), "cost", pair_json(row->cost),
                     "count", pair_json(row->count));
}

static json_t *costs_json(const struct aux_explanation *explanation)
{
    json_t *spent = json_object(), *waits = json_array(), *callees = json_array();
    for (enum aux_expense expense = 0; expense < AUX_EXPENSE_COUNT; expense++)
        spent = aux_json_join(spent, json_pack("{so}", aux_expense_name(expense),
                                               pair_json(explanation->spent[expense])));
    AUX_EACH (wait, &explanation->waits)
        waits = aux_json_append(waits,
                                json_pack("{ss so so so}", "expense",
                                          aux_expense_name((enum aux_expense)wait->absence), "at",
                                          aux_json_locus(&wait->locus), "cost",
                                          pair_json(wait->cost), "count", pair_json(wait->count)));
    AUX_EACH (row, &explanation->callees)
        callees = aux_json_append(callees, callee_json(row));
    return json_pack("{so so so}", "spent", spent, "waits", waits, "callees", callees);
}

static json_t *explanation_json(const struct aux_calls *calls)
{
    if (!calls->explained)
        return json_null();
    const struct aux_explanation *explanation = &calls->explanation;
    const char *const causes[] = {
        [AUX_SLOW_BY_PATH] = "path",
        [AUX_SLOW_BY_STALL] = "stall",
        [AUX_SLOW_BY_EXPENSE] = aux_expense_name(explanation->expense),
        [AUX_SLOW_BY_UNKNOWN] = "unknown",
    };
    json_t *object = json_pack("{si ss so so}", "rank", (int)calls->explained, "cause",
                               causes[explanation->cause], "slow",
                               call_json(calls, &explanation->calls[AUX_SLOW]), "median",
                               call_json(calls, &explanation->calls[AUX_MEDIAN]));
    return aux_json_join(aux_json_join(object, paths_json(explanation)), costs_json(explanation));
}

void aux_calls_json(const struct aux_calls *calls, struct aux_text *text)
{
    json_t *functions = json_array();
    AUX_EACH (function, &calls->target.met)
        functions = aux_json_append(functions,
                                    json_pack("{so so}", "name", aux_json_name((*function)->name),
                                              "binary", aux_json_name((*function)->binary_name)));
    json_t *head = json_pack("{so so ss}", "function", aux_json_name(calls->target.name), "matches",
                             functions, "unit", calls->in_instructions ? "instructions" : "ns");
    json_t *tail =
        json_pack("{sI sI sI so sI so so sI}", "threads", (json_int_t)calls->threads, "nested",
                  (json_int_t)calls->nested, "unwound", (json_int_t)calls->unwound, "slowest",
                  list_json(calls, &calls->slowest), "cut_count", (json_int_t)calls->cut_count,
                  "cut", list_json(calls, &calls->cut), "why", explanation_json(calls), "errors",
                  (json_int_t)calls->gaps.count);
    aux_text_json(text,
                  aux_json_join(aux_json_join(head, distribution_json(&calls->latencies)), tail));
}
