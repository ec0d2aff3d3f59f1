#include "export/inject.h"

#include "export/gap_error.h"
#include "export/layout.h"
#include "export/repipe.h"
#include "session/gap_selection.h"

enum {
    /* perf holds two rounds in memory. All that we write is in order, so any place will do. */
    ROUND_SIZE = 1 << 20,
    ERROR_TYPE_ITRACE = 1,
    ERROR_MESSAGE_SIZE = 64,
};

struct injector {
    const struct aux_inject_options *options;
    const struct aux_selection *selection;
    struct aux_gap_log *gaps;
    const struct aux_synth *synth;
    struct aux_repipe repipe;
    size_t round_size; /* Written since our last FINISHED_ROUND. */
};

static bool is_left_out(uint32_t type, bool strip)
{
    switch (type) {
    case AUX_RECORD_AUXTRACE_INFO:
    case AUX_RECORD_AUXTRACE:
    case PERF_RECORD_AUX:
    case PERF_RECORD_ITRACE_START:
    case PERF_RECORD_AUX_OUTPUT_HW_ID:
        return true;
    case PERF_RECORD_SAMPLE:
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        return strip;
    default:
        return false;
    }
}

static struct aux_error *sift(void *self, const struct aux_record *record, bool *keep)
{
    struct injector *injector = self;
    bool taken;
    AUX_TRY(aux_repipe_take(&injector->repipe, record, &taken));
    *keep = !taken && !is_left_out(record->type, injector->options->strip);
    return NULL;
}

static struct aux_error *begin(void *self, const struct aux_synth *synth)
{
    struct injector *injector = self;
    const struct aux_session *session = synth->session;
    const struct aux_itrace *itrace = &injector->options->itrace;
    struct aux_repipe *repipe = &injector->repipe;
    injector->synth = synth;
    /* The trace is left out, so one that we cannot decode would be lost. */
    if ((!session->decoder && session->has_trace_type) || aux_session_is_unreadable(session))
        AUX_TRY(aux_session_check_flow(session));
    AUX_TRY(aux_session_check_selection(session, injector->selection));
    if (session->decoder) {
        repipe->adds_samples = true;
        repipe->added_fields = (itrace->record_chains ? PERF_SAMPLE_CALLCHAIN : 0) |
                               (itrace->record_histories ? PERF_SAMPLE_BRANCH_STACK : 0);
    }
    AUX_TRY(aux_repipe_describe(repipe));
    for (size_t i = 0; i < synth->attrs.count; i++)
        AUX_TRY(aux_write_event(repipe->writer, synth->attrs.list[i]));
    if (session->decoder && (itrace->histories || itrace->record_histories))
        return aux_data_set_feature(repipe->writer, AUX_FEATURE_BRANCH_STACK,
                                    (struct aux_bytes){0});
    return NULL;
}

static struct aux_error *admit(void *self, const struct aux_batch *batch)
{
    const struct injector *injector = self;
    return aux_gap_log_add(injector->gaps, batch, injector->synth->session, injector->selection);
}

/* An AUXTRACE_ERROR. Its format 1 has a time, and format 2 names a guest too. */
static void put_gap(const struct aux_context *context, const struct aux_event *gap,
                    struct aux_text *out)
{
    const struct aux_gap_error error = aux_gap_error(gap->cause);
    const struct aux_runner runner = aux_runner_of(context);
    const size_t start = aux_put_record_start(out, AUX_RECORD_AUXTRACE_ERROR, 0);
    aux_put_u32(out, ERROR_TYPE_ITRACE);
    aux_put_u32(out, error.code);
    aux_put_u32(out, (uint32_t)runner.cpu);
    aux_put_u32(out, (uint32_t)runner.pid);
    aux_put_u32(out, (uint32_t)runner.tid);
    aux_put_u32(out, context->machine_pid ? 2 : 1);
    aux_put_u64(out, gap->ip);
    aux_put_u64(out, gap->time);
    aux_text_add(out, error.message);
    aux_put_zeros(out, ERROR_MESSAGE_SIZE - strlen(error.message));
    if (context->machine_pid) {
        aux_put_u32(out, (uint32_t)context->machine_pid);
        aux_put_u32(out, (uint32_t)context->vcpu);
    }
    aux_put_record_end(out, start);
}

static struct aux_error *put_sample(const struct injector *injector, struct aux_sample sample,
                                    struct aux_text *out)
{
    struct aux_attr widened;
    /* Only the file's own events have `bytes`. */
    if (injector->repipe.added_fields && sample.origin.attr->bytes.size) {
        widened = aux_repipe_event(&injector->repipe, sample.origin.attr);
        sample.origin.attr = &widened;
    }
    sample.aux = (struct aux_bytes){0};
    if (aux_sample_append(&sample, out))
        return NULL;
    return aux_error_create(AUX_ERROR_UNSUPPORTED,
                            "a sample of %s would not fit in a record: give --itrace a smaller "
                            "size of call chain or branch stack",
                            sample.origin.attr->name);
}

static struct aux_error *put_event(const struct injector *injector, const struct aux_batch *batch,
                                   const struct aux_event *event, struct aux_text *out)
{
    const struct aux_context *context = aux_context_of(batch, event);
    struct aux_record record;
    const bool own =
        event->type == AUX_EVENT_RECORD && aux_synth_record(injector->synth, batch, event, &record);
    const bool sideband = own && record.type != PERF_RECORD_SAMPLE;
    if (event->type == AUX_EVENT_GAP) {
        if (aux_selects_gap(injector->selection, injector->synth->session, context, event))
            put_gap(context, event, out);
        return NULL;
    }
    if (!sideband && !(aux_selects_time(injector->selection, event->time) &&
                       aux_selects_context(injector->selection, context)))
        return NULL;
    if (sideband || (own && !record.aux.size && !injector->repipe.added_fields)) {
        aux_put_bytes(out, record.bytes);
        return NULL;
    }
    struct aux_sample sample;
    struct aux_pebs_storage storage;
    return aux_synth_sample(injector->synth, batch, event, &sample, &storage)
               ? put_sample(injector, sample, out)
               : NULL;
}

static struct aux_error *render(void *self, unsigned worker, struct aux_merge *events,
                                struct aux_text *text)
{
    (void)worker;
    for (struct aux_stretch stretch; aux_merge_next(events, &stretch);)
        for (const struct aux_event *event = stretch.at; event < stretch.end; event++)
            AUX_TRY(put_event(self, stretch.batch, event, text));
    return NULL;
}

/* Takes whole records. Rounds end by the count of bytes, so they do not depend on the slices. */
static struct aux_error *write_records(void *self, const char *data, size_t size)
{
    struct injector *injector = self;
    struct aux_data_writer *writer = injector->repipe.writer;
    AUX_TRY(aux_repipe_describe(&injector->repipe));
    for (struct aux_bytes rest = {(const uint8_t *)data, size}; rest.size;) {
        size_t taken = 0;
        while (taken < rest.size && injector->round_size + taken < ROUND_SIZE)
            taken += aux_load_le(rest.data + taken + offsetof(struct perf_event_header, size), 2);
        AUX_TRY(aux_data_write_record(writer, (struct aux_bytes){rest.data, taken}));
        rest = (struct aux_bytes){rest.data + taken, rest.size - taken};
        injector->round_size += taken;
        if (injector->round_size >= ROUND_SIZE) {
            AUX_TRY(aux_data_write(writer, AUX_RECORD_FINISHED_ROUND, 0, (struct aux_bytes){0}));
            injector->round_size = 0;
        }
    }
    return injector->repipe.pipe_form ? aux_data_flush(writer) : NULL;
}

static struct aux_error *finish(struct aux_repipe *repipe, struct aux_error *error)
{
    if (!error)
        error = aux_repipe_describe(repipe);
    if (!error)
        error = aux_data_finish(repipe->writer);
    aux_data_writer_destroy(repipe->writer);
    aux_repipe_deinit(repipe);
    return error;
}

struct aux_error *aux_inject_write(struct aux_session *session,
                                   const struct aux_selection *selection,
                                   const struct aux_inject_options *options,
                                   const struct aux_run_options *run,
                                   const struct aux_data_output *output, struct aux_gap_log *gaps)
{
    struct injector injector = {
        .options = options,
        .selection = selection,
        .gaps = gaps,
        .repipe = {.recording = session->recording, .pipe_form = output->pipe_form},
    };
    AUX_TRY(aux_data_writer_create(output, &injector.repipe.writer));
    /* The stream would filter the sideband too, which the selected samples need. */
    const struct aux_selection everything = {0};
    const struct aux_synth_options synth = {
        .itrace = options->itrace, .selection = &everything, .whole_samples = true};
    const struct aux_sample_sink sink = {
        .self = &injector,
        .sift = sift,
        .begin = begin,
        .admit = admit,
        .render = render,
        .writer = {write_records, &injector},
    };
    return finish(&injector.repipe, aux_synth_run(session, &synth, &sink, run));
}

struct copier {
    struct aux_recording *recording;
    struct aux_repipe repipe;
};

static struct aux_error *copy_record(void *self, const struct aux_record *record)
{
    struct copier *copier = self;
    struct aux_data_writer *writer = copier->repipe.writer;
    bool taken;
    AUX_TRY(aux_repipe_take(&copier->repipe, record, &taken));
    if (taken)
        return NULL;
    AUX_TRY(aux_repipe_describe(&copier->repipe));
    if (record->type == AUX_RECORD_AUXTRACE) {
        AUX_TRY(aux_data_write_buffer(writer, &record->buffer, (struct aux_bytes){0}));
        aux_recording_release(copier->recording, record->buffer.trace);
    } else {
        AUX_TRY(aux_data_write_record(writer, record->bytes));
    }
    return aux_recording_ready(copier->recording) ? NULL : aux_data_flush(writer);
}

struct aux_error *aux_inject_copy(struct aux_recording *recording,
                                  const struct aux_data_output *output)
{
    struct copier copier = {recording, {.recording = recording, .pipe_form = output->pipe_form}};
    AUX_TRY(aux_data_writer_create(output, &copier.repipe.writer));
    return finish(&copier.repipe, aux_recording_read(recording, copy_record, &copier));
}
