#include "session/session.h"

#include "base/file.h"
#include "data/warning.h"
#include "machine/sideband.h"
#include "queue/holes.h"
#include "queue/join.h"
#include "session/formats.h"
#include "session/packing.h"

#include <unistd.h>

static struct aux_error *create_decoder(struct aux_session *session,
                                        const struct aux_info_record *info)
{
    const struct aux_session_options *options = session->options;
    const struct aux_format_setup setup = {.recording = session->recording,
                                           .details = info->details,
                                           .cpuid = options->cpuid,
                                           .address_filter = options->address_filter,
                                           .ignore_clock = options->ignore_clock,
                                           .trust_clock = options->trust_clock};
    if (options->create_decoder)
        AUX_TRY(
            options->create_decoder(options->decoder_self, info->type, &setup, &session->decoder));
    session->has_foreign_decoder = session->decoder;
    const struct aux_format *format = aux_format_by_type(info->type);
    return format && !session->decoder ? format->create(&setup, &session->decoder) : NULL;
}

static struct aux_watch watch_input(const struct aux_session_options *options)
{
    if (options->source == AUX_SOURCE_MEMORY)
        return (struct aux_watch){0};
    if (options->source == AUX_SOURCE_DESCRIPTOR)
        return aux_watch_descriptor(options->descriptor);
    return strcmp(options->input, "-") == 0 ? aux_watch_descriptor(STDIN_FILENO)
                                            : aux_watch_path(options->input);
}

static struct aux_error *open_input(struct aux_session *session)
{
    const struct aux_session_options *options = session->options;
    if (options->source == AUX_SOURCE_PATH)
        return options->raw_format ? aux_raw_open(session) : aux_session_open_recording(session);
    session->machine.catalog.search = options->search;
    return options->source == AUX_SOURCE_MEMORY
               ? aux_recording_open_memory(session->name, options->memory, &session->recording)
               : aux_recording_open_descriptor(session->name, options->descriptor,
                                               &session->recording);
}

struct aux_error *aux_session_open(const struct aux_session_options *options,
                                   struct aux_session **result)
{
    struct aux_session *session = calloc(1, sizeof *session);
    AUX_TRY_ALLOC(session);
    session->options = options;
    session->name = strcmp(options->input, "-") == 0 ? "standard input" : options->input;
    session->watch = watch_input(options);
    struct aux_error *error = aux_session_verify(session, open_input(session));
    if (error)
        aux_session_close(session);
    else
        *result = session;
    return error;
}

void aux_session_close(struct aux_session *session)
{
    if (!session)
        return;
    if (session->decoder)
        session->decoder->format->destroy(session->decoder);
    aux_record_log_deinit(&session->kept);
    aux_queues_deinit(&session->queues);
    aux_machine_deinit(&session->machine);
    if (session->recording)
        aux_recording_close(session->recording);
    aux_folder_close(session->folder);
    aux_pack_close(session->pack);
    free(session->raw_trace.items);
    aux_file_unmap(session->raw);
    aux_watch_deinit(&session->watch);
    free(session);
}

/* Nothing in the trace marks such holes, so they cannot be gaps. */
static struct aux_error *warn_if_partial(struct aux_session *session,
                                         const struct aux_span_record *span)
{
    if (!(span->flags & PERF_AUX_FLAG_PARTIAL) || session->has_partial_trace)
        return NULL;
    session->has_partial_trace = true;
    return aux_recording_warn(session->recording,
                              "the kernel marked some trace as partial, so it has holes that do "
                              "not show as gaps; on a CPU that cannot trace under VMX, stop its "
                              "virtual machines and record again");
}

struct aux_error *aux_session_apply(struct aux_session *session, const struct aux_record *record)
{
    session->record_count++;
    const uint64_t time = record->type == AUX_RECORD_FINISHED_ROUND ? 0 : record->origin.time;
    if (time && (!session->first_time || time < session->first_time))
        session->first_time = time;
    session->last_time = AUX_MAX(session->last_time, time);

    if (record->type == PERF_RECORD_LOST)
        session->lost_records += record->lost;
    if (record->type == PERF_RECORD_AUX)
        AUX_TRY(warn_if_partial(session, &record->span));
    if (record->type == AUX_RECORD_AUXTRACE_INFO && !session->has_trace_type) {
        session->has_trace_type = true;
        session->trace_type = record->info.type;
        return create_decoder(session, &record->info);
    }
    if (session->decoder && session->decoder->format->see_record)
        AUX_TRY(session->decoder->format->see_record(session->decoder, session->recording, record));
    AUX_TRY(aux_queues_apply(&session->queues, session->decoder, session->recording, record));
    return aux_machine_apply(&session->machine, session->recording, record);
}

static void evict(void *self, struct aux_bytes trace)
{
    struct aux_session *session = self;
    AUX_EACH (store, &session->queues.stores)
        aux_store_release(*store, trace);
    if (session->recording)
        aux_recording_evict(session->recording, trace);
    else if (aux_bytes_hold(session->raw, trace.data) ||
             (session->folder && aux_folder_holds(session->folder, trace.data)))
        aux_file_drop_pages(trace);
}

/* The frames around a parcel may still have to be read for another. */
void aux_session_release(struct aux_session *session, const struct aux_piece *pieces, size_t count)
{
    struct aux_eviction eviction = {.evict = evict, .self = session};
    for (const struct aux_piece *piece = pieces; piece < pieces + count; piece++)
        if (piece->parcel)
            aux_evict_later(&eviction, piece->parcel->wrapped);
        else if (session->recording)
            aux_recording_release(session->recording, piece->bytes);
        else
            evict(session, piece->bytes);
    aux_evict_now(&eviction);
}

struct aux_error *aux_session_finish(struct aux_session *session)
{
    AUX_TRY(aux_machine_finish(&session->machine));
    if (session->decoder && session->decoder->hides_snapshots)
        session->decoder->snapshots = aux_queues_are_snapshots(&session->queues);
    aux_queues_excuse_strays(&session->queues);
    const struct aux_demux_options demux = {session->options->workers,
                                            {.evict = evict, .self = session}};
    if (session->decoder)
        AUX_TRY(aux_queues_finish(&session->queues, session->decoder, &demux));
    AUX_TRY_ALLOC(aux_queues_mark_holes(&session->queues, session->decoder));
    session->loaded = true;
    return NULL;
}

struct aux_error *aux_session_load_with(struct aux_session *session, aux_record_visitor *visit,
                                        void *self)
{
    if (session->recording)
        AUX_TRY(aux_recording_read_ordered(session->recording, visit, self));
    return aux_session_finish(session);
}

static struct aux_error *apply(void *self, const struct aux_record *record)
{
    struct aux_session *session = self;
    AUX_TRY(aux_session_apply(session, record));
    return session->options->keeps_records ? aux_record_log_add(&session->kept, record) : NULL;
}

struct aux_error *aux_session_load(struct aux_session *session)
{
    return aux_session_load_with(session, apply, session);
}
