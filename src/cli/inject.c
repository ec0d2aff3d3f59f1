#include "export/inject.h"
#include "cli/cli.h"
#include "cli/itrace.h"
#include "cli/reader.h"
#include "cli/signals.h"
#include "cli/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    KEY_ITRACE = CLI_FIRST_KEY,
    KEY_STRIP,
};

static const struct argp_option options[] = {
    {"output", 'o', "FILE", 0, "Write FILE, or stdout for - (the default)", 0},
    {"itrace", KEY_ITRACE, "LETTERS", OPTION_ARG_OPTIONAL,
     "Replace the trace with these samples; `auxtrace script --help` lists the letters "
     "(default: " AUX_ITRACE_FOR_INJECT ")",
     0},
    {"strip", KEY_STRIP, NULL, 0, "Leave out the file's own samples and context switches", 0},
    {"jit", 'j', "N", OPTION_ARG_OPTIONAL | OPTION_HIDDEN, NULL, 0},
    {0},
};

struct request {
    const char *output;
    bool decodes, names_letters;
    struct aux_inject_options inject;
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct request *request = state->input;
    switch (key) {
    case 'o':
        request->output = argument;
        break;
    case KEY_ITRACE:
        request->decodes = true;
        request->names_letters = argument;
        cli_parse_itrace(argument ? argument : AUX_ITRACE_FOR_INJECT, &request->inject.itrace);
        break;
    case KEY_STRIP:
        request->inject.strip = true;
        break;
    case 'j':
        cli_refuse_usage("inject does not support -j, which in perf is --jit: jitdump files are "
                         "read directly. For the number of threads, use --jobs N");
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static const struct argp argp = {
    .options = options,
    .parser = parse_option,
    .doc = "Write a perf.data with samples in place of the trace, for perf and its tools to read. "
           "Without --itrace, copy the input, from any form to file or pipe form."
           "\vExamples:\n"
           "  # A sample each 1,000 instructions, with its last branches\n"
           "  auxtrace inject --itrace=i1000il --strip -o branches.data",
};

/* perf's inject reads its standard input by default. */
static void warn_of_unread_pipe(const struct cli_reader *reader)
{
    struct stat status;
    if (!reader->names_input && !fstat(STDIN_FILENO, &status) && S_ISFIFO(status.st_mode))
        cli_warn("the input is %s; to read the pipe instead, give -i -", reader->options.input);
}

static struct aux_error *check_request(const struct cli_reader *reader,
                                       const struct request *request)
{
    const bool filters = cli_reader_filters(reader);
    if (reader->options.raw_format && strcmp(reader->options.raw_format, "etm") != 0)
        return aux_error_create(
            AUX_ERROR_USAGE,
            "inject needs a perf.data, and does not support --raw for this format");
    if (!request->decodes && (request->inject.strip || filters))
        return aux_error_create(AUX_ERROR_USAGE, "%s needs --itrace",
                                filters ? "a filter" : "--strip");
    if (cli_is_stdout(request->output) && isatty(STDOUT_FILENO))
        return aux_error_create(AUX_ERROR_USAGE,
                                "the output is not text: name a file with -o, or pipe it to perf");
    return cli_check_output(reader->options.input, request->output);
}

static struct aux_error *convert(struct cli_reader *reader, const struct request *request,
                                 struct aux_data_output output, struct aux_gap_log *gaps)
{
    if (!request->decodes && !reader->session->recording)
        return aux_error_create(AUX_ERROR_USAGE,
                                "the input has no records to copy, so it needs --itrace");
    if (!request->decodes)
        return aux_inject_copy(reader->session->recording, &output);
    AUX_TRY(aux_inject_write(reader->session, &reader->selection, &request->inject, &reader->run,
                             &output, gaps));
    if (request->names_letters)
        cli_warn_of_sampling(reader->session, &request->inject.itrace);
    return NULL;
}

static struct aux_error *write_to(struct cli_reader *reader, const struct request *request,
                                  struct aux_data_output output, struct aux_gap_log *gaps)
{
    return aux_session_verify(reader->session, convert(reader, request, output, gaps));
}

static struct aux_error *write_file(struct cli_reader *reader, const struct request *request,
                                    struct aux_gap_log *gaps)
{
    struct aux_draft *draft;
    AUX_TRY(cli_draft_open(request->output, &draft));
    const struct aux_data_output output = {.descriptor = draft->fd, .name = request->output};
    return cli_draft_close(write_to(reader, request, output, gaps));
}

static struct aux_error *run(struct cli_reader *reader, const struct request *request,
                             struct aux_gap_log *gaps)
{
    AUX_TRY(check_request(reader, request));
    warn_of_unread_pipe(reader);
    reader->options.ignore_clock = request->inject.itrace.timeless;
    reader->options.trust_clock |= request->inject.itrace.trusts_clock;
    AUX_TRY(cli_reader_prepare(reader, false));
    reader->shows_times = request->decodes;
    struct aux_data_output output = {STDOUT_FILENO, "the output", .pipe_form = true};
    if (cli_is_stdout(request->output))
        return write_to(reader, request, output, gaps);

    struct stat status;
    if (stat(request->output, &status) || S_ISREG(status.st_mode))
        return write_file(reader, request, gaps);
    output.name = request->output;
    output.descriptor = open(request->output, O_WRONLY | O_CLOEXEC);
    if (output.descriptor < 0)
        return aux_error_system(errno, "cannot open %s", request->output);
    struct aux_error *error = write_to(reader, request, output, gaps);
    close(output.descriptor);
    return error;
}

int cli_inject(int argc, char **argv)
{
    struct cli_reader reader = {.unlisted = CLI_TOPIC_BARE | CLI_TOPIC_MEMORY};
    struct request request = {.output = "-"};
    cli_reader_parse(&reader, &argp, &request, argc, argv);
    struct aux_gap_log gaps = {0};
    const int status = cli_reader_finish(&reader, &gaps, run(&reader, &request, &gaps));
    aux_gap_log_deinit(&gaps);
    return status;
}
