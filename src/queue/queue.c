#include "queue/queue.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    MAX_QUEUES = 1 << 15 /* Ordering their events looks at each of them for every batch. */
};

void aux_queue_drop_streams(struct aux_queue *queue)
{
    AUX_EACH (stream, &queue->streams) {
        free((*stream)->pieces.items);
        free(*stream);
    }
    queue->streams.count = 0;
}

static void destroy_queue(struct aux_queue *queue)
{
    aux_queue_drop_streams(queue);
    free(queue->streams.items);
    free(queue->spans.items);
    free(queue->buffers.items);
    free(queue->samples.items);
    free(queue->losses.items);
    free(queue->sightings.items);
    free(queue);
}

void aux_queues_deinit(struct aux_queues *queues)
{
    AUX_EACH (queue, &queues->all)
        destroy_queue(*queue);
    free(queues->all.items);
    AUX_EACH (store, &queues->stores)
        aux_store_deinit(*store);
    free(queues->stores.items);
    free(queues->sources.items);
    free(queues->notes.items);
    aux_table_deinit(&queues->by_owner);
    aux_arena_deinit(&queues->copies);
}

struct owner {
    int32_t cpu, tid;
};

static uint64_t key_of(struct owner owner)
{
    return owner.cpu >= 0 ? (uint32_t)owner.cpu : UINT64_C(1) << 32 | (uint32_t)owner.tid;
}

struct aux_queue *aux_queues_add(struct aux_queues *queues, int32_t cpu, const char *name)
{
    struct aux_queue *queue = calloc(1, sizeof *queue);
    if (!queue || !AUX_PUSH(&queues->all, queue)) {
        free(queue);
        return NULL;
    }
    queue->cpu = AUX_MAX(cpu, -1);
    queue->tid = -1;
    queue->index = queues->all.count - 1;
    queue->name = name ? aux_arena_strdup(&queues->copies, name) : NULL;
    return queue->name || !name ? queue : NULL;
}

static struct aux_queue *queue_of(struct aux_queues *queues, struct owner owner)
{
    struct aux_queue *queue = aux_table_get(&queues->by_owner, key_of(owner));
    if (queue)
        return queue;
    queue = aux_queues_add(queues, owner.cpu, NULL);
    if (queue)
        queue->tid = owner.tid;
    return queue && aux_table_put(&queues->by_owner, key_of(owner), queue) ? queue : NULL;
}

struct aux_queue *aux_queues_of_cpu(struct aux_queues *queues, int32_t cpu)
{
    return queue_of(queues, (struct owner){cpu, -1});
}

bool aux_queues_add_bare(struct aux_queues *queues, struct aux_queue *queue, struct aux_bytes trace,
                         uint64_t file_offset)
{
    struct aux_buffer_record buffer = {
        .trace = trace, .file_offset = file_offset, .tid = -1, .cpu = -1};
    if (queue->buffers.count)
        buffer.offset = AUX_LAST(&queue->buffers).offset + AUX_LAST(&queue->buffers).trace.size;
    queues->size += trace.size;
    return !trace.size || AUX_PUSH(&queue->buffers, buffer);
}

bool aux_queues_note(struct aux_queues *queues, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        return false;
    const char *note = aux_arena_strdup(&queues->copies, text);
    free(text);
    if (!note)
        return false;
    AUX_EACH (known, &queues->notes)
        if (strcmp(*known, note) == 0)
            return true;
    return AUX_PUSH(&queues->notes, note);
}

struct aux_error *aux_queues_add_store(struct aux_queues *queues, size_t size,
                                       const struct aux_store **store)
{
    struct aux_store *added = aux_arena_alloc(&queues->copies, sizeof *added);
    AUX_TRY_ALLOC(added && AUX_PUSH(&queues->stores, added));
    *store = added;
    return aux_store_init(added, size);
}

static struct owner owner_of(const struct aux_decoder *decoder,
                             const struct aux_recording *recording, const struct aux_origin *origin)
{
    return (struct owner){decoder->per_cpu ? aux_origin_cpu(recording, origin) : -1, origin->tid};
}

/* The trace starts `skip` bytes after the start of `record`. */
static bool add_buffer(struct aux_queues *queues, struct aux_buffer_record buffer,
                       const struct aux_record *record, size_t skip)
{
    buffer.file_offset = record->in_place ? record->file_offset + skip : AUX_NO_OFFSET;
    struct aux_queue *queue = queue_of(queues, (struct owner){buffer.cpu, buffer.tid});
    queues->size += buffer.trace.size;
    return queue && AUX_PUSH(&queue->buffers, buffer);
}

/* The trace in a sample is a small snapshot. */
static bool add_sample(struct aux_queues *queues, const struct aux_decoder *decoder,
                       struct owner owner, const struct aux_record *record)
{
    struct aux_buffer_record buffer = {.trace = record->aux, .cpu = owner.cpu, .tid = owner.tid};
    const struct aux_timebase *timebase = &decoder->timebase;
    if (timebase->mult && record->origin.time)
        buffer.reference = aux_duration_to_ticks(timebase, record->origin.time - timebase->zero);
    struct aux_bytes sample = record->bytes;
    const size_t skip = (size_t)(record->aux.data - sample.data);
    if (!record->lasting) {
        uint8_t *copy = aux_arena_alloc(&queues->copies, sample.size);
        if (!copy)
            return false;
        buffer.trace.data = copy + skip;
        sample.data = memcpy(copy, sample.data, sample.size);
    }
    struct aux_queue *queue = queue_of(queues, owner);
    return queue && AUX_PUSH(&queue->samples, sample) && add_buffer(queues, buffer, record, skip);
}

static bool add_span(struct aux_queue *queue, const struct aux_record *record)
{
    if (!queue)
        return false;
    const uint64_t end = record->span.offset + record->span.size;
    queue->activity.announced = end;
    if (record->span.size && !(record->span.flags & PERF_AUX_FLAG_OVERWRITE)) {
        queue->due_from = queue->due_to ? queue->due_from : record->span.offset;
        queue->due_to = AUX_MAX(queue->due_to, end);
    }
    return !(record->span.flags & PERF_AUX_FLAG_TRUNCATED) ||
           AUX_PUSH(&queue->losses, (struct aux_loss){end, record->origin.time});
}

/* In a ring that is overwritten, the record gives the end of its span and not the start. */
static bool keep_span(struct aux_queue *queue, const struct aux_record *record)
{
    const struct aux_span_record *span = &record->span;
    const uint64_t end = span->offset + (span->flags & PERF_AUX_FLAG_OVERWRITE ? 0 : span->size);
    return (!span->size && queue->spans.count) ||
           AUX_PUSH(&queue->spans,
                    (struct aux_told_span){end, record->origin.time, (uint32_t)span->flags,
                                           record->origin.cpu});
}

static bool start_activity(struct aux_queue *queue, uint64_t time)
{
    if (queue && !queue->activity.started)
        queue->activity.started = time;
    if (queue)
        queue->activity.stopped = 0;
    return queue;
}

static void follow_thread(struct aux_queue *queue, const struct aux_record *record)
{
    if (!queue)
        return;
    struct aux_activity *activity = &queue->activity;
    activity->per_task |= record->type == PERF_RECORD_SWITCH;
    const bool leaves = record->type == PERF_RECORD_EXIT || record->context_switch.out;
    activity->stopped = leaves && activity->per_task ? record->origin.time : 0;
}

static bool add_sighting(struct aux_queues *queues, struct owner owner,
                         const struct aux_record *record)
{
    const bool wide = record->type == PERF_RECORD_SWITCH_CPU_WIDE;
    const bool switches = wide || record->type == PERF_RECORD_SWITCH;
    if ((!switches && record->type != PERF_RECORD_ITRACE_START) || owner.cpu < 0 || owner.tid <= 0)
        return true;
    const struct aux_sighting sighting = {record->origin.time, owner.tid,
                                          switches && record->context_switch.out, !wide};
    struct aux_queue *queue = queue_of(queues, owner);
    return queue && AUX_PUSH(&queue->sightings, sighting);
}

static bool apply(struct aux_queues *queues, const struct aux_decoder *decoder,
                  const struct aux_recording *recording, const struct aux_record *record)
{
    if (record->type == AUX_RECORD_AUXTRACE) {
        struct aux_buffer_record buffer = record->buffer;
        if (decoder && decoder->lacks_references)
            buffer.reference = 0;
        return add_buffer(queues, buffer, record, record->bytes.size);
    }
    if (!decoder)
        return true;
    const struct owner owner = owner_of(decoder, recording, &record->origin);
    if (decoder->snapshots && !add_sighting(queues, owner, record))
        return false;
    switch (record->type) {
    case PERF_RECORD_SAMPLE:
        return !record->aux.size || add_sample(queues, decoder, owner, record);
    case PERF_RECORD_AUX:
        return add_span(queue_of(queues, owner), record) &&
               (!decoder->format->demultiplex || keep_span(queue_of(queues, owner), record));
    case PERF_RECORD_ITRACE_START:
        return start_activity(queue_of(queues, owner), record->origin.time);
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_EXIT:
        follow_thread(aux_table_get(&queues->by_owner, key_of(owner)), record);
        return true;
    default:
        return true;
    }
}

struct aux_error *aux_queues_apply(struct aux_queues *queues, const struct aux_decoder *decoder,
                                   const struct aux_recording *recording,
                                   const struct aux_record *record)
{
    AUX_TRY_ALLOC(apply(queues, decoder, recording, record));
    if (queues->all.count > MAX_QUEUES)
        return aux_error_create(AUX_ERROR_UNSUPPORTED,
                                "the input has more than %d trace buffers, which is the limit; "
                                "record by CPU, without --per-thread",
                                MAX_QUEUES);
    return NULL;
}

void aux_queues_excuse_strays(struct aux_queues *queues)
{
    bool by_cpu = false;
    AUX_EACH (each, &queues->all)
        by_cpu |= (*each)->buffers.count && (*each)->cpu >= 0;
    AUX_EACH (each, &queues->all) {
        struct aux_queue *queue = *each;
        if (!queue->buffers.count && queue->cpu < 0 && (by_cpu || queue->tid == -1))
            queue->due_to = 0;
    }
}

bool aux_queues_lack_trace(const struct aux_queues *queues)
{
    AUX_EACH (queue, &queues->all)
        if ((*queue)->due_to)
            return !queues->size;
    return false;
}

bool aux_queues_are_snapshots(const struct aux_queues *queues)
{
    AUX_EACH (queue, &queues->all)
        if ((*queue)->due_to)
            return false;
    return queues->size;
}

void aux_queue_name(const struct aux_queue *queue, struct aux_text *text)
{
    if (queue->name)
        aux_text_escape(text, queue->name);
    else if (queue->cpu >= 0)
        aux_text_printf(text, "cpu %d", queue->cpu);
    else if (queue->tid != -1)
        aux_text_printf(text, "thread %d", queue->tid);
    else
        aux_text_add(text, "trace");
}
