#include "record/recorder.h"

#include "record/kcore.h"
#include "record/preamble.h"
#include "record/request.h"
#include "record/system.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PASS_MS = 50,         /* Bounds what a kill loses, and how long a binary waits to be kept. */
    WISH_SNAPSHOT = 0xff, /* Any other wish is to stop, and is the signal to do it with. */
};

struct aux_recorder {
    struct aux_unit_request request;
    struct aux_arena arena;
    struct aux_error *hardware_error;
    struct aux_drain drain;
    int wishes[2]; /* A pipe of one byte for each. */

    aux_snapshot_listener *listener;
    void *listener_self;
    bool started;
    unsigned requests, triggers, snapshots;
    struct aux_unit_news end;
};

static struct aux_error *pick_unit(struct aux_recorder *recorder)
{
    const struct aux_unit_request *request = &recorder->request;
    struct aux_unit **unit = &recorder->drain.unit;
    const enum aux_unit_choice choice = request->options->unit;
    if (choice == AUX_UNIT_AUTO && aux_needs_emulation(request))
        recorder->hardware_error =
            aux_error_create(AUX_ERROR_UNSUPPORTED, "the program is for another architecture");
    if (choice == AUX_UNIT_SOFTWARE || recorder->hardware_error)
        return aux_software_unit.create(request, unit);
    struct aux_error *error = aux_hardware_unit.create(request, unit);
    if (!error || error->code == AUX_ERROR_USAGE || choice == AUX_UNIT_HARDWARE)
        return error;

    recorder->hardware_error = error;
    error = aux_software_unit.create(request, unit);
    if (!error)
        return NULL;
    struct aux_error *both =
        aux_error_create(error->code, "%s. Nor can the hardware do the job: %s", error->message,
                         recorder->hardware_error->message);
    aux_error_destroy(error);
    return both;
}

static struct aux_error *prepare(struct aux_recorder *recorder,
                                 const struct aux_record_options *options)
{
    if (pipe2(recorder->wishes, O_CLOEXEC | O_NONBLOCK))
        return aux_error_system(errno, "cannot make a pipe");
    AUX_TRY(aux_unit_request_init(&recorder->request, options, &recorder->arena));
    return pick_unit(recorder);
}

struct aux_error *aux_recorder_create(const struct aux_record_options *options,
                                      struct aux_recorder **result)
{
    struct aux_recorder *recorder = calloc(1, sizeof *recorder);
    AUX_TRY_ALLOC(recorder);
    recorder->wishes[0] = recorder->wishes[1] = -1;
    struct aux_error *error = prepare(recorder, options);
    if (error)
        aux_recorder_destroy(recorder);
    else
        *result = recorder;
    return error;
}

void aux_recorder_destroy(struct aux_recorder *recorder)
{
    if (!recorder)
        return;
    if (recorder->drain.unit)
        recorder->drain.unit->type->destroy(recorder->drain.unit);
    aux_data_writer_destroy(recorder->drain.archive.writer);
    aux_drain_deinit(&recorder->drain);
    aux_error_destroy(recorder->hardware_error);
    aux_unit_request_deinit(&recorder->request);
    aux_arena_deinit(&recorder->arena);
    close(recorder->wishes[0]);
    close(recorder->wishes[1]);
    free(recorder);
}

static void wish(struct aux_recorder *recorder, uint8_t what)
{
    const int saved = errno;
    /* If the pipe is full, the recorder has enough wishes to get on with. */
    (void)!write(recorder->wishes[1], &what, 1);
    errno = saved;
}

void aux_recorder_stop(struct aux_recorder *recorder, int signal)
{
    wish(recorder, (uint8_t)signal);
}

void aux_recorder_request_snapshot(struct aux_recorder *recorder)
{
    wish(recorder, WISH_SNAPSHOT);
}

static struct aux_error *take_snapshot(struct aux_recorder *recorder, struct aux_mark mark)
{
    struct aux_unit *unit = recorder->drain.unit;
    const uint64_t size = recorder->request.options->snapshot.size;
    AUX_TRY(unit->type->pause(unit));
    if (!mark.time && unit->timebase.mult)
        mark.time = aux_ticks_to_time(&unit->timebase, unit->type->clock(unit));
    struct aux_snapshot snapshot = {.mark = mark};
    AUX_TRY(aux_drain_snapshot(&recorder->drain, size ? size : UINT64_MAX, &snapshot));
    AUX_TRY(unit->type->resume(unit));
    recorder->snapshots++;
    if (recorder->listener)
        recorder->listener(recorder->listener_self, &snapshot);
    return NULL;
}

static struct aux_error *grant_wishes(struct aux_recorder *recorder)
{
    struct aux_unit *unit = recorder->drain.unit;
    const struct aux_snapshot_options *options = &recorder->request.options->snapshot;
    const unsigned limit = options->trigger || !options->count ? UINT32_MAX : options->count;
    for (uint8_t what; read(recorder->wishes[0], &what, 1) == 1;) {
        if (what != WISH_SNAPSHOT)
            unit->type->stop(unit, what);
        else if (recorder->request.snapshots && recorder->requests++ < limit)
            AUX_TRY(take_snapshot(
                recorder, (struct aux_mark){.pid = -1, .tid = -1, .cause = AUX_MARK_REQUEST}));
    }
    return NULL;
}

static struct aux_error *on_trigger(struct aux_recorder *recorder, struct aux_mark mark)
{
    const struct aux_record_options *options = recorder->request.options;
    mark.cause = AUX_MARK_TRIGGER;
    AUX_TRY(take_snapshot(recorder, mark));
    if (++recorder->triggers >= options->snapshot.count && !options->target.command)
        recorder->drain.unit->type->stop(recorder->drain.unit, 0);
    return NULL;
}

/* The signals whose default is to dump core, but for the terminal's SIGQUIT. */
static int crash_signal(int wait_status)
{
    static const int crashes[] = {SIGILL,  SIGTRAP, SIGABRT, SIGBUS, SIGFPE,
                                  SIGSEGV, SIGXCPU, SIGXFSZ, SIGSYS};
    for (size_t i = 0; i < AUX_COUNT(crashes); i++)
        if (WIFSIGNALED(wait_status) && WTERMSIG(wait_status) == crashes[i])
            return crashes[i];
    return 0;
}

/* After a trigger the trace should end there, so only a crash is worth one more snapshot. */
static struct aux_error *on_end(struct aux_recorder *recorder)
{
    const int signal = crash_signal(recorder->end.wait_status);
    const struct aux_mark mark = {
        .pid = -1,
        .tid = recorder->end.last_tid ? recorder->end.last_tid : -1,
        .cause = signal ? AUX_MARK_CRASH : AUX_MARK_EXIT,
        .signal = (uint32_t)signal,
    };
    if (recorder->request.snapshots)
        return recorder->triggers && !signal ? NULL : take_snapshot(recorder, mark);
    return signal && recorder->drain.unit->trace_type ? aux_drain_mark(&recorder->drain, &mark)
                                                      : NULL;
}

static struct aux_error *drain(struct aux_recorder *recorder)
{
    AUX_TRY(recorder->request.snapshots ? aux_drain_records(&recorder->drain)
                                        : aux_drain_all(&recorder->drain));
    return recorder->drain.unit->type->drained(recorder->drain.unit);
}

static struct aux_error *step(struct aux_recorder *recorder)
{
    struct aux_unit *unit = recorder->drain.unit;
    struct aux_unit_news news = {0};
    AUX_TRY(unit->type->wait(unit, recorder->wishes[0], PASS_MS, &news));
    if (news.triggered)
        AUX_TRY(on_trigger(recorder, news.trigger));
    if (news.ended)
        recorder->end = news;
    AUX_TRY(news.ended ? on_end(recorder) : grant_wishes(recorder));
    return drain(recorder);
}

struct aux_error *aux_recorder_run(struct aux_recorder *recorder, aux_snapshot_listener *listener,
                                   void *self)
{
    const struct aux_record_options *options = recorder->request.options;
    const struct aux_data_output output = {options->output, options->output_name,
                                           options->pipe_form, options->compression_level};
    struct aux_archive *archive = &recorder->drain.archive;
    struct aux_unit *unit = recorder->drain.unit;
    recorder->listener = listener;
    recorder->listener_self = self;
    archive->cache = options->buildid_dir;
    if (options->kcore_dir)
        AUX_TRY(aux_kcore_copy(aux_procfs(), options->kcore_dir));
    AUX_TRY(aux_data_writer_create(&output, &archive->writer));
    AUX_TRY(aux_write_preamble(archive->writer, unit, options->command_line));
    AUX_TRY(aux_drain_records(&recorder->drain));
    recorder->started = true;
    AUX_TRY(unit->type->start(unit));
    while (!recorder->end.ended)
        AUX_TRY(step(recorder));
    return aux_data_finish(archive->writer);
}

struct aux_record_report aux_recorder_report(const struct aux_recorder *recorder)
{
    const struct aux_archive *archive = &recorder->drain.archive;
    return (struct aux_record_report){
        .unit = recorder->drain.unit,
        .why_not_hardware = recorder->hardware_error ? recorder->hardware_error->message : NULL,
        .started = recorder->started,
        .totals = archive->writer ? aux_data_totals(archive->writer) : (struct aux_data_totals){0},
        .lost_records = recorder->drain.lost_records,
        .truncations = recorder->drain.truncations,
        .cache_problem = archive->cache_error ? archive->cache_error->message : NULL,
        .without_id = archive->without_id[0] ? archive->without_id : NULL,
        .snapshots = recorder->snapshots,
        .triggers = recorder->triggers,
        .wait_status = recorder->end.wait_status,
        .note = recorder->end.note,
    };
}
