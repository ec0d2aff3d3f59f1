#include "export/info.h"

#include "export/words.h"
#include "session/formats.h"

static void add_label(struct aux_text *text, const char *label)
{
    aux_text_printf(text, "%-10s", label);
}

/* Leaves out a value that is not known. */
static void add_fact(struct aux_text *text, const char *label, const char *value)
{
    if (!value || !*value)
        return;
    add_label(text, label);
    aux_text_escape(text, value);
    aux_text_add(text, "\n");
}

static void add_bytes(struct aux_text *text, uint64_t size, int width)
{
    aux_text_count(text, size, width);
    aux_text_add(text, " bytes");
}

static void add_marks(const struct aux_session *session, struct aux_text *text)
{
    AUX_EACH (mark, &session->recording->features.marks) {
        /* Only a snapshot has a time, and so only one with no clock needs the decoder's word. */
        const bool is_snapshot = mark->time || !session->decoder || session->decoder->snapshots;
        add_label(text, is_snapshot ? "snapshot" : "end");
        aux_text_add(text, aux_mark_cause_name(mark->cause));
        if (mark->tid > 0)
            aux_text_printf(text, " in thread %d", mark->tid);
        if (mark->time) {
            aux_text_add(text, " at ");
            aux_text_time(text, mark->time);
        }
        aux_text_add(text, "\n");
    }
}

static void add_header(const struct aux_session *session, struct aux_text *text)
{
    const struct aux_features *features = &session->recording->features;
    add_fact(text, "host", features->hostname);
    add_fact(text, "kernel", features->os_release);
    add_fact(text, "arch", features->arch);
    add_fact(text, "cpu", features->cpu_description);
    add_fact(text, "cpuid", features->cpuid);
    if (features->cpu_count)
        aux_text_printf(text, "%-10s%u\n", "cpus", features->cpu_count);
    add_fact(text, "perf", features->perf_version);
    add_fact(text, "command", features->command);
    AUX_EACH (event, &session->recording->attrs) {
        add_label(text, "event");
        aux_text_escape(text, (*event)->name);
        aux_text_printf(text, " (type %u, config %#llx)\n", (*event)->attr.type,
                        (*event)->attr.config);
    }
    if (features->virtual_clock)
        add_fact(text, "clock", "virtual: a fixed cost for each instruction, plus time blocked");
    add_marks(session, text);
    add_label(text, "records");
    aux_text_count(text, session->record_count, 0);
    if (session->first_time) {
        aux_text_add(text, ", from ");
        aux_text_time(text, session->first_time);
        aux_text_add(text, " to ");
        aux_text_time(text, session->last_time);
    }
    aux_text_add(text, "\n");
}

static void add_trace(const struct aux_session *session, struct aux_text *text)
{
    add_label(text, "trace");
    if (!session->has_trace_type) {
        aux_text_add(text, "none: the file has no AUX data\n");
        return;
    }
    aux_text_add(text, aux_format_title(session->trace_type));
    const struct aux_decoder *decoder = session->decoder;
    if (!decoder) {
        aux_text_add(text, ", which we cannot decode");
    } else if (session->recording) {
        aux_text_add(text, decoder->snapshots ? " snapshots: " : ": ");
        decoder->format->describe(decoder, text);
    }
    aux_text_add(text, "\n");
}

static void add_queues(const struct aux_session *session, const struct aux_selection *selection,
                       struct aux_text *text)
{
    if (session->queues.size)
        aux_text_add(text, "\nqueues\n");
    AUX_EACH (each, &session->queues.all) {
        const struct aux_queue *queue = *each;
        if (!queue->buffers.count || !aux_intervals_hold(&selection->cpus, (uint64_t)queue->cpu))
            continue;
        uint64_t size = 0;
        AUX_EACH (buffer, &queue->buffers)
            size += buffer->trace.size;
        add_bytes(text, size, 16);
        aux_text_printf(text, " in %zu %s%s of ", queue->buffers.count,
                        queue->samples.count == queue->buffers.count ? "AUX sample" : "buffer",
                        aux_plural(queue->buffers.count));
        aux_queue_name(queue, text);
        aux_text_add(text, "\n");
    }
}

static void add_sources(const struct aux_queues *queues, const struct aux_selection *selection,
                        struct aux_text *text)
{
    if (queues->sources.count)
        aux_text_add(text, "\nsources\n");
    AUX_EACH (source, &queues->sources) {
        if (source->cpu >= 0 && !aux_intervals_hold(&selection->cpus, (uint64_t)source->cpu))
            continue;
        add_bytes(text, source->size, 16);
        if (source->id)
            aux_text_printf(text, " with id 0x%02x", source->id);
        aux_text_add(text, " from ");
        aux_text_escape(text, source->name);
        aux_text_add(text, ": ");
        aux_text_escape(text, source->settings);
        aux_text_add(text, "\n");
    }
}

static void add_threads(const struct aux_machine *machine, const struct aux_selection *selection,
                        struct aux_text *text)
{
    if (machine->threads.count)
        aux_text_printf(text, "\nthreads\n%10s%8s  comm\n", "pid", "tid");
    AUX_EACH (each, &machine->threads) {
        const struct aux_thread *thread = *each;
        const char *name = AUX_LAST(&thread->names).name;
        if (!aux_selects_thread(selection, thread->pid, thread->tid, name))
            continue;
        aux_text_printf(text, "%10d%8d  ", thread->pid, thread->tid);
        aux_text_escape(text, name);
        aux_text_add(text, "\n");
    }
}

static void add_binaries(const struct aux_catalog *catalog, struct aux_text *text)
{
    static const char *const statuses[] = {
        [AUX_BINARY_FOUND] = "found",           [AUX_BINARY_MISSING] = "missing",
        [AUX_BINARY_MISMATCHED] = "mismatched", [AUX_BINARY_ANONYMOUS] = "no file",
        [AUX_BINARY_KERNEL] = "kernel",
    };
    if (catalog->binaries.count)
        aux_text_add(text, "\nbinaries\n");
    bool lacking = false;
    AUX_EACH (binary, &catalog->binaries) {
        const struct aux_binary_file *file = aux_binary_file(*binary);
        if (!file) {
            text->failed = true;
            return;
        }
        lacking |= aux_binary_wanted(*binary)->kind != AUX_KIND_DUMP &&
                   (file->status == AUX_BINARY_MISSING || file->status == AUX_BINARY_MISMATCHED);
        char id[AUX_BUILD_ID_TEXT];
        aux_build_id_format(aux_binary_build_id(*binary), id);
        aux_text_printf(text, "  %-10s  %-*s", statuses[file->status], AUX_BUILD_ID_TEXT + 1,
                        *id ? id : "-");
        aux_text_escape(text, aux_binary_path(*binary));
        aux_text_add(text, "\n");
    }
    if (lacking)
        aux_text_add(text,
                     "To supply a binary, copy it to its path under DIR and pass --symfs DIR.\n");
}

void aux_info_text(const struct aux_session *session, const struct aux_selection *selection,
                   struct aux_text *text)
{
    add_label(text, "input");
    aux_text_escape(text, session->name);
    aux_text_add(text, ", ");
    add_bytes(text,
              session->recording ? session->recording->size
              : session->folder  ? aux_folder_size(session->folder)
                                 : session->raw.size,
              0);
    aux_text_add(text, "\n");
    if (session->recording)
        add_header(session, text);
    add_trace(session, text);
    add_queues(session, selection, text);
    add_sources(&session->queues, selection, text);
    add_threads(&session->machine, selection, text);
    add_binaries(&session->machine.catalog, text);
}
