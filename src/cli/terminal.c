#include "cli/terminal.h"

#include "base/file.h"
#include "cli/cli.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static const double FIRST_PROGRESS_SECONDS = 0.5;
static const double PROGRESS_SECONDS = 0.1;

struct aux_error *cli_write(const char *data, size_t size)
{
    return aux_write_all(STDOUT_FILENO, data, size)
               ? NULL
               : aux_error_system(errno, "cannot write the output");
}

static struct aux_error *write_stdout(void *self, const char *data, size_t size)
{
    (void)self;
    return cli_write(data, size);
}

const struct aux_writer cli_stdout = {write_stdout, NULL};

struct aux_error *cli_print(struct aux_text *text)
{
    struct aux_error *error = aux_text_flush(text, &cli_stdout);
    aux_text_deinit(text);
    return error;
}

static void say(const char *prefix, const char *message)
{
    struct aux_text text = {0};
    aux_text_printf(&text, "auxtrace: %s", prefix);
    aux_text_escape(&text, message);
    aux_text_add(&text, "\n");
    const char *line = aux_text_string(&text);
    if (text.failed)
        line = "auxtrace: out of memory\n";
    aux_write_all(STDERR_FILENO, line, strlen(line));
    aux_text_deinit(&text);
}

static AUX_PRINTF(2, 0) void say_formatted(const char *prefix, const char *format,
                                           va_list arguments)
{
    char *message;
    const int length = vasprintf(&message, format, arguments);
    say(prefix, length < 0 ? "out of memory" : message);
    if (length >= 0)
        free(message);
}

void cli_warn(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say_formatted("warning: ", format, arguments);
    va_end(arguments);
}

void cli_warn_text(struct aux_text *text)
{
    const char *message = aux_text_string(text);
    say("warning: ", text->failed ? "out of memory" : message);
    aux_text_deinit(text);
}

void cli_note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say_formatted("", format, arguments);
    va_end(arguments);
}

bool cli_is_closed_pipe(const struct aux_error *error)
{
    return error && error->errnum == EPIPE;
}

int cli_finish(struct aux_error *error)
{
    int status = CLI_DONE;
    if (error && !cli_is_closed_pipe(error)) {
        say("", error->message);
        status = error->code == AUX_ERROR_USAGE ? CLI_USAGE : CLI_FAILED;
    }
    aux_error_destroy(error);
    return status;
}

static double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

bool cli_progress_begin(struct cli_progress *progress, bool prints_meanwhile)
{
    *progress = (struct cli_progress){.due = seconds_now() + FIRST_PROGRESS_SECONDS};
    return isatty(STDERR_FILENO) && !(prints_meanwhile && isatty(STDOUT_FILENO));
}

void cli_progress_update(void *self, uint64_t done, uint64_t total)
{
    struct cli_progress *progress = self;
    const double now = seconds_now();
    if (now < progress->due)
        return;
    *progress = (struct cli_progress){.due = now + PROGRESS_SECONDS, .drawn = true};
    fprintf(stderr, "decoding: %3.0f%% of %.1f MB\r", 100 * (double)done / (double)total,
            (double)total / 1e6);
}

void cli_progress_end(struct cli_progress *progress)
{
    if (progress->drawn)
        fputs("\033[K", stderr);
    progress->drawn = false;
}
