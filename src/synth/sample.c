/* From events to samples. */
#include "data/attr.h"
#include "synth/operation.h"
#include "synth/stream.h"

bool aux_synth_record(const struct aux_synth *synth, const struct aux_batch *batch,
                      const struct aux_event *event, struct aux_record *record)
{
    return aux_event_record(synth->session->recording, batch, event, record);
}

static bool parse_sample(const struct aux_synth *synth, const struct aux_batch *batch,
                         const struct aux_event *event, struct aux_sample *sample)
{
    struct aux_record record;
    if (!aux_synth_record(synth, batch, event, &record) || record.type != PERF_RECORD_SAMPLE ||
        !record.origin.attr || !aux_sample_parse(record.origin.attr, record.bytes, sample))
        return false;
    sample->origin = record.origin;
    /* The event stands for one of the counters that the sample reads. */
    const struct aux_attr *counter =
        event->target ? aux_attr_find(synth->session->recording, event->target) : NULL;
    if (counter) {
        sample->origin.attr = counter;
        sample->origin.id = event->target;
        sample->period = event->period;
    }
    return true;
}

static uint16_t cpumode_of(const struct aux_context *context, const struct aux_event *event)
{
    const bool kernel = aux_is_kernel_address(event->ip ? event->ip : event->target);
    if (context->guest)
        return kernel ? PERF_RECORD_MISC_GUEST_KERNEL : PERF_RECORD_MISC_GUEST_USER;
    return kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
}

static unsigned kind_of(const struct aux_event *event)
{
    if (aux_is_operation(event))
        return (unsigned)event->target;
    return event->type == AUX_EVENT_NOTE     ? event->note
           : event->type == AUX_EVENT_BRANCH ? AUX_KIND_BRANCH
                                             : AUX_KIND_INSTRUCTION;
}

static void make_sample(const struct aux_synth *synth, const struct aux_batch *batch,
                        const struct aux_event *event, struct aux_sample *sample)
{
    const struct aux_context *context = aux_context_of(batch, event);
    const unsigned kind = kind_of(event);
    const bool periodic = kind == AUX_KIND_INSTRUCTION || kind == AUX_NOTE_CYCLES_SAMPLE;
    *sample = (struct aux_sample){
        .origin = {.attr = &synth->attrs.by_kind[kind],
                   .id = synth->attrs.ids[kind],
                   .time = event->time,
                   .pid = context->thread ? context->thread->pid : -1,
                   .tid = context->thread ? context->thread->tid : -1,
                   .cpu = context->cpu,
                   .machine_pid = context->machine_pid,
                   .vcpu = context->vcpu},
        .misc = cpumode_of(context, event),
        .ip = event->ip,
        .addr = event->target,
        .stream_id = synth->attrs.ids[kind],
        .period = periodic ? event->period : 1,
    };
    if (aux_is_operation(event))
        aux_operation_sample(batch, event, sample);
    if (kind <= AUX_NOTE_INTERRUPT_FLAG) {
        const struct aux_bytes payload = aux_bytes_of(batch, aux_annex_of(batch, event)->payload);
        sample->raw = (struct aux_bytes){payload.data + 4, payload.size - 4};
    }
}

bool aux_synth_sample(const struct aux_synth *synth, const struct aux_batch *batch,
                      const struct aux_event *event, struct aux_sample *sample,
                      struct aux_pebs_storage *storage)
{
    if (event->type == AUX_EVENT_GAP ||
        (event->type == AUX_EVENT_RECORD && !parse_sample(synth, batch, event, sample)))
        return false;
    if (event->type != AUX_EVENT_RECORD)
        make_sample(synth, batch, event, sample);

    const struct aux_annex *annex = aux_annex_of(batch, event);
    if (annex->chain.count)
        sample->call_chain = aux_bytes_of(batch, annex->chain);
    if (annex->branches.count)
        sample->branches = aux_bytes_of(batch, annex->branches);
    if (event->type != AUX_EVENT_NOTE || event->note != AUX_NOTE_PEBS)
        return true;
    const struct aux_session *session = synth->session;
    return aux_pebs_sample(&synth->pebs, session->recording, &session->decoder->timebase,
                           aux_bytes_of(batch, annex->payload), (unsigned)event->target, sample,
                           storage);
}
