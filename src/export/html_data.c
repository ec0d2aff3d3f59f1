#include "export/html_data.h"

#include "base/numbering.h"
#include "export/chart_words.h"
#include "export/json.h"
#include "export/words.h"

/* The names that the page uses, each written once. */
struct labels {
    json_t *list;
    struct aux_numbering by_name;
    struct aux_numbering by_bar; /* Into `of_bar`, which saves hashing a name for each bar. */
    AUX_VEC(size_t) of_bar;
};

/* In base 26, from the lowest digit. The last is a capital letter. */
static void add_number(struct aux_text *text, uint64_t number)
{
    char digits[16];
    size_t count = 0;
    for (; number >= 26; number /= 26)
        digits[count++] = (char)('a' + number % 26);
    digits[count++] = (char)('A' + number);
    aux_text_append(text, digits, count);
}

static json_t *escaped(const char *name)
{
    struct aux_text text = {0};
    aux_text_escape(&text, name);
    return aux_json_take_string(&text);
}

/* Only a function has a `binary`. */
static size_t label_of(struct labels *labels, const char *name, const char *binary)
{
    const uint64_t key = aux_hash_bytes(name, strlen(name)) * 3 +
                         (binary ? aux_hash_bytes(binary, strlen(binary)) : 0);
    bool is_new;
    const size_t label = aux_number_of(&labels->by_name, key, &is_new);
    if (is_new)
        labels->list =
            aux_json_append(labels->list, binary ? json_pack("{so so}", "name", escaped(name),
                                                             "binary", escaped(basename(binary)))
                                                 : json_pack("{so}", "name", escaped(name)));
    return label;
}

/* Takes over `value`. */
static void extend(struct labels *labels, size_t label, const char *member, json_t *value)
{
    labels->by_name.failed |=
        json_object_set_new(json_array_get(labels->list, label), member, value) != 0;
}

static size_t site_label(struct labels *labels, const struct aux_profile_site *site)
{
    return label_of(labels, site->name, site->kind == AUX_PROFILE_AWAY ? NULL : site->binary);
}

static size_t bar_label(struct labels *labels, const struct aux_bar *bar)
{
    bool is_new;
    const size_t index = aux_number_of(&labels->by_bar, aux_bar_key(bar), &is_new);
    if (index < labels->of_bar.count)
        return labels->of_bar.items[index];

    struct aux_text name = {0};
    aux_text_bar_name(&name, bar);
    const size_t label = bar->kind == AUX_BAR_CALL
                             ? label_of(labels, bar->function->name, bar->function->binary_name)
                             : label_of(labels, aux_text_string(&name), NULL);
    if (bar->kind == AUX_BAR_GAP)
        extend(labels, label, "gap", json_true());
    labels->by_bar.failed |= name.failed || !AUX_PUSH(&labels->of_bar, label);
    aux_text_deinit(&name);
    return label;
}

static json_t *rows_json(struct labels *labels, const struct aux_chart_thread *thread,
                         uint64_t origin)
{
    struct {
        struct aux_text text;
        uint64_t end;
    } rows[AUX_CHART_DEPTH] = {0};
    size_t count = 0;
    AUX_EACH (bar, &thread->bars) {
        struct aux_text *text = &rows[bar->depth].text;
        add_number(text, bar->start - AUX_MAX(rows[bar->depth].end, origin));
        add_number(text, bar->end - bar->start);
        add_number(text, bar_label(labels, bar) << 2 | bar->cuts);
        add_number(text, bar->kind == AUX_BAR_CALL ? bar->calls : 0);
        rows[bar->depth].end = bar->end;
        count = AUX_MAX(count, bar->depth + 1U);
    }
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        list = aux_json_append(list, aux_json_take_string(&rows[i].text));
    return list;
}

static json_t *threads_json(struct labels *labels, const struct aux_chart *chart)
{
    json_t *list = json_array();
    AUX_EACH (thread, &chart->threads) {
        if (!thread->bars.count)
            continue;
        struct aux_text name = {0};
        aux_text_chart_thread(&name, thread);
        if (thread->thread)
            aux_text_printf(&name, "  ·  pid %d, tid %d", thread->thread->pid, thread->thread->tid);
        list = aux_json_append(list, json_pack("{so so}", "name", aux_json_take_string(&name),
                                               "rows", rows_json(labels, thread, chart->first)));
    }
    return list;
}

static json_t *flame_json(struct labels *labels, const struct aux_flame *flame, size_t room)
{
    const struct aux_profile *profile = &flame->profile;
    const float floor = aux_flame_floor(flame, room);
    struct aux_text text = {0};
    AUX_EACH (node, &profile->nodes) {
        const struct aux_flame_frame *frame = &flame->frames[node - profile->nodes.items];
        if (frame->share <= floor)
            continue;
        add_number(&text, frame->depth);
        add_number(&text, frame->depth
                              ? site_label(labels, &profile->sites.items[node->site])
                              : label_of(labels, profile->threads.items[node->site].name, NULL));
        add_number(&text, node->calls);
        add_number(&text, frame->total.instructions);
        add_number(&text, frame->total.time);
    }
    return aux_json_take_string(&text);
}

static void add_costs(struct labels *labels, const struct aux_report *report, size_t most)
{
    for (size_t i = 0; i < AUX_MIN(report->rows.count, most); i++) {
        const struct aux_report_row *row = report->rows.items[i];
        extend(labels, site_label(labels, row->site), "costs",
               json_pack("[IIIII]", (json_int_t)row->calls, (json_int_t)row->self.instructions,
                         (json_int_t)row->total.instructions, (json_int_t)row->self.time,
                         (json_int_t)row->total.time));
    }
}

void aux_text_page_remarks(struct aux_text *text, const struct aux_page_contents *contents)
{
    aux_text_chart_remarks(text, &contents->chart);
    aux_text_shortening_remark(text, contents->flame.too_deep);
    const float floor = aux_flame_floor(&contents->flame, contents->most_frames);
    if (floor >= 0)
        aux_text_printf(text, "the flame graph folds frames of up to %.2g%% into their callers\n",
                        100 * (double)floor);
    if (contents->report.rows.count > contents->most_functions) {
        aux_text_add(text, "the table leaves out the ");
        aux_text_count(text, contents->report.rows.count - contents->most_functions, 0);
        aux_text_add(text, " functions with the fewest instructions in all\n");
    }
}

static json_t *notes_json(const struct aux_page_contents *contents)
{
    const struct aux_recording *recording = contents->session->recording;
    struct aux_text text = {0};
    if (contents->chart.has_clock) {
        aux_text_add(&text, "the timeline starts at ");
        aux_text_time(&text, contents->chart.first);
        aux_text_add(&text, recording && recording->features.virtual_clock
                                ? " s of the software unit's virtual clock\n"
                                : " s\n");
    }
    aux_text_page_remarks(&text, contents);
    return aux_json_take_string(&text);
}

json_t *aux_page_json(const struct aux_page_contents *contents)
{
    const struct aux_chart *chart = &contents->chart;
    uint64_t calls = 0;
    AUX_EACH (row, &contents->report.rows)
        calls += (*row)->calls;
    struct labels labels = {.list = json_array()};
    add_costs(&labels, &contents->report, contents->most_functions);
    json_t *threads = threads_json(&labels, chart);
    json_t *flame = flame_json(&labels, &contents->flame, contents->most_frames);
    if (labels.by_name.failed || labels.by_bar.failed) {
        json_decref(labels.list);
        labels.list = NULL;
    }
    aux_numbering_deinit(&labels.by_name);
    aux_numbering_deinit(&labels.by_bar);
    free(labels.of_bar.items);
    return json_pack("{so ss sI s{sI sI sI sI} so so so so}", "title",
                     escaped(basename(contents->session->name)), "measure",
                     chart->has_clock ? "time" : "instructions", "length",
                     (json_int_t)(chart->last - chart->first), "totals", "threads",
                     (json_int_t)contents->profile.threads.count, "instructions",
                     (json_int_t)contents->report.total.instructions, "calls", (json_int_t)calls,
                     "gaps", (json_int_t)contents->gaps->count, "notes", notes_json(contents),
                     "labels", labels.list, "threads", threads, "flame", flame);
}
