#include "export/script.h"

#include "export/line.h"
#include "synth/sampler.h"

#include <stdio.h>

struct script {
    const struct aux_selection *selection;
    const struct aux_itrace *itrace;
    struct aux_gap_log *gaps;
    struct aux_sampler sampler;
    struct aux_layout layout;
    struct aux_printer **printers; /* One for each worker, made when it is needed. */
};

/* Like perf, leaves out the columns that the trace cannot fill. */
static unsigned default_fields(const struct aux_session *session)
{
    unsigned fields = AUX_FIELD_PERIOD | AUX_FIELD_EVENT | AUX_FIELD_IP | AUX_FIELD_TARGET |
                      AUX_FIELD_SYM | AUX_FIELD_SYMOFF | AUX_FIELD_DSO;
    if (!session->recording)
        return fields;
    fields |= AUX_FIELD_COMM | AUX_FIELD_TID;
    if (session->decoder->timebase.mult)
        fields |= AUX_FIELD_TIME;
    if (session->queues.all.items[0]->cpu >= 0)
        fields |= AUX_FIELD_CPU;
    return fields;
}

/* What perf puts after the name of an event that it makes up, such as ":uH". */
static void spell_modifiers(const struct aux_attr *event, char text[8])
{
    const struct perf_event_attr *attr = event ? &event->attr : NULL;
    const bool levels = attr && (attr->exclude_kernel || attr->exclude_user || attr->exclude_hv);
    const bool hosts = attr && (attr->exclude_host || attr->exclude_guest == levels);
    snprintf(text, 8, "%s%s%s%s%s%s", levels || hosts ? ":" : "",
             levels && !attr->exclude_kernel ? "k" : "", levels && !attr->exclude_user ? "u" : "",
             levels && !attr->exclude_hv ? "h" : "", hosts && !attr->exclude_host ? "H" : "",
             hosts && !attr->exclude_guest ? "G" : "");
}

/* The column is as wide as the longest name of any event, recorded or made up. */
static void name_events(struct aux_layout *layout, const struct aux_session *session,
                        const struct aux_itrace *itrace)
{
    char modifiers[8];
    spell_modifiers(session->decoder->attr, modifiers);
    size_t width = strlen(itrace->instructions ? "instructions" : "branches") + strlen(modifiers);
    if (session->recording)
        AUX_EACH (event, &session->recording->attrs)
            if ((*event)->name)
                width = AUX_MAX(width, strnlen((*event)->name, UINT8_MAX));
    const int room = (int)(width - strlen(modifiers));
    aux_text_printf(&layout->branch_name, "%*s%s: ", room, "branches", modifiers);
    aux_text_printf(&layout->sample_name, "%*s%s: ", room, "instructions", modifiers);
}

static bool is_selected(const struct script *script, const struct aux_batch *batch,
                        const struct aux_event *event)
{
    return (event->type != AUX_EVENT_GAP || script->itrace->gaps >> event->cause & 1) &&
           aux_selects_time(script->selection, event->time) &&
           aux_selects_context(script->selection, &batch->stints.items[event->stint].context);
}

static void drop_unselected(const struct script *script, struct aux_batch *batch)
{
    bool keeps_all = !batch->has_gaps && !script->selection->times.count;
    AUX_EACH (stint, &batch->stints)
        keeps_all &= aux_selects_context(script->selection, &stint->context);
    if (keeps_all)
        return;
    size_t kept = 0;
    AUX_EACH (event, &batch->events)
        if (is_selected(script, batch, event))
            batch->events.items[kept++] = *event;
    batch->events.count = kept;
}

static struct aux_error *admit(void *self, size_t queue, struct aux_batch *batch)
{
    struct script *script = self;
    AUX_TRY(aux_gap_log_add(script->gaps, batch, script->selection));
    if (script->itrace->instructions)
        AUX_TRY(aux_sampler_apply(&script->sampler, queue, batch));
    drop_unselected(script, batch);
    return NULL;
}

static struct aux_error *render(void *self, unsigned worker, struct aux_merge *events,
                                struct aux_text *text)
{
    struct script *script = self;
    if (!script->printers[worker])
        AUX_TRY_ALLOC(script->printers[worker] = aux_printer_create(&script->layout));
    for (struct aux_stretch stretch; aux_merge_next(events, &stretch);) {
        while (stretch.at < stretch.end) {
            const struct aux_event *first = stretch.at;
            if (stretch.end[-1].stint == first->stint)
                stretch.at = stretch.end;
            while (stretch.at < stretch.end && stretch.at->stint == first->stint)
                stretch.at++;
            aux_print_events(script->printers[worker], &stretch.stints[first->stint].context, first,
                             (size_t)(stretch.at - first), text);
        }
    }
    return NULL;
}

static struct aux_error *run_script(struct script *script, const struct aux_session *session,
                                    const struct aux_run_options *run,
                                    const struct aux_writer *writer)
{
    if (script->layout.fields & AUX_FIELD_EVENT)
        name_events(&script->layout, session, script->itrace);
    AUX_TRY_ALLOC(script->printers && !script->layout.branch_name.failed &&
                  !script->layout.sample_name.failed);
    AUX_TRY(aux_sampler_init(&script->sampler, script->itrace, &session->decoder->timebase,
                             session->queues.all.count));
    const struct aux_consumer consumer = {aux_itrace_needs(script->itrace), script, admit, render,
                                          *writer};
    return aux_session_run(session, &consumer, run);
}

struct aux_error *aux_script_write(const struct aux_session *session,
                                   const struct aux_selection *selection,
                                   const struct aux_script_options *options,
                                   const struct aux_run_options *run,
                                   const struct aux_writer *writer, struct aux_gap_log *gaps)
{
    struct script script = {
        .selection = selection,
        .itrace = &options->itrace,
        .gaps = gaps,
        .layout = {.fields = aux_fields_apply(options->fields, default_fields(session)),
                   .nanoseconds = options->nanoseconds},
        .printers = calloc(run->workers, sizeof(struct aux_printer *)),
    };
    struct aux_error *error = run_script(&script, session, run, writer);
    for (unsigned i = 0; script.printers && i < run->workers; i++)
        aux_printer_destroy(script.printers[i]);
    free(script.printers);
    aux_sampler_deinit(&script.sampler);
    aux_text_deinit(&script.layout.branch_name);
    aux_text_deinit(&script.layout.sample_name);
    return error;
}
