#include "export/stats_json.h"

#include <inttypes.h>
#include <jansson.h>

/* Each function here gives NULL when memory runs out, and so does json_pack() when it is given one.
 */

static json_t *take_string(struct aux_text *text)
{
    json_t *string = text->failed ? NULL : json_string(aux_text_string(text));
    aux_text_deinit(text);
    return string;
}

static json_t *name_or_null(const char *name)
{
    if (!name)
        return json_null();
    struct aux_text text = {0};
    aux_text_utf8(&text, name);
    return take_string(&text);
}

static json_t *number_or_null(bool known, json_int_t number)
{
    return known ? json_integer(number) : json_null();
}

/* Adds the members of `more`, and takes over both. */
static json_t *join(json_t *object, json_t *more)
{
    if (json_object_update_new(object, more) == 0)
        return object;
    json_decref(object);
    return NULL;
}

static json_t *append(json_t *array, json_t *item)
{
    if (json_array_append_new(array, item) == 0)
        return array;
    json_decref(array);
    return NULL;
}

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
                          name_or_null(AUX_LAST(&thread->names).name));
    } else {
        struct aux_text source = {0};
        aux_queue_name(row->queue, &source);
        owner = json_pack("{sn sn sn so}", "pid", "tid", "comm", "source", take_string(&source));
    }
    return join(owner, counts_json(&row->counts));
}

/* An address is a string, because most readers of JSON round numbers above 2^53. */
static json_t *gap_json(const struct aux_gap *gap)
{
    return json_pack("{so so so so ss so so}", "tid",
                     number_or_null(gap->thread, gap->thread ? gap->thread->tid : 0), "cpu",
                     number_or_null(gap->cpu >= 0, gap->cpu), "time_ns",
                     number_or_null(gap->time, (json_int_t)gap->time), "ip",
                     gap->ip ? json_sprintf("%#" PRIx64, gap->ip) : json_null(), "cause",
                     aux_gap_cause_name(gap->cause), "binary",
                     name_or_null(gap->binary ? aux_binary_path(gap->binary) : NULL), "offset",
                     gap->offset != AUX_NO_OFFSET ? json_sprintf("0x%" PRIx64, gap->offset)
                                                  : json_null());
}

static int add_to_text(const char *data, size_t size, void *text)
{
    aux_text_append(text, data, size);
    return 0;
}

void aux_stats_json(const struct aux_stats *stats, struct aux_text *text)
{
    json_t *threads = json_array();
    AUX_EACH (row, &stats->rows)
        threads = append(threads, row_json(row));
    json_t *gaps = json_array();
    AUX_EACH (gap, &stats->gaps.earliest)
        gaps = append(gaps, gap_json(gap));
    json_t *whole = join(counts_json(&stats->total),
                         json_pack("{sI so so}", "errors", (json_int_t)stats->gaps.count, "threads",
                                   threads, "gaps", gaps));
    /* In ASCII, so that no control character from a name can reach a terminal. */
    if (!whole || json_dump_callback(whole, add_to_text, text, JSON_INDENT(2) | JSON_ENSURE_ASCII))
        text->failed = true;
    aux_text_add(text, "\n");
    json_decref(whole);
}
