#include "export/export.h"

#include "cli/amount.h"
#include "cli/cli.h"
#include "cli/results.h"
#include "cli/shard.h"
#include "cli/unmatched.h"

#include <unistd.h>

enum {
    KEY_FORMAT = CLI_FIRST_KEY,
    KEY_BINARY,
    KEY_MAX_SIZE,
};

static const struct argp_option options[] = {
    {"format", KEY_FORMAT, "FORMAT", 0, "One of the formats below", 0},
    {"output", 'o', "FILE", 0, "Write to FILE, or to stdout for -", 0},
    {"binary", KEY_BINARY, "FILE", 0, "The program or library to describe, by its path or its name",
     0},
    {"max-size", KEY_MAX_SIZE, "SIZE", 0, "Keep a timeline within SIZE, as in 20M", 0},
    {0},
};

struct command {
    const char *format, *output;
    struct aux_export job;
    struct aux_edges edges; /* This and the profile are only for `merge`. */
    struct aux_profile profile;
};

static bool is_format(const char *text)
{
    for (size_t i = 0; aux_export_format_at(i); i++)
        if (strcmp(aux_export_format_at(i)->name, text) == 0)
            return true;
    return false;
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct command *command = state->input;
    switch (key) {
    case KEY_FORMAT:
        command->format = argument;
        return 0;
    case 'o':
        return 0;
    case KEY_BINARY:
        command->job.binary = cli_parse_names("--binary", argument);
        return 0;
    case KEY_MAX_SIZE:
        command->job.max_size =
            cli_parse_size(argument, 1, 0x1p50, "--max-size takes a size, as in 20M");
        return 0;
    case ARGP_KEY_ARG:
        if (is_format(argument))
            cli_refuse_usage("to choose the format, give --format %s", argument);
        return ARGP_ERR_UNKNOWN;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

/* argp frees what this returns, unless that is `text` itself. */
static char *list_formats(int key, const char *text, void *input)
{
    (void)input;
    if (key != ARGP_KEY_HELP_POST_DOC)
        return (char *)text;
    struct aux_text list = {0};
    aux_text_add(&list, "Formats:\n");
    const struct aux_export_format *format;
    for (size_t i = 0; (format = aux_export_format_at(i)); i++)
        aux_text_printf(&list, "  %-14s%s\n", format->name, format->summary);
    aux_text_printf(&list, "\n%s", text);
    char *result = strdup(aux_text_string(&list));
    aux_text_deinit(&list);
    return result;
}

static const struct argp argp = {
    .options = options,
    .parser = parse_option,
    .help_filter = list_formats,
    .doc = "Write what ran as a file for another tool."
           "\vExamples:\n"
           "  # A timeline to open in a browser\n"
           "  auxtrace export --format html -o trace.html\n"
           "  # The coverage of one program\n"
           "  auxtrace export --format lcov --binary program -o coverage.info",
};

static struct aux_error *check_usage(const struct command *command,
                                     const struct aux_export_format *format)
{
    if (!command->output || !*command->output)
        return aux_error_create(AUX_ERROR_USAGE,
                                "export needs a file to write: give -o FILE, or -o - for stdout");
    if (command->job.binary && !(format->traits & AUX_EXPORT_TAKES_BINARY))
        return aux_error_create(AUX_ERROR_USAGE, "--format %s has no --binary", format->name);
    if (command->job.max_size && !(format->traits & AUX_EXPORT_TAKES_MAX_SIZE))
        return aux_error_create(AUX_ERROR_USAGE, "--format %s has no --max-size", format->name);
    if (format->traits & AUX_EXPORT_IS_NOT_TEXT && cli_is_stdout(command->output) &&
        isatty(STDOUT_FILENO))
        return aux_error_create(AUX_ERROR_USAGE,
                                "--format %s is not text, and stdout is a terminal: give -o FILE",
                                format->name);
    return NULL;
}

static struct aux_error *write_output(struct command *command,
                                      const struct aux_export_format *format)
{
    struct cli_output output;
    AUX_TRY(cli_output_open(&output, command->output));
    command->job.writer = output.writer;
    return cli_output_close(&output, command->job.session, aux_export_write(&command->job, format));
}

static void tell_remarks(struct aux_text *remarks)
{
    for (const char *line = aux_text_string(remarks); *line;) {
        const size_t length = strcspn(line, "\n");
        cli_note("%.*s", (int)length, line);
        line += length + (line[length] == '\n');
    }
}

static struct aux_error *take_merged(struct cli_reader *reader, struct command *command,
                                     const struct aux_export_format *format)
{
    struct aux_export *job = &command->job;
    job->edges = &command->edges;
    job->profile = &command->profile;
    return format->from_edges
               ? cli_count_edges(reader, &command->edges, &job->gaps)
               : cli_compute_profile(reader, &command->profile, AUX_DETAIL_INLINES, &job->gaps);
}

static struct aux_error *run(struct cli_reader *reader, struct command *command)
{
    const struct aux_export_format *format;
    AUX_TRY(aux_export_find_format(command->format, &format));
    AUX_TRY(check_usage(command, format));
    if (format->write && (reader->shard.count || reader->merged))
        return aux_error_create(AUX_ERROR_USAGE, "--format %s has no --shard", format->name);
    if (reader->shard.count)
        return cli_shard_write(
            reader, (struct cli_shard_order){.content = format->from_edges
                                                            ? AUX_SHARD_EDGES
                                                            : AUX_SHARD_STACKS_WITH_INLINES});
    if (reader->merged)
        AUX_TRY(take_merged(reader, command, format));
    AUX_TRY(cli_reader_prepare(reader, cli_is_stdout(command->output)));
    reader->shows_times = format->traits & AUX_EXPORT_SHOWS_TIMES;
    command->job.session = reader->session;
    command->job.selection = &reader->selection;
    command->job.run = &reader->run;
    struct aux_error *error = write_output(command, format);
    cli_progress_end(&reader->progress);
    if (!error)
        tell_remarks(&command->job.remarks);
    else if (error->code == AUX_ERROR_INPUT && reader->session->loaded)
        cli_warn_if_unmatched(reader);
    return error;
}

int cli_run_export(struct cli_reader *reader, int argc, char **argv)
{
    struct command command = {0};
    cli_shard_parse(reader, &argp, &command, argc, argv);
    command.output = reader->output;
    const int status = cli_reader_finish(reader, &command.job.gaps, run(reader, &command));
    aux_export_deinit(&command.job);
    aux_edges_deinit(&command.edges);
    aux_profile_deinit(&command.profile);
    return status;
}

int cli_export(int argc, char **argv)
{
    return cli_run_export(&(struct cli_reader){0}, argc, argv);
}
