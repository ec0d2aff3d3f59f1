/* Says why a session cannot give a result. */
#include "session/formats.h"
#include "session/portion.h"

static bool input_has_shrunk(const struct aux_session *session)
{
    const struct aux_recording *recording = session->recording;
    bool shrunk = aux_watch_has_shrunk(&session->watch);
    if (recording && recording->directory) {
        shrunk |= aux_has_lost_pages(recording->file);
        AUX_EACH (part, &recording->parts)
            shrunk |= aux_has_lost_pages(part->bytes);
    }
    if (session->folder)
        AUX_EACH (file, &session->folder->files)
            shrunk |= aux_has_lost_pages(file->bytes);
    return shrunk;
}

/* The name of one, or NULL. */
static const char *find_shrunk_file(const struct aux_session *session)
{
    if (input_has_shrunk(session))
        return session->name;
    AUX_EACH (binary, &session->machine.catalog.binaries)
        if (aux_binary_has_shrunk(*binary))
            return aux_binary_path(*binary);
    return NULL;
}

struct aux_error *aux_session_verify(const struct aux_session *session, struct aux_error *error)
{
    if (!session)
        return error;
    const char *shrunk = find_shrunk_file(session);
    struct aux_error *cause =
        shrunk ? aux_error_create(AUX_ERROR_INPUT,
                                  "%s was truncated while it was being read; try again, on a copy",
                                  shrunk)
               : aux_machine_check(&session->machine);
    if (cause)
        aux_error_destroy(error);
    return cause ? cause : error;
}

static struct aux_error *explain_no_trace(const struct aux_session *session)
{
    const struct aux_recording *recording = session->recording;
    if (!recording)
        return aux_error_create(AUX_ERROR_INPUT, "%s %s", session->name,
                                session->folder ? "has only empty buffers" : "is empty");
    const char *advice =
        recording->warnings.count ? "none comes before the damage"
        : aux_queues_lack_trace(&session->queues)
            ? "its AUX records tell of trace, but the recorder did not write that out; record again"
        : session->has_trace_type
            ? "tracing was set up, but nothing was saved; in snapshot mode, send perf SIGUSR2"
            : "record one with `auxtrace record -- COMMAND` or `perf record -e intel_pt//u`, or "
              "list its samples with `auxtrace script`";
    return aux_error_create(AUX_ERROR_INPUT, "%s has no AUX data, that is, no hardware trace: %s",
                            session->name, advice);
}

bool aux_session_is_unreadable(const struct aux_session *session)
{
    const struct aux_decoder *decoder = session->decoder;
    return session->queues.size && (!decoder || (decoder->format->demultiplex && decoder->no_flow));
}

struct aux_error *aux_session_check_flow(const struct aux_session *session)
{
    if (session->has_trace_type && !session->decoder)
        return aux_error_create(
            AUX_ERROR_UNSUPPORTED, "%s holds a trace of type %u (%s), which we cannot decode",
            session->name, session->trace_type, aux_format_title(session->trace_type));
    if (!session->decoder && session->queues.size)
        return aux_error_create(AUX_ERROR_INPUT,
                                "%s has AUX data, but no AUXTRACE_INFO record to say what kind",
                                session->name);
    if (!session->queues.size && session->loaded)
        return explain_no_trace(session);
    if (session->decoder && session->decoder->no_flow)
        return aux_error_create(AUX_ERROR_UNSUPPORTED, "%s: %s", session->name,
                                session->decoder->no_flow);
    return NULL;
}

struct aux_error *aux_session_check_selection(const struct aux_session *session,
                                              const struct aux_selection *selection)
{
    const struct aux_decoder *decoder = session->decoder;
    if (decoder && selection->times.count && !aux_session_has_clock(session))
        return aux_error_create(AUX_ERROR_INPUT, "%s has no timestamps, so --time cannot apply",
                                session->name);
    if (decoder && selection->cpus.count && !decoder->per_cpu)
        return aux_error_create(AUX_ERROR_INPUT, "%s was not traced by CPU, so --cpu cannot apply",
                                session->name);
    return NULL;
}
