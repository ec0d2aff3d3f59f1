#include "export/dump.h"

#include "export/digits.h"
#include "export/words.h"
#include "session/formats.h"

#include <inttypes.h>

enum {
    FLUSH_SIZE = 64 << 10,
    SHOWN_BYTES = 16, /* Of each packet. */
};

struct dump {
    struct aux_session *session;
    const struct aux_selection *selection;
    const struct aux_writer *writer;
    struct aux_text text, packet;
    struct aux_scratch scratch;
};

static struct aux_error *flush_if_full(struct dump *dump)
{
    dump->text.failed |= dump->packet.failed;
    return dump->text.count >= FLUSH_SIZE || dump->text.failed
               ? aux_text_flush(&dump->text, dump->writer)
               : NULL;
}

/* In the columns of `perf script -D`. */
static struct aux_error *list_packets(struct dump *dump, const struct aux_decoder *decoder,
                                      struct aux_bytes trace, size_t offset)
{
    uint64_t state[AUX_LISTING_WORDS] = {0};
    for (size_t at = 0; trace.data && at < trace.size;) {
        dump->packet.count = 0;
        const struct aux_bytes rest = {trace.data + at, trace.size - at};
        const size_t size = decoder->format->list_packet(decoder, rest, state, &dump->packet);
        char hex[3 * SHOWN_BYTES + 1] = "";
        for (size_t i = 0; i < AUX_MIN(size, SHOWN_BYTES); i++)
            aux_put_byte(stpcpy(hex + 3 * i, " "), rest.data[i]);
        aux_text_printf(&dump->text, ".  %08zx: %-*s %s\n", offset + at, 3 * SHOWN_BYTES, hex,
                        aux_text_string(&dump->packet));
        AUX_TRY(flush_if_full(dump));
        at += size;
    }
    return NULL;
}

/* Where a buffer has several sources, their packets come after the records. */
static struct aux_error *dump_packets(struct dump *dump, struct aux_bytes trace)
{
    const struct aux_decoder *decoder = dump->session->decoder;
    return decoder && !decoder->format->demultiplex ? list_packets(dump, decoder, trace, 0) : NULL;
}

static struct aux_error *dump_stream(struct dump *dump, const struct aux_queue *queue,
                                     const struct aux_stream *stream)
{
    aux_text_add(&dump->text, "source ");
    aux_queue_name(queue, &dump->text);
    aux_text_printf(&dump->text, ": %#" PRIx64 " bytes of ", stream->size);
    stream->decoder->format->describe(stream->decoder, &dump->text);
    aux_text_add(&dump->text, stream->ends_in_loss ? ", and then a loss\n" : "\n");
    struct aux_bytes excerpt;
    for (uint64_t at = 0; at < stream->size; at += excerpt.size) {
        AUX_TRY_ALLOC(aux_stream_excerpt(stream, at, &dump->scratch, &excerpt));
        AUX_TRY(list_packets(dump, stream->decoder, excerpt, stream->position + at));
    }
    return NULL;
}

/* A packet may lie across two ranges, so several are joined first. */
static struct aux_error *dump_raw(struct dump *dump, const struct aux_ranges *ranges)
{
    if (ranges->count == 1)
        return dump_packets(dump, ranges->items[0]);
    struct aux_text joined = {0};
    AUX_EACH (range, ranges)
        aux_text_append(&joined, (const char *)range->data, range->size);
    const struct aux_bytes trace = {(const uint8_t *)joined.items, joined.count};
    struct aux_error *error = joined.failed ? aux_error_memory() : dump_packets(dump, trace);
    aux_text_deinit(&joined);
    return error;
}

static void add_mmap(const struct aux_mmap_record *mmap, struct aux_text *text)
{
    aux_text_printf(text, " %d/%d %#" PRIx64 "+%#" PRIx64 " at offset %#" PRIx64 " of ", mmap->pid,
                    mmap->tid, mmap->start, mmap->size, mmap->file_offset);
    aux_text_escape(text, mmap->path);
    char id[AUX_BUILD_ID_TEXT];
    if (mmap->build_id.size)
        aux_text_printf(text, " build id %s", aux_build_id_format(&mmap->build_id, id));
    if (!mmap->executable)
        aux_text_add(text, " (data)");
}

static void add_switch(const struct aux_switch_record *change, struct aux_text *text)
{
    aux_text_add(text, change->out ? " out" : " in");
    if (change->other_tid != -1)
        aux_text_printf(text, " %s %d/%d", change->out ? "to" : "from", change->other_pid,
                        change->other_tid);
}

static void add_details(const struct aux_record *record, struct aux_text *text)
{
    switch (record->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        add_mmap(&record->mmap, text);
        break;
    case PERF_RECORD_COMM:
        aux_text_printf(text, " %d/%d %s", record->comm.pid, record->comm.tid,
                        record->comm.exec ? "exec " : "");
        aux_text_escape(text, record->comm.name);
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        aux_text_printf(text, " %d/%d parent %d/%d", record->task.pid, record->task.tid,
                        record->task.parent_pid, record->task.parent_tid);
        break;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        add_switch(&record->context_switch, text);
        break;
    case PERF_RECORD_SAMPLE:
        if (record->aux.size)
            aux_text_printf(text, " with trace of size %#zx", record->aux.size);
        break;
    case PERF_RECORD_AUX_OUTPUT_HW_ID:
        aux_text_printf(text, " %#" PRIx64, record->hardware_id);
        break;
    case PERF_RECORD_LOST:
        aux_text_printf(text, " %" PRIu64 " records", record->lost);
        break;
    case PERF_RECORD_AUX:
        aux_text_printf(text, " offset %#" PRIx64 " size %#" PRIx64 " flags %#" PRIx64 "%s",
                        record->span.offset, record->span.size, record->span.flags,
                        record->span.flags & PERF_AUX_FLAG_TRUNCATED ? " (truncated)" : "");
        break;
    case AUX_RECORD_AUXTRACE_INFO:
        aux_text_printf(text, " type %u (%s)", record->info.type,
                        aux_format_title(record->info.type));
        break;
    case AUX_RECORD_AUXTRACE:
        aux_text_printf(text, " offset %#" PRIx64 " size %#zx reference %#" PRIx64 " queue %u",
                        record->buffer.offset, record->buffer.trace.size, record->buffer.reference,
                        record->buffer.queue);
        break;
    default:
        break;
    }
}

static void add_record(const struct aux_record *record, const struct aux_origin *origin,
                       struct aux_text *text)
{
    aux_text_printf(text, "%#" PRIx64 " [%#zx]", record->file_offset, record->bytes.size);
    if (origin->time) {
        aux_text_add(text, " time ");
        aux_text_time(text, origin->time);
    }
    if (origin->cpu != -1)
        aux_text_printf(text, " cpu %d", origin->cpu);
    if (origin->tid != -1)
        aux_text_printf(text, " tid %d", origin->tid);
    const char *name = aux_record_name(record->type);
    if (name)
        aux_text_printf(text, ": PERF_RECORD_%s", name);
    else
        aux_text_printf(text, ": unknown record of type %u", record->type);
    add_details(record, text);
    aux_text_add(text, "\n");
}

/* A filter leaves out a record only if the record says that it is of something else. */
static bool is_selected(const struct dump *dump, const struct aux_origin *origin)
{
    const struct aux_selection *selection = dump->selection;
    if (!aux_selects_time(selection, origin->time) ||
        (origin->cpu != -1 && !aux_intervals_hold(&selection->cpus, (uint64_t)origin->cpu)))
        return false;
    if (origin->tid == -1)
        return true;
    const struct aux_context context =
        aux_machine_context(&dump->session->machine, -1, origin->tid, AUX_ANY_TIME);
    return aux_selects_thread(selection, context.thread ? context.thread->pid : origin->pid,
                              origin->tid, context.comm);
}

static struct aux_error *dump_record(void *self, const struct aux_record *record)
{
    struct dump *dump = self;
    AUX_TRY(aux_session_apply(dump->session, record));
    struct aux_origin origin = record->origin;
    if (record->type == AUX_RECORD_AUXTRACE) {
        origin.cpu = record->buffer.cpu;
        origin.tid = origin.cpu == -1 ? record->buffer.tid : -1;
    }
    if (!is_selected(dump, &origin))
        return NULL;
    add_record(record, &origin, &dump->text);
    if (record->type == AUX_RECORD_AUXTRACE)
        AUX_TRY(dump_packets(dump, record->buffer.trace));
    else if (record->type == PERF_RECORD_SAMPLE)
        AUX_TRY(dump_packets(dump, record->aux));
    return flush_if_full(dump);
}

static struct aux_error *dump_sources(struct dump *dump)
{
    AUX_TRY(aux_session_finish(dump->session));
    AUX_EACH (each, &dump->session->queues.all) {
        const struct aux_queue *queue = *each;
        const struct aux_origin origin = {
            .pid = -1, .tid = queue->cpu == -1 ? queue->tid : -1, .cpu = queue->cpu};
        AUX_EACH (stream, &queue->streams)
            if ((*stream)->size && is_selected(dump, &origin))
                AUX_TRY(dump_stream(dump, queue, *stream));
    }
    return NULL;
}

static struct aux_error *dump_input(struct dump *dump)
{
    struct aux_session *session = dump->session;
    if (session->recording)
        AUX_TRY(aux_recording_read(session->recording, dump_record, dump));
    if (session->decoder && session->decoder->format->demultiplex)
        return dump_sources(dump);
    return session->recording ? NULL : dump_raw(dump, &session->raw_trace);
}

struct aux_error *aux_dump_write(struct aux_session *session, const struct aux_selection *selection,
                                 const struct aux_writer *writer)
{
    struct dump dump = {.session = session, .selection = selection, .writer = writer};
    struct aux_error *error = dump_input(&dump);
    /* What came before an error is still worth having. */
    struct aux_error *flush_error = aux_text_flush(&dump.text, writer);
    if (error)
        aux_error_destroy(flush_error);
    aux_text_deinit(&dump.text);
    aux_text_deinit(&dump.packet);
    free(dump.scratch.items);
    return error ? error : flush_error;
}
