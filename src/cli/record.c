#include "cli/record.h"

#include "cli/cli.h"
#include "cli/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    PATIENCE_SECONDS = 2
};

static const int HANDLED[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR2};

/* For the signal handler, which can be given nothing. */
static struct aux_recorder *_Atomic running;
static _Atomic time_t last_stop;
static volatile sig_atomic_t stops;

/* Signals that come far apart count as one, since a command such as a shell may handle each. */
static int count_stop(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    stops = now.tv_sec - last_stop <= PATIENCE_SECONDS ? stops + 1 : 1;
    last_stop = now.tv_sec;
    return stops;
}

static void handle_signal(int number, siginfo_t *info, void *context)
{
    (void)context;
    struct aux_recorder *recorder = running;
    if (!recorder)
        return;
    if (number == SIGUSR2) {
        aux_recorder_request_snapshot(recorder);
        return;
    }
    /* What comes from the terminal has reached the command too. */
    const int first = info->si_code == SI_KERNEL && number != SIGHUP ? 0 : number;
    const int count = count_stop();
    /* The recorder may be stuck on an output that nobody reads. The command dies with us. */
    if (count > 2)
        _exit(128 + number);
    aux_recorder_stop(recorder, count > 1 ? SIGKILL : first);
}

/* A signal that we were told to ignore, as by nohup, stays ignored for us and for the command. */
static void handle_signals(struct aux_recorder *recorder)
{
    running = recorder;
    struct sigaction action = {.sa_sigaction = handle_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigfillset(&action.sa_mask);
    for (size_t i = 0; i < AUX_COUNT(HANDLED); i++) {
        struct sigaction before;
        if (sigaction(HANDLED[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(HANDLED[i], &action, NULL);
    }
}

/* Removes what an earlier --kcore made. A folder that holds anything else stays. */
static void remove_old_output(const char *path)
{
    static const char *const parts[] = {
        "/data", "/kcore_dir/kcore", "/kcore_dir/kallsyms", "/kcore_dir/modules", "/kcore_dir", ""};
    char part[PATH_MAX + 32];
    struct stat status;
    snprintf(part, sizeof part, "%s/kcore_dir", path);
    if (lstat(path, &status) || !S_ISDIR(status.st_mode) || access(part, F_OK)) {
        unlink(path);
        return;
    }
    for (size_t i = 0; i < AUX_COUNT(parts); i++) {
        snprintf(part, sizeof part, "%s%s", path, parts[i]);
        remove(part);
    }
}

static struct aux_error *keep_as_old(const char *path, const struct stat *status)
{
    char other[PATH_MAX + 16];
    snprintf(other, sizeof other, "%s/kcore_dir", path);
    if (S_ISDIR(status->st_mode) && access(other, F_OK))
        return aux_error_create(AUX_ERROR_USAGE, "%s is a folder: give -o the name of a file",
                                path);
    snprintf(other, sizeof other, "%s.old", path);
    remove_old_output(other);
    return rename(path, other) ? aux_error_system(errno, "cannot keep %s as %s", path, other)
                               : NULL;
}

static bool is_stream(const char *path)
{
    struct stat status;
    return strcmp(path, "-") == 0 ||
           (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

/* A link to our stdout, such as /dev/stdout, is not ours to rename. */
static bool is_stdout(const char *path)
{
    struct stat link, named, own;
    return strcmp(path, "-") == 0 || (lstat(path, &link) == 0 && S_ISLNK(link.st_mode) &&
                                      stat(path, &named) == 0 && fstat(STDOUT_FILENO, &own) == 0 &&
                                      named.st_dev == own.st_dev && named.st_ino == own.st_ino);
}

static struct aux_error *open_output(struct cli_record *record)
{
    struct aux_record_options *options = &record->options;
    if (options->target.stdout_to_stderr) {
        options->output = STDOUT_FILENO;
        return NULL;
    }
    struct stat status;
    if (!options->pipe_form && lstat(record->output, &status) == 0)
        AUX_TRY(keep_as_old(record->output, &status));
    if (record->kcore && mkdir(record->output, 0700))
        return aux_error_system(errno, "cannot make the folder %s", record->output);
    char path[PATH_MAX + 16];
    snprintf(path, sizeof path, "%s%s", record->output, record->kcore ? "/data" : "");
    options->output =
        open(path, O_WRONLY | O_CLOEXEC | (options->pipe_form ? 0 : O_CREAT | O_EXCL), 0600);
    return options->output < 0 ? aux_error_system(errno, "cannot write %s", path) : NULL;
}

static struct aux_error *plan_output(struct cli_record *record, struct aux_text *kcore_dir)
{
    struct aux_record_options *options = &record->options;
    const bool to_stdout = is_stdout(record->output);
    options->target.stdout_to_stderr = to_stdout;
    options->pipe_form = to_stdout || is_stream(record->output);
    options->output_name = to_stdout ? "standard output" : record->output;
    if (to_stdout && isatty(STDOUT_FILENO))
        return aux_error_create(AUX_ERROR_USAGE, "-o - writes binary data: send it down a pipe");
    if (!record->kcore)
        return NULL;
    if (options->pipe_form)
        return aux_error_create(AUX_ERROR_USAGE,
                                "--kcore makes a folder, so it cannot go to a pipe");
    aux_text_printf(kcore_dir, "%s/kcore_dir", record->output);
    options->kcore_dir = aux_text_string(kcore_dir);
    return kcore_dir->failed ? aux_error_memory() : NULL;
}

static bool lacks_room(const struct aux_error *error)
{
    return error->errnum == ENOSPC || error->errnum == EDQUOT || error->errnum == EFBIG;
}

/* The last recording is moved aside only once this one is sure to start. */
static struct aux_error *run(struct cli_record *record, struct aux_recorder *recorder, int *status)
{
    AUX_TRY(open_output(record));
    handle_signals(recorder);
    struct aux_record_report report = aux_recorder_report(recorder);
    if (!record->quiet)
        cli_record_tell_unit(&report, record->options.unit);
    struct aux_error *error =
        aux_recorder_run(recorder, record->quiet ? NULL : cli_record_tell_snapshot, recorder);
    /* A network file system may tell of a full disk only now. */
    if (!record->options.target.stdout_to_stderr && close(record->options.output) && !error)
        error = aux_error_system(errno, "cannot write %s", record->output);
    report = aux_recorder_report(recorder);
    if (error && report.started && lacks_room(error))
        cli_warn("the recording ends here, and what it holds can be read; to need less room, use "
                 "-S or --filter");
    AUX_TRY(error);

    cli_record_tell_problems(&report, &record->options);
    if (!record->quiet)
        cli_record_tell_totals(&report, record->options.output_name);
    *status = WIFSIGNALED(report.wait_status) ? 128 + WTERMSIG(report.wait_status)
                                              : WEXITSTATUS(report.wait_status);
    return NULL;
}

static int record_and_report(struct cli_record *record)
{
    struct aux_text kcore_dir = {0};
    struct aux_recorder *recorder = NULL;
    int status = CLI_RECORD_FAILED;
    struct aux_error *error = plan_output(record, &kcore_dir);
    if (!error)
        error = aux_recorder_create(&record->options, &recorder);
    if (!error)
        error = run(record, recorder, &status);
    running = NULL;
    aux_recorder_destroy(recorder);
    aux_text_deinit(&kcore_dir);
    return cli_finish(error) == CLI_USAGE ? CLI_USAGE : status;
}

/* Or our messages would go into whatever we opened next. The command finds them closed. */
static void fill_closed_standard_descriptors(void)
{
    int descriptor;
    do
        descriptor = open("/dev/null", O_RDWR | O_CLOEXEC);
    while (descriptor >= 0 && descriptor <= STDERR_FILENO);
    if (descriptor >= 0)
        close(descriptor);
}

int cli_record(int argc, char **argv)
{
    struct cli_record record;
    cli_record_parse(&record, argc, argv);
    fill_closed_standard_descriptors();
    signal(SIGCHLD, SIG_DFL); /* If it were ignored, the command's status would be lost. */
    const int status = record.check ? cli_record_check(&record) : record_and_report(&record);
    free(record.options.target.pids.items);
    free(record.options.target.tids.items);
    free(record.options.target.cpus.items);
    free(record.options.events.items);
    aux_text_deinit(&record.cache_path);
    aux_text_deinit(&record.filters);
    return status;
}
