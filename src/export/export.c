#include "export/export.h"

#include "analyse/edge_counter.h"
#include "analyse/profiler.h"
#include "analyse/shortening.h"
#include "base/nearest.h"
#include "export/chart_words.h"
#include "export/edge_formats.h"
#include "export/folded.h"
#include "export/html.h"
#include "export/perfetto.h"
#include "export/pprof.h"

static const struct aux_export_format formats[] = {
    {"html", "A page with a timeline, a flame graph and a function table",
     AUX_EXPORT_TAKES_MAX_SIZE | AUX_EXPORT_SHOWS_TIMES, .write = aux_export_html},
    {"perfetto", "A timeline of each thread's calls, for Perfetto",
     AUX_EXPORT_TAKES_MAX_SIZE | AUX_EXPORT_SHOWS_TIMES | AUX_EXPORT_IS_NOT_TEXT,
     .write = aux_export_perfetto},
    {"folded", "Stacks and their instructions, for flame graphs", 0,
     .from_profile = aux_folded_write},
    {"pprof", "Stacks with their instructions, time and calls, for pprof",
     AUX_EXPORT_SHOWS_TIMES | AUX_EXPORT_IS_NOT_TEXT, .from_profile = aux_pprof_write},
    {"lcov", "Line, function and branch coverage, for genhtml", AUX_EXPORT_TAKES_BINARY,
     .from_edges = aux_lcov_text},
    {"bolt", "Edge counts, for perf2bolt -pa", AUX_EXPORT_TAKES_BINARY,
     .from_edges = aux_bolt_text},
    {"llvm-profgen", "Edge counts, for llvm-profgen --unsymbolized-profile",
     AUX_EXPORT_TAKES_BINARY, .from_edges = aux_profgen_text},
    {"gcov", "Edge counts, for AutoFDO's create_gcov --profiler=text", AUX_EXPORT_TAKES_BINARY,
     .from_edges = aux_autofdo_text},
    {0},
};

const struct aux_export_format *aux_export_format_at(size_t index)
{
    return formats[index].name ? &formats[index] : NULL;
}

static struct aux_error *refuse_format(const char *name)
{
    struct aux_nearest nearest = {.wanted = name};
    struct aux_text text = {0};
    aux_text_add(&text, name ? "--format takes one of " : "export needs --format, with one of ");
    for (const struct aux_export_format *known = formats; known->name; known++) {
        aux_text_printf(&text, "%s%s", known == formats ? "" : ", ", known->name);
        text.failed |= name && !aux_nearest_offer(&nearest, known->name);
    }
    if (name)
        aux_text_printf(&text, ", and not \"%s\"", name);
    aux_nearest_suggest(&nearest, &text);
    aux_nearest_deinit(&nearest);
    return aux_error_from_text(AUX_ERROR_USAGE, &text);
}

struct aux_error *aux_export_find_format(const char *name, const struct aux_export_format **format)
{
    for (*format = formats; name && (*format)->name; ++*format)
        if (strcmp(name, (*format)->name) == 0)
            return NULL;
    return refuse_format(name);
}

static struct aux_error *write_edges(struct aux_export *job, const struct aux_export_format *format,
                                     const struct aux_edges *edges, struct aux_catalog *catalog)
{
    struct aux_subject subject;
    struct aux_text text = {0};
    struct aux_error *error =
        aux_subject_init(&subject, edges, catalog, job->binary, &job->remarks);
    if (!error)
        error = format->from_edges(&subject, &text);
    if (!error)
        error = aux_text_flush(&text, &job->writer);
    aux_text_deinit(&text);
    aux_subject_deinit(&subject);
    return error;
}

static struct aux_error *write_stacks(struct aux_export *job,
                                      const struct aux_export_format *format,
                                      const struct aux_profile *profile)
{
    struct aux_profile shorter = {0};
    size_t too_deep = 0;
    struct aux_error *error =
        aux_profile_shorten(profile, &shorter, &too_deep)
            ? format->from_profile(too_deep ? &shorter : profile, &job->writer)
            : aux_error_memory();
    aux_profile_deinit(&shorter);
    aux_text_shortening_remark(&job->remarks, too_deep);
    return error;
}

static struct aux_error *export_profile(struct aux_export *job,
                                        const struct aux_export_format *format)
{
    struct aux_profile own = {0};
    const struct aux_profile *profile = job->profile ? job->profile : &own;
    struct aux_error *error = job->profile
                                  ? NULL
                                  : aux_profile_compute(&own, job->session, job->selection,
                                                        job->run, AUX_DETAIL_INLINES, &job->gaps);
    if (!error)
        error = aux_profile_total(profile).instructions ? write_stacks(job, format, profile)
                                                        : aux_export_nothing(job);
    aux_profile_deinit(&own);
    return error;
}

static struct aux_error *export_edges(struct aux_export *job,
                                      const struct aux_export_format *format)
{
    struct aux_edges own = {0};
    const struct aux_edges *edges = job->edges ? job->edges : &own;
    struct aux_error *error =
        job->edges ? NULL
                   : aux_count_edges(&own, &job->gaps, job->session, job->selection, job->run);
    if (!error)
        error = edges->binaries.count
                    ? write_edges(job, format, edges, &job->session->machine.catalog)
                    : aux_export_nothing(job);
    aux_edges_deinit(&own);
    return error;
}

struct aux_error *aux_export_write(struct aux_export *job, const struct aux_export_format *format)
{
    AUX_TRY(format->write          ? format->write(job)
            : format->from_profile ? export_profile(job, format)
                                   : export_edges(job, format));
    AUX_TRY_ALLOC(!job->remarks.failed);
    return NULL;
}

void aux_export_deinit(struct aux_export *job)
{
    aux_gap_log_deinit(&job->gaps);
    aux_text_deinit(&job->remarks);
}

struct aux_error *aux_export_nothing(const struct aux_export *job)
{
    return aux_error_create(AUX_ERROR_INPUT,
                            "no instruction was decoded from %s, so there is nothing to export",
                            job->session->name);
}
