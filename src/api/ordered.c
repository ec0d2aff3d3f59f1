/* The run that gives a tool samples, gaps and records in time order. */
#include "api/results.h"
#include "api/sized.h"
#include "api/trace.h"
#include "synth/stream.h"

struct run {
    struct aux_tool tool;
    const struct aux_synth *synth;
    bool needs_trace, stopped;
    struct aux_text text;
};

static struct aux_error *sift(void *self, const struct aux_record *record, bool *keep)
{
    const struct aux_tool *tool = &((const struct run *)self)->tool;
    *keep = record->type == PERF_RECORD_SAMPLE ? tool->sample != NULL : tool->record != NULL;
    return NULL;
}

/* A file with no trace still has records and samples to give. One that we cannot read is an error.
 */
static struct aux_error *begin(void *self, const struct aux_synth *synth)
{
    struct run *run = self;
    run->synth = synth;
    const struct aux_session *session = synth->session;
    const bool unreadable =
        (!session->decoder && session->has_trace_type) || aux_session_is_unreadable(session);
    return unreadable && run->needs_trace ? aux_session_check_flow(session) : NULL;
}

/* Each says whether the tool wants to stop. */

static bool give_gap(struct run *run, const struct aux_event *event,
                     const struct aux_context_info *context)
{
    run->text.count = 0;
    const struct aux_gap_info gap = aux_export_gap(event, context, &run->text);
    return !run->text.failed && run->tool.gap(run->tool.self, &gap);
}

static bool give_record(const struct run *run, const struct aux_batch *batch,
                        const struct aux_event *event, const struct aux_context_info *context)
{
    struct aux_record record;
    if (!run->tool.record || !aux_synth_record(run->synth, batch, event, &record))
        return false;
    const struct aux_record_info info = {.size = sizeof info,
                                         .context = context,
                                         .time = event->time,
                                         .type = record.type,
                                         .name = aux_record_name(record.type),
                                         .data = record.bytes.data,
                                         .data_size = record.bytes.size};
    return run->tool.record(run->tool.self, &info);
}

static bool give_sample(const struct run *run, const struct aux_sample *sample, uint16_t flags,
                        const struct aux_context_info *context)
{
    const struct aux_event_info event = aux_export_event(sample->origin.attr);
    const struct aux_sample_info info = {
        .size = sizeof info,
        .context = context,
        .event = &event,
        .time = sample->origin.time,
        .ip = sample->ip,
        .addr = sample->addr,
        .period = sample->period,
        .flags = flags,
        .cpumode = aux_sample_cpumode(sample),
        /* A batch holds records and chains in words, so this is aligned. */
        .call_chain = (const uint64_t *)sample->call_chain.data,
        .call_chain_count = aux_word_count(sample->call_chain),
        .branch_stack = sample->branches.data,
        .branch_stack_count = aux_sample_branch_count(sample),
        .raw = sample->raw.data,
        .raw_size = sample->raw.size,
        .weight = sample->weight,
        .data_src = sample->data_src,
        .phys_addr = sample->phys_addr,
    };
    return run->tool.sample(run->tool.self, &info);
}

static bool give(struct run *run, const struct aux_batch *batch, const struct aux_event *event)
{
    const struct aux_context_info context = aux_export_context(aux_context_of(batch, event));
    if (event->type == AUX_EVENT_GAP)
        return run->tool.gap && give_gap(run, event, &context);
    struct aux_sample sample;
    struct aux_pebs_storage storage;
    if (run->tool.sample && aux_synth_sample(run->synth, batch, event, &sample, &storage))
        return give_sample(run, &sample, event->flags, &context);
    return event->type == AUX_EVENT_RECORD && give_record(run, batch, event, &context);
}

static struct aux_error *render(void *self, unsigned worker, struct aux_merge *events,
                                struct aux_text *text)
{
    (void)worker;
    (void)text;
    struct run *run = self;
    for (struct aux_stretch stretch; aux_merge_next(events, &stretch);)
        for (const struct aux_event *event = stretch.at; event < stretch.end; event++) {
            run->stopped = give(run, stretch.batch, event);
            if (run->stopped)
                return aux_trace_stop_error();
            AUX_TRY_ALLOC(!run->text.failed);
        }
    return NULL;
}

/* Decodes no more than the tool's callbacks can take, and hides no gap unless it is told to. */
static struct aux_error *choose_samples(const struct aux_trace *trace, const struct aux_tool *tool,
                                        struct aux_itrace *itrace)
{
    const char *letters = tool->itrace ? tool->itrace : AUX_ITRACE_FOR_SCRIPT;
    AUX_TRY(aux_itrace_parse(letters, itrace));
    if (itrace->timeless && !trace->options.ignore_clock)
        return aux_error_create(AUX_ERROR_USAGE,
                                "for the letter Z, open the session with AUX_OPEN_IGNORE_CLOCK");
    const uint16_t all = (1 << AUX_GAP_CAUSE_COUNT) - 1;
    const uint16_t gaps = itrace->gaps || !*letters ? itrace->gaps : all;
    if (!tool->sample)
        AUX_TRY(aux_itrace_parse("", itrace));
    itrace->gaps = tool->gap ? gaps : 0;
    return NULL;
}

struct aux_error *aux_trace_run(struct aux_trace *trace, const struct aux_tool *tool)
{
    struct run run = {0};
    const struct aux_selection everything = {0};
    struct aux_synth_options options = {.selection = &everything};
    AUX_TRY(aux_sized_read(&run.tool, sizeof run.tool, tool, "aux_tool"));
    AUX_TRY(choose_samples(trace, &run.tool, &options.itrace));
    run.needs_trace = (run.tool.sample || run.tool.gap) && (!run.tool.itrace || *run.tool.itrace);
    AUX_TRY(aux_trace_enter(trace));

    const struct aux_sample_sink sink = {
        .self = &run, .sift = sift, .begin = begin, .render = render, .renders_in_order = true};
    struct aux_error *error = aux_synth_run(trace->session, &options, &sink, &trace->run);
    aux_text_deinit(&run.text);
    if (run.stopped)
        aux_error_destroy(error);
    return aux_trace_leave(trace, run.stopped ? NULL : error);
}
