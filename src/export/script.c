#include "export/script.h"

#include "export/line.h"
#include "export/record_line.h"

struct script {
    const struct aux_selection *selection;
    unsigned shown_records;
    bool follows_calls;
    struct aux_script_outcome *outcome;
    const struct aux_synth *synth;
    struct aux_layout layout;
    struct aux_printer **printers; /* One for each worker, made when it is needed. */
};

static struct aux_error *sift(void *self, const struct aux_record *record, bool *keep)
{
    const struct script *script = self;
    *keep = record->type == PERF_RECORD_SAMPLE ||
            aux_record_shown_by(record->type) & script->shown_records;
    script->outcome->records += *keep;
    return NULL;
}

static void widen_for(struct aux_layout *layout, const struct aux_attr *event)
{
    layout->name_width = AUX_MAX(layout->name_width, (int)strnlen(event->name, UINT8_MAX));
}

static struct aux_error *begin(void *self, const struct aux_synth *synth)
{
    struct script *script = self;
    script->synth = synth;
    const struct aux_decoder *decoder = synth->session->decoder;
    if (script->follows_calls && decoder && decoder->statistical)
        return aux_session_check_flow(synth->session);
    if (synth->session->recording)
        AUX_EACH (event, &synth->session->recording->attrs)
            widen_for(&script->layout, *event);
    for (size_t i = 0; i < synth->attrs.count; i++)
        widen_for(&script->layout, synth->attrs.list[i]);
    return aux_session_check_selection(synth->session, script->selection);
}

static struct aux_error *admit(void *self, const struct aux_batch *batch)
{
    const struct script *script = self;
    return aux_gap_log_add(&script->outcome->gaps, batch, script->synth->session,
                           script->selection);
}

static struct aux_error *render(void *self, unsigned worker, struct aux_merge *events,
                                struct aux_text *text)
{
    const struct script *script = self;
    if (!script->printers[worker])
        AUX_TRY_ALLOC(script->printers[worker] =
                          aux_printer_create(&script->layout, script->synth));
    aux_print_events(script->printers[worker], events, text);
    return NULL;
}

struct aux_error *
aux_script_write(struct aux_session *session, const struct aux_selection *selection,
                 const struct aux_script_options *options, const struct aux_run_options *run,
                 const struct aux_writer *writer, struct aux_script_outcome *outcome)
{
    struct script script = {
        .selection = selection,
        .shown_records = options->shown_records,
        .follows_calls = options->follows_calls,
        .outcome = outcome,
        .layout = options->layout,
        .printers = calloc(run->workers, sizeof(struct aux_printer *)),
    };
    AUX_TRY_ALLOC(script.printers);
    if (options->itrace.chains && options->itrace.instructions)
        aux_fields_show_chains(&script.layout.fields);
    const struct aux_synth_options synth = {
        .itrace = options->itrace,
        .selection = selection,
        .depths = aux_fields_have(&options->layout.fields, AUX_FIELD_CALLINDENT),
        .ipc = aux_fields_have(&options->layout.fields, AUX_FIELD_IPC),
    };
    const struct aux_sample_sink sink = {.self = &script,
                                         .sift = sift,
                                         .begin = begin,
                                         .admit = admit,
                                         .render = render,
                                         .writer = *writer};
    struct aux_error *error = aux_synth_run(session, &synth, &sink, run);
    for (unsigned i = 0; i < run->workers; i++)
        aux_printer_destroy(script.printers[i]);
    free(script.printers);
    return error;
}
