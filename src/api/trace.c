/* Opens and closes a session. */
#include "api/trace.h"

#include "api/custom.h"
#include "api/sized.h"
#include "base/pool.h"

#include <stdio.h>

static struct aux_error *create_custom(void *self, uint32_t type,
                                       const struct aux_format_setup *setup,
                                       struct aux_decoder **decoder)
{
    const struct aux_trace *trace = self;
    AUX_EACH (custom, &trace->decoders)
        if (custom->type == type)
            return aux_custom_create(custom, trace, setup, decoder);
    return NULL;
}

static struct aux_error *read_decoders(struct aux_trace *trace,
                                       const struct aux_trace_options *options)
{
    if (options->decoder_count && !options->decoders)
        return aux_error_create(AUX_ERROR_USAGE, "decoder_count is set, but decoders is NULL");
    for (size_t i = 0; i < options->decoder_count; i++) {
        struct aux_decoder_type type;
        AUX_TRY(aux_custom_read_type(&type, options->decoders[i], &trace->arena));
        AUX_EACH (other, &trace->decoders)
            if (other->type == type.type)
                return aux_error_create(AUX_ERROR_USAGE, "two decoders are for the type %u",
                                        (unsigned)type.type);
        AUX_TRY_ALLOC(AUX_PUSH(&trace->decoders, type));
    }
    return NULL;
}

static bool read_search_path(struct aux_trace *trace, const struct aux_trace_options *options)
{
    struct aux_search_path *search = &trace->options.search;
    if (options->symfs)
        search->symfs = aux_arena_strdup(&trace->arena, options->symfs);
    struct aux_text cache = {0};
    const char *home = secure_getenv("HOME");
    if (options->buildid_dir)
        aux_text_add(&cache, options->buildid_dir);
    else if (home)
        aux_text_printf(&cache, "%s/.debug", home);
    if (cache.count)
        search->buildid_dir = aux_arena_strdup(&trace->arena, aux_text_string(&cache));
    const bool copied = !cache.failed && (search->buildid_dir || !cache.count) &&
                        (search->symfs || !options->symfs);
    aux_text_deinit(&cache);
    return copied;
}

static struct aux_error *read_options(struct aux_trace *trace,
                                      const struct aux_trace_options *given)
{
    struct aux_trace_options options;
    AUX_TRY(aux_sized_read(&options, sizeof options, given, "aux_trace_options"));
    AUX_TRY(aux_check_flags(options.flags, AUX_OPEN_IGNORE_CLOCK | AUX_OPEN_TRUST_CLOCK,
                            "aux_trace_options"));
    if (options.workers > AUX_MAX_WORKERS)
        return aux_error_create(AUX_ERROR_USAGE, "there can be at most %d workers",
                                AUX_MAX_WORKERS);
    trace->run.workers =
        options.workers ? options.workers : AUX_MIN(aux_available_cpus(), AUX_MAX_WORKERS);
    struct aux_session_options *ours = &trace->options;
    ours->input = aux_arena_strdup(&trace->arena, ours->input);
    ours->ignore_clock = options.flags & AUX_OPEN_IGNORE_CLOCK;
    ours->trust_clock = options.flags & AUX_OPEN_TRUST_CLOCK;
    ours->workers = trace->run.workers;
    ours->keeps_records = true;
    ours->create_decoder = create_custom;
    ours->decoder_self = trace;
    AUX_TRY_ALLOC(ours->input && read_search_path(trace, &options));
    return read_decoders(trace, &options);
}

/* A recorder that fails cuts its stream short, so its error is the cause of any other. */
static struct aux_error *prefer_recorder_error(struct aux_trace *trace, struct aux_error *error)
{
    struct aux_error *cause = trace->live ? aux_live_take_error(trace->live) : NULL;
    if (cause)
        aux_error_destroy(error);
    return cause ? cause : error;
}

static struct aux_error *init(struct aux_trace *trace, const struct aux_live_options *live,
                              const struct aux_trace_options *options)
{
    AUX_TRY(read_options(trace, options));
    if (live)
        AUX_TRY(aux_live_start(live, trace->options.search.buildid_dir, &trace->live,
                               &trace->options.descriptor));
    AUX_TRY(aux_session_open(&trace->options, &trace->session));
    const struct aux_recording *recording = trace->session->recording;
    if (recording && recording->streaming)
        return NULL;
    return aux_session_verify(trace->session, aux_session_load(trace->session));
}

/* `source` says only where the input is. `live` is NULL unless a recorder is to make it. */
static struct aux_error *create(struct aux_session_options source,
                                const struct aux_live_options *live,
                                const struct aux_trace_options *options, struct aux_trace **result)
{
    *result = NULL;
    struct aux_trace *trace = calloc(1, sizeof *trace);
    AUX_TRY_ALLOC(trace);
    trace->options = source;
    struct aux_error *error = init(trace, live, options);
    if (!error) {
        *result = trace;
        return NULL;
    }
    error = prefer_recorder_error(trace, error);
    aux_trace_close(trace);
    return error;
}

struct aux_error *aux_trace_open_file(const char *path, const struct aux_trace_options *options,
                                      struct aux_trace **trace)
{
    return create((struct aux_session_options){.input = path}, NULL, options, trace);
}

struct aux_error *aux_trace_open_fd(int fd, const struct aux_trace_options *options,
                                    struct aux_trace **trace)
{
    char name[32];
    snprintf(name, sizeof name, "descriptor %d", fd);
    const struct aux_session_options source = {
        .input = name, .source = AUX_SOURCE_DESCRIPTOR, .descriptor = fd};
    return create(source, NULL, options, trace);
}

struct aux_error *aux_trace_open_memory(const void *data, size_t size,
                                        const struct aux_trace_options *options,
                                        struct aux_trace **trace)
{
    const struct aux_session_options source = {
        .input = "the recording in memory", .source = AUX_SOURCE_MEMORY, .memory = {data, size}};
    return create(source, NULL, options, trace);
}

struct aux_error *aux_trace_open_live(const struct aux_live_options *live,
                                      const struct aux_trace_options *options,
                                      struct aux_trace **trace)
{
    const struct aux_live_options nothing = {.size = sizeof nothing};
    const struct aux_session_options source = {.input = "the live recording",
                                               .source = AUX_SOURCE_DESCRIPTOR};
    return create(source, live ? live : &nothing, options, trace);
}

void aux_trace_close(struct aux_trace *trace)
{
    if (!trace)
        return;
    aux_session_close(trace->session);
    aux_live_destroy(trace->live);
    free(trace->counts.items);
    free(trace->decoders.items);
    aux_arena_deinit(&trace->arena);
    free(trace);
}

struct aux_error *aux_trace_enter(struct aux_trace *trace)
{
    if (trace->busy)
        return aux_error_create(AUX_ERROR_USAGE, "a callback cannot run or load its own session");
    if (trace->session->spent)
        return aux_error_create(AUX_ERROR_USAGE,
                                "%s is a stream that has been read; to run one more than once, "
                                "call aux_trace_load() first",
                                trace->session->name);
    AUX_TRY(aux_session_verify(trace->session, NULL));
    trace->busy = true;
    return NULL;
}

struct aux_error *aux_trace_leave(struct aux_trace *trace, struct aux_error *error)
{
    trace->busy = false;
    return prefer_recorder_error(trace, aux_session_verify(trace->session, error));
}

struct aux_error *aux_trace_load(struct aux_trace *trace)
{
    struct aux_session *session = trace->session;
    AUX_TRY(aux_trace_enter(trace));
    struct aux_error *error = session->loaded ? NULL : aux_session_load(session);
    session->spent = !session->loaded;
    return aux_trace_leave(trace, error);
}

void aux_trace_stop_recording(struct aux_trace *trace, int signal)
{
    if (trace->live)
        aux_live_stop(trace->live, signal);
}

int aux_trace_wait_status(const struct aux_trace *trace)
{
    return trace->live && trace->session->loaded ? aux_live_wait_status(trace->live) : -1;
}
