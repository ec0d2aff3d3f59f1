#include "export/perfetto.h"

#include "base/numbering.h"
#include "export/budget.h"
#include "export/chart_words.h"
#include "export/schema/perfetto.pb-c.h"

enum {
    DEFAULT_SIZE = 64000000,
    LEAST_SLICE_BYTES = 32,
    FLUSH_BYTES = 1 << 20,
    /* The remarks have a track, and then each thread has one of each kind. */
    REMARKS_TRACK = 1,
    CALLS_TRACK = 0,
    VALUES_TRACK,
    PROCESS_TRACK,
    TRACK_KINDS,
};

typedef Aux__Perfetto__TracePacket packet_message;
typedef Aux__Perfetto__TrackEvent event_message;
typedef Aux__Perfetto__TrackDescriptor track_message;
typedef Aux__Perfetto__DebugAnnotation annotation_message;
typedef Aux__Perfetto__InternedName name_message;

struct file {
    struct aux_text bytes;
    struct aux_text name;     /* Scratch. */
    struct aux_numbering ids; /* Of the names that have been interned. */
};

static void put_packet(struct file *file, packet_message *packet)
{
    packet->has_trusted_packet_sequence_id = true;
    packet->trusted_packet_sequence_id = 1;
    Aux__Perfetto__Trace trace = AUX__PERFETTO__TRACE__INIT;
    trace.n_packet = 1;
    trace.packet = &packet;
    char *room = aux_text_room(&file->bytes, aux__perfetto__trace__get_packed_size(&trace));
    if (room)
        file->bytes.count += aux__perfetto__trace__pack(&trace, (uint8_t *)room);
}

static void put_track(struct file *file, track_message *track)
{
    packet_message packet = AUX__PERFETTO__TRACE_PACKET__INIT;
    packet.track_descriptor = track;
    put_packet(file, &packet);
}

static void put_event(struct file *file, uint64_t time, event_message *event)
{
    packet_message packet = AUX__PERFETTO__TRACE_PACKET__INIT;
    packet.has_timestamp = true;
    packet.timestamp = time;
    packet.has_sequence_flags = event->has_name_iid;
    packet.sequence_flags =
        AUX__PERFETTO__TRACE_PACKET__SEQUENCE_FLAGS__SEQ_NEEDS_INCREMENTAL_STATE;
    packet.track_event = event;
    put_packet(file, &packet);
}

static event_message event_on(uint64_t track, Aux__Perfetto__TrackEvent__Type type)
{
    event_message event = AUX__PERFETTO__TRACK_EVENT__INIT;
    event.track_uuid = track;
    event.type = type;
    return event;
}

static char *name_string(struct file *file)
{
    return (char *)aux_text_string(&file->name);
}

/* A function's category is its binary. It has the same id as its name. */
static uint64_t intern(struct file *file, const struct aux_bar *bar)
{
    bool is_new;
    const uint64_t id = 1 + aux_number_of(&file->ids, aux_bar_key(bar), &is_new);
    if (!is_new)
        return id;
    file->name.count = 0;
    aux_text_bar_name(&file->name, bar);
    aux_text_append(&file->name, "", 1);
    const size_t category_at = file->name.count;
    aux_text_escape(&file->name, bar->kind == AUX_BAR_CALL  ? bar->function->binary_name
                                 : bar->kind == AUX_BAR_GAP ? "gap"
                                                            : "pause");
    name_message name = AUX__PERFETTO__INTERNED_NAME__INIT;
    name.iid = id;
    name.name = name_string(file);
    name_message category = name;
    category.name += file->name.failed ? 0 : category_at;

    Aux__Perfetto__InternedData data = AUX__PERFETTO__INTERNED_DATA__INIT;
    data.n_event_names = data.n_event_categories = 1;
    data.event_names = &(name_message *){&name};
    data.event_categories = &(name_message *){&category};
    packet_message packet = AUX__PERFETTO__TRACE_PACKET__INIT;
    packet.interned_data = &data;
    put_packet(file, &packet);
    return id;
}

static void begin_slice(struct file *file, uint64_t track, const struct aux_bar *bar)
{
    static const char *const cuts[] = {[AUX_BAR_CUT_START] = "start",
                                       [AUX_BAR_CUT_END] = "end",
                                       [AUX_BAR_CUT_START | AUX_BAR_CUT_END] = "start and end"};
    annotation_message cut = AUX__PERFETTO__DEBUG_ANNOTATION__INIT;
    cut.name = "unseen";
    cut.string_value = (char *)cuts[bar->cuts];

    event_message event = event_on(track, AUX__PERFETTO__TRACK_EVENT__TYPE__TYPE_SLICE_BEGIN);
    event.has_name_iid = true;
    event.name_iid = intern(file, bar);
    event.n_category_iids = 1;
    event.category_iids = &event.name_iid;
    event.n_debug_annotations = bar->cuts != 0;
    event.debug_annotations = &(annotation_message *){&cut};
    put_event(file, bar->start, &event);
}

static struct aux_error *flush_if_full(struct file *file, const struct aux_writer *writer)
{
    return file->bytes.count < FLUSH_BYTES ? NULL : aux_text_flush(&file->bytes, writer);
}

/* Perfetto pairs the events of one instant by their order in the file. */
static struct aux_error *put_slices(struct file *file, uint64_t track,
                                    const struct aux_chart_thread *thread,
                                    const struct aux_writer *writer)
{
    event_message end = event_on(track, AUX__PERFETTO__TRACK_EVENT__TYPE__TYPE_SLICE_END);
    uint64_t ends[AUX_CHART_DEPTH];
    size_t depth = 0;
    AUX_EACH (bar, &thread->bars) {
        while (depth > bar->depth)
            put_event(file, ends[--depth], &end);
        begin_slice(file, track, bar);
        ends[depth++] = bar->end;
        AUX_TRY(flush_if_full(file, writer));
    }
    while (depth)
        put_event(file, ends[--depth], &end);
    return NULL;
}

static struct aux_error *put_values(struct file *file, uint64_t tracks,
                                    const struct aux_chart_thread *thread,
                                    const struct aux_writer *writer)
{
    track_message track = AUX__PERFETTO__TRACK_DESCRIPTOR__INIT;
    track.uuid = tracks + VALUES_TRACK;
    track.has_parent_uuid = true;
    track.parent_uuid = tracks + CALLS_TRACK;
    track.name = "PTWRITE";
    if (thread->values.count)
        put_track(file, &track);

    annotation_message value = AUX__PERFETTO__DEBUG_ANNOTATION__INIT;
    value.name = "value";
    value.has_uint_value = true;
    event_message event = event_on(track.uuid, AUX__PERFETTO__TRACK_EVENT__TYPE__TYPE_INSTANT);
    event.name = "ptwrite";
    event.n_debug_annotations = 1;
    event.debug_annotations = &(annotation_message *){&value};
    AUX_EACH (entry, &thread->values) {
        value.uint_value = entry->value;
        put_event(file, entry->place, &event);
        AUX_TRY(flush_if_full(file, writer));
    }
    return NULL;
}

static void put_owner(struct file *file, uint64_t tracks, const struct aux_chart_thread *thread)
{
    file->name.count = 0;
    aux_text_chart_thread(&file->name, thread);
    track_message track = AUX__PERFETTO__TRACK_DESCRIPTOR__INIT;
    Aux__Perfetto__ThreadDescriptor owner = AUX__PERFETTO__THREAD_DESCRIPTOR__INIT;
    track.uuid = tracks + CALLS_TRACK;
    if (thread->thread) {
        owner.pid = thread->thread->pid;
        owner.tid = thread->thread->tid;
        owner.thread_name = name_string(file);
        track.thread = &owner;
    } else {
        track.name = name_string(file);
    }
    put_track(file, &track);
    if (!track.thread || owner.pid != owner.tid)
        return;

    Aux__Perfetto__ProcessDescriptor process = AUX__PERFETTO__PROCESS_DESCRIPTOR__INIT;
    process.pid = owner.pid;
    process.process_name = owner.thread_name;
    track.uuid = tracks + PROCESS_TRACK;
    track.thread = NULL;
    track.process = &process;
    put_track(file, &track);
}

/* The file says what it lacks, for whoever gets it without the command's messages. */
static void put_start(struct file *file, const struct aux_chart *chart)
{
    packet_message packet = AUX__PERFETTO__TRACE_PACKET__INIT;
    packet.has_sequence_flags = true;
    packet.sequence_flags =
        AUX__PERFETTO__TRACE_PACKET__SEQUENCE_FLAGS__SEQ_INCREMENTAL_STATE_CLEARED;
    put_packet(file, &packet);

    aux_text_chart_remarks(&file->name, chart);
    if (!file->name.count)
        return;
    track_message track = AUX__PERFETTO__TRACK_DESCRIPTOR__INIT;
    track.uuid = REMARKS_TRACK;
    track.name = "auxtrace remarks";
    put_track(file, &track);
    event_message event = event_on(track.uuid, AUX__PERFETTO__TRACK_EVENT__TYPE__TYPE_INSTANT);
    event.name = name_string(file);
    put_event(file, chart->first, &event);
}

static struct aux_error *put_chart(struct file *file, const struct aux_chart *chart,
                                   const struct aux_writer *writer)
{
    put_start(file, chart);
    uint64_t tracks = REMARKS_TRACK + 1;
    AUX_EACH (thread, &chart->threads) {
        if (!thread->queue)
            continue;
        put_owner(file, tracks, thread);
        AUX_TRY(put_slices(file, tracks + CALLS_TRACK, thread, writer));
        AUX_TRY(put_values(file, tracks, thread, writer));
        tracks += TRACK_KINDS;
    }
    AUX_TRY_ALLOC(!file->name.failed && !file->ids.failed);
    return aux_text_flush(&file->bytes, writer);
}

static struct aux_error *write_chart(void *chart, const struct aux_writer *writer)
{
    struct file file = {0};
    struct aux_error *error = put_chart(&file, chart, writer);
    aux_text_deinit(&file.bytes);
    aux_text_deinit(&file.name);
    aux_numbering_deinit(&file.ids);
    return error;
}

static bool shrink(void *chart, double share)
{
    const size_t size = aux_chart_size(chart);
    aux_chart_fold(chart, (size_t)(share * (double)size));
    return size;
}

static struct aux_error *export_chart(struct aux_export *job, struct aux_scopes *scopes,
                                      struct aux_chart *chart, uint64_t size)
{
    const struct aux_call_sink sink = {.self = chart, .take = aux_chart_take};
    AUX_TRY(aux_call_stream_run(job->session, job->selection, job->run, scopes, &sink, &job->gaps));
    if (!chart->has_instructions)
        return aux_export_nothing(job);
    aux_chart_finish(chart);
    AUX_TRY(aux_budget_write(&(struct aux_budget){chart, size, write_chart, shrink}, &job->writer));
    aux_text_chart_remarks(&job->remarks, chart);
    return NULL;
}

struct aux_error *aux_export_perfetto(struct aux_export *job)
{
    const uint64_t size = job->max_size ? job->max_size : DEFAULT_SIZE;
    struct aux_chart chart = {.room = size / LEAST_SLICE_BYTES, .keeps_values = true};
    struct aux_scopes *scopes = aux_scopes_create(AUX_DETAIL_FUNCTIONS);
    AUX_TRY_ALLOC(scopes);
    struct aux_error *error = export_chart(job, scopes, &chart, size);
    aux_chart_deinit(&chart);
    aux_scopes_destroy(scopes);
    return error;
}
