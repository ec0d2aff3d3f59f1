#include "export/html.h"

#include "analyse/profiler.h"
#include "export/budget.h"
#include "export/html_data.h"
#include "export/json.h"
#include "export/page/page.h"

enum {
    DEFAULT_SIZE = 16000000,
    /* Each part starts with room for one item in so many of the page's bytes. */
    BYTES_PER_BAR = 8,
    BYTES_PER_FRAME = 100,
    BYTES_PER_FUNCTION = 500,
};

/* In JSON a `<` is always part of a string, and without one nothing can end the script element. */
static int add_inert(const char *json, size_t size, void *page)
{
    const char *const end = json + size;
    for (const char *bracket; (bracket = memchr(json, '<', (size_t)(end - json)));
         json = bracket + 1) {
        aux_text_append(page, json, (size_t)(bracket - json));
        aux_text_add(page, "\\u003c");
    }
    aux_text_append(page, json, (size_t)(end - json));
    return 0;
}

/* json_dumps() would not do: it drops parts of a key when memory runs out, and goes on. */
static struct aux_error *write_page(void *contents, const struct aux_writer *writer)
{
    struct aux_text page = {0};
    aux_text_add(&page, aux_page_before_data);
    json_t *data = aux_page_json(contents);
    if (!data || json_dump_callback(data, add_inert, &page, JSON_COMPACT))
        page.failed = true;
    json_decref(data);
    aux_text_add(&page, aux_page_after_data);
    struct aux_error *error = aux_text_flush(&page, writer);
    aux_text_deinit(&page);
    return error;
}

static bool shrink(void *self, double share)
{
    struct aux_page_contents *contents = self;
    const size_t bars = aux_chart_size(&contents->chart);
    const bool can_shrink = bars || contents->most_frames || contents->most_functions;
    aux_chart_fold(&contents->chart, (size_t)(share * (double)bars));
    contents->most_frames = (size_t)(share * (double)contents->most_frames);
    contents->most_functions = (size_t)(share * (double)contents->most_functions);
    return can_shrink;
}

/* One pass feeds both. */
struct sinks {
    struct aux_profiler *profiler;
    struct aux_chart *chart;
};

static struct aux_error *take(void *self, const struct aux_strand *strand,
                              const struct aux_call_event *events, size_t count)
{
    const struct sinks *sinks = self;
    AUX_TRY(aux_profiler_take(sinks->profiler, strand, events, count));
    return aux_chart_take(sinks->chart, strand, events, count);
}

static struct aux_error *decode(struct aux_export *job, struct aux_scopes *scopes,
                                struct aux_page_contents *contents)
{
    struct sinks sinks = {aux_profiler_create(), &contents->chart};
    AUX_TRY_ALLOC(sinks.profiler);
    const struct aux_call_sink sink = {.self = &sinks, .take = take};
    struct aux_error *error =
        aux_call_stream_run(job->session, job->selection, job->run, scopes, &sink, &job->gaps);
    if (!error)
        error = aux_profiler_finish(sinks.profiler, &contents->profile);
    aux_profiler_destroy(sinks.profiler);
    return error;
}

static struct aux_error *export_page(struct aux_export *job, struct aux_scopes *scopes,
                                     struct aux_page_contents *contents, uint64_t size)
{
    AUX_TRY(decode(job, scopes, contents));
    if (!aux_profile_total(&contents->profile).instructions)
        return aux_export_nothing(job);
    aux_chart_finish(&contents->chart);
    AUX_TRY(aux_flame_compute(&contents->flame, &contents->profile));
    AUX_TRY(aux_report_compute(
        &contents->report, &contents->profile,
        (struct aux_report_options){.key = AUX_REPORT_BY_FUNCTION, .order = AUX_ORDER_TOTAL}));
    AUX_TRY(
        aux_budget_write(&(struct aux_budget){contents, size, write_page, shrink}, &job->writer));
    aux_text_page_remarks(&job->remarks, contents);
    return NULL;
}

struct aux_error *aux_export_html(struct aux_export *job)
{
    const uint64_t size = job->max_size ? job->max_size : DEFAULT_SIZE;
    struct aux_page_contents contents = {
        .session = job->session,
        .chart = {.room = size / BYTES_PER_BAR},
        .gaps = &job->gaps,
        .most_functions = size / BYTES_PER_FUNCTION,
        .most_frames = size / BYTES_PER_FRAME,
    };
    struct aux_scopes *scopes = aux_scopes_create(AUX_DETAIL_FUNCTIONS);
    AUX_TRY_ALLOC(scopes);
    struct aux_error *error = export_page(job, scopes, &contents, size);
    aux_flame_deinit(&contents.flame);
    aux_report_deinit(&contents.report);
    aux_profile_deinit(&contents.profile);
    aux_chart_deinit(&contents.chart);
    aux_scopes_destroy(scopes);
    return error;
}
