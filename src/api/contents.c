/* What a session holds. */
#include "api/sized.h"
#include "api/trace.h"
#include "session/formats.h"

#include <stdio.h>

bool aux_trace_machine(const struct aux_trace *trace, size_t index,
                       struct aux_machine_info *machine)
{
    const struct aux_machine *model = &trace->session->machine;
    if (index > model->guests.count)
        return false;
    const struct aux_machine_info info = {.pid = index ? model->guests.items[index - 1]->owner : 0,
                                          .is_guest = index > 0};
    return aux_sized_write(machine, &info, sizeof info);
}

bool aux_trace_thread(const struct aux_trace *trace, size_t index, struct aux_thread_info *thread)
{
    const struct aux_machine *model = &trace->session->machine;
    if (index >= model->threads.count)
        return false;
    const struct aux_thread *ours = model->threads.items[index];
    const struct aux_counts counts =
        index < trace->counts.count ? trace->counts.items[index] : (struct aux_counts){0};
    const struct aux_thread_info info = {.comm = AUX_LAST(&ours->names).name,
                                         .pid = ours->pid,
                                         .tid = ours->tid,
                                         .machine_pid = ours->machine_pid,
                                         .exited = ours->exited,
                                         .instructions = counts.instructions,
                                         .taken_branches = counts.taken_branches,
                                         .calls = counts.calls};
    return aux_sized_write(thread, &info, sizeof info);
}

struct aux_event_info aux_export_event(const struct aux_attr *attr)
{
    return (struct aux_event_info){sizeof(struct aux_event_info), attr->name, &attr->attr,
                                   sizeof attr->attr};
}

bool aux_trace_event(const struct aux_trace *trace, size_t index, struct aux_event_info *event)
{
    const struct aux_recording *recording = trace->session->recording;
    if (!recording || index >= recording->attrs.count)
        return false;
    const struct aux_event_info info = aux_export_event(recording->attrs.items[index]);
    return aux_sized_write(event, &info, sizeof info);
}

const char *aux_trace_warning(const struct aux_trace *trace, size_t index)
{
    const struct aux_recording *recording = trace->session->recording;
    const struct aux_queues *queues = &trace->session->queues;
    const size_t count = recording ? recording->warnings.count : 0;
    if (index < count)
        return recording->warnings.items[index];
    return index - count < queues->notes.count ? queues->notes.items[index - count] : NULL;
}

size_t aux_trace_describe(const struct aux_trace *trace, char *text, size_t capacity)
{
    const struct aux_session *session = trace->session;
    const struct aux_decoder *decoder = session->decoder;
    const char *title = decoder                   ? decoder->format->title
                        : session->has_trace_type ? aux_format_title(session->trace_type)
                                                  : "";
    struct aux_text settings = {0};
    if (decoder)
        decoder->format->describe(decoder, &settings);
    const char *words = aux_text_string(&settings);
    const int length = snprintf(text, capacity, "%s%s%s", title, *words ? ": " : "", words);
    aux_text_deinit(&settings);
    return (size_t)AUX_MAX(length, 0);
}

unsigned aux_trace_workers(const struct aux_trace *trace)
{
    return trace->run.workers;
}
