#include "api/live.h"

#include "api/sized.h"
#include "base/file.h"
#include "record/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <unistd.h>

_Static_assert(AUX_LIVE_ANY_UNIT == (int)AUX_UNIT_AUTO &&
                   AUX_LIVE_HARDWARE == (int)AUX_UNIT_HARDWARE &&
                   AUX_LIVE_SOFTWARE == (int)AUX_UNIT_SOFTWARE,
               "the units are public");

enum {
    COPY_SIZE = 64 << 10
};

struct thread {
    pthread_t id;
    bool started;
};

/* Stands between the recorder and the session, and saves what passes. */
struct tee {
    struct thread thread;
    const char *path;
    int input, output, file;
};

struct aux_live {
    struct aux_arena arena;
    struct aux_record_options options;
    struct aux_recorder *recorder;
    struct thread thread;
    sem_t created, released;
    struct tee tee;
    int stream;                        /* The end that the session reads. */
    _Atomic(struct aux_error *) error; /* The first. */
    atomic_int wait_status;
};

static void fail(struct aux_live *live, struct aux_error *error)
{
    struct aux_error *none = NULL;
    if (error && !atomic_compare_exchange_strong(&live->error, &none, error))
        aux_error_destroy(error);
}

/* Unlike a pipe, a socket can be ended while some forked child holds a copy of it. */
static void shut(int *socket)
{
    if (*socket < 0)
        return;
    shutdown(*socket, SHUT_RDWR);
    close(*socket);
    *socket = -1;
}

/* With every signal blocked, the caller's go elsewhere, and a closed stream gives only EPIPE. */
static struct aux_error *start_thread(struct thread *thread, void *(*work)(void *), void *self)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int status = pthread_create(&thread->id, NULL, work, self);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    thread->started = status == 0;
    return status ? aux_error_system(status, "cannot start a thread for the recorder") : NULL;
}

static void join(const struct thread *thread)
{
    if (thread->started)
        pthread_join(thread->id, NULL);
}

/* A recorder lives on one thread, and stays for as long as the caller may ask it to stop. */
static void *record(void *self)
{
    struct aux_live *live = self;
    fail(live, aux_recorder_create(&live->options, &live->recorder));
    sem_post(&live->created);
    if (live->recorder) {
        struct aux_error *error = aux_recorder_run(live->recorder, NULL, NULL);
        if (!error && live->options.target.command)
            live->wait_status = aux_recorder_report(live->recorder).wait_status;
        fail(live, error);
    }
    shut(&live->options.output);
    TEMP_FAILURE_RETRY(sem_wait(&live->released));
    aux_recorder_destroy(live->recorder);
    return NULL;
}

/* Either reader may go away, and the other still gets everything. */
static void *copy(void *self)
{
    struct aux_live *live = self;
    struct tee *tee = &live->tee;
    char data[COPY_SIZE];
    bool saving = true;
    for (ssize_t size; (size = TEMP_FAILURE_RETRY(read(tee->input, data, sizeof data))) > 0;) {
        if (saving && !aux_write_all(tee->file, data, (size_t)size)) {
            fail(live, aux_error_system(errno, "cannot write %s", tee->path));
            saving = false;
        }
        if (tee->output >= 0 && !aux_write_all(tee->output, data, (size_t)size))
            shut(&tee->output);
    }
    shut(&tee->output);
    return NULL;
}

static struct aux_error *make_stream(int *reader, int *writer)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return aux_error_system(errno, "cannot make a stream for the recorder");
    *reader = ends[0];
    *writer = ends[1];
    return NULL;
}

static struct aux_error *insert_tee(struct aux_live *live)
{
    struct tee *tee = &live->tee;
    tee->input = live->stream;
    live->stream = -1;
    tee->file = open(tee->path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (tee->file < 0)
        return aux_error_system(errno, "cannot write %s", tee->path);
    AUX_TRY(make_stream(&live->stream, &tee->output));
    return start_thread(&tee->thread, copy, live);
}

/* Points `*text` at a copy, unless it is NULL. */
static bool keep(struct aux_live *live, const char **text)
{
    if (!*text)
        return true;
    *text = aux_arena_strdup(&live->arena, *text);
    return *text;
}

static char *const *copy_command(struct aux_live *live, const char *const *command)
{
    size_t count = 0;
    while (command[count])
        count++;
    char **words = aux_arena_alloc(&live->arena, (count + 1) * sizeof *words);
    for (size_t i = 0; words && i <= count; i++) {
        const char *word = command[i];
        if (!keep(live, &word))
            return NULL;
        words[i] = (char *)word;
    }
    return words;
}

static struct aux_error *read_options(struct aux_live *live, const struct aux_live_options *given)
{
    struct aux_live_options wanted;
    AUX_TRY(aux_sized_read(&wanted, sizeof wanted, given, "aux_live_options"));
    if (wanted.command ? !wanted.command[0] || wanted.pid : wanted.pid <= 0)
        return aux_error_create(AUX_ERROR_USAGE, "a live session needs a command or else a pid");
    if (wanted.unit > AUX_LIVE_SOFTWARE)
        return aux_error_create(AUX_ERROR_UNSUPPORTED, "there is no trace unit %u", wanted.unit);
    AUX_TRY_ALLOC(keep(live, &wanted.events) && keep(live, &wanted.filter) &&
                  keep(live, &wanted.save));

    struct aux_record_options *options = &live->options;
    options->unit = (enum aux_unit_choice)wanted.unit;
    options->filter = wanted.filter;
    live->tee.path = wanted.save;
    AUX_TRY_ALLOC(!wanted.events || AUX_PUSH(&options->events, wanted.events));
    if (wanted.command)
        options->target.command = copy_command(live, wanted.command);
    AUX_TRY_ALLOC(wanted.command ? options->target.command != NULL
                                 : AUX_PUSH(&options->target.pids, wanted.pid));
    return NULL;
}

/* The copy is opened before the command can run, so a bad path runs nothing. */
static struct aux_error *start(struct aux_live *live, const struct aux_live_options *given)
{
    AUX_TRY(read_options(live, given));
    AUX_TRY(make_stream(&live->stream, &live->options.output));
    if (live->tee.path)
        AUX_TRY(insert_tee(live));
    AUX_TRY(start_thread(&live->thread, record, live));
    TEMP_FAILURE_RETRY(sem_wait(&live->created));
    return live->recorder ? NULL : aux_live_take_error(live);
}

struct aux_error *aux_live_start(const struct aux_live_options *given, const char *buildid_dir,
                                 struct aux_live **result, int *stream)
{
    struct aux_live *live = *result = malloc(sizeof *live);
    AUX_TRY_ALLOC(live);
    *live = (struct aux_live){
        .options = {.output = -1,
                    .output_name = "the live recording",
                    .pipe_form = true,
                    .buildid_dir = buildid_dir},
        .tee = {.input = -1, .output = -1, .file = -1},
        .stream = -1,
        .wait_status = -1,
    };
    sem_init(&live->created, 0, 0);
    sem_init(&live->released, 0, 0);
    AUX_TRY(start(live, given));
    *stream = live->stream;
    return NULL;
}

void aux_live_destroy(struct aux_live *live)
{
    if (!live)
        return;
    aux_live_stop(live, SIGKILL);
    shut(&live->stream);
    sem_post(&live->released);
    join(&live->thread);
    shut(&live->options.output);
    join(&live->tee.thread);
    shut(&live->tee.input);
    shut(&live->tee.output);
    if (live->tee.file >= 0)
        close(live->tee.file);
    sem_destroy(&live->created);
    sem_destroy(&live->released);
    aux_error_destroy(live->error);
    free(live->options.events.items);
    free(live->options.target.pids.items);
    aux_arena_deinit(&live->arena);
    free(live);
}

void aux_live_stop(struct aux_live *live, int signal)
{
    if (live->recorder && signal >= 0 && signal < NSIG)
        aux_recorder_stop(live->recorder, signal);
}

struct aux_error *aux_live_take_error(struct aux_live *live)
{
    return atomic_exchange(&live->error, NULL);
}

int aux_live_wait_status(const struct aux_live *live)
{
    return live->wait_status;
}
