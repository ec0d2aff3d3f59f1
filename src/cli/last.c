#include "cli/cli.h"
#include "cli/output.h"
#include "cli/reader.h"
#include "cli/unmatched.h"
#include "export/last_report.h"

enum {
    KEY_JSON = CLI_FIRST_KEY,
    KEY_CALLS,
    KEY_BRANCHES,
    KEY_LINES,
    KEY_AT,
    KEY_SNAPSHOT,
    KEY_FULL,

    DEFAULT_COUNT = 20,
    MOST_COUNT = 100000,
};

static const struct argp_option options[] = {
    {"calls", KEY_CALLS, NULL, 0, "Show the last calls (the default)", 0},
    {"branches", KEY_BRANCHES, NULL, 0, "Show the last taken branches", 0},
    {"lines", KEY_LINES, NULL, 0, "Show the last lines of source", 0},
    {"count", 'n', "N", 0, "Show N of them for each thread (default: 20)", 0},
    {"at", KEY_AT, "SECONDS", 0, "End at this time (default: at the crash or the trigger)", 0},
    {"snapshot", KEY_SNAPSHOT, "N", 0, "End at the Nth snapshot that `info` lists", 0},
    {"full", KEY_FULL, NULL, 0, "Decode the whole trace, to get the whole stack", 0},
    {"json", KEY_JSON, NULL, 0, "Print JSON", 0},
    {0},
};

struct command {
    struct aux_last_options options;
    bool json;
    struct aux_last last;
};

static uint64_t parse_time(const char *text)
{
    uint64_t time;
    if (!aux_parse_seconds(text, &time) || !time)
        cli_refuse_usage("--at takes a time in seconds, as in 5.25, and not \"%s\"", text);
    return time;
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct command *command = state->input;
    struct aux_last_options *wanted = &command->options;
    switch (key) {
    case KEY_CALLS:
        wanted->view = AUX_LAST_CALLS;
        break;
    case KEY_BRANCHES:
        wanted->view = AUX_LAST_BRANCHES;
        break;
    case KEY_LINES:
        wanted->view = AUX_LAST_LINES;
        break;
    case 'n':
        wanted->count = cli_parse_count("-n", argument, MOST_COUNT);
        break;
    case KEY_AT:
        wanted->at = parse_time(argument);
        break;
    case KEY_SNAPSHOT:
        wanted->snapshot = cli_parse_count("--snapshot", argument, INT32_MAX);
        break;
    case KEY_FULL:
        wanted->full = true;
        break;
    case KEY_JSON:
        command->json = true;
        break;
    case ARGP_KEY_END:
        if (wanted->at && wanted->snapshot)
            cli_refuse_usage("give --at or --snapshot, and not both");
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static const struct argp argp = {
    .options = options,
    .parser = parse_option,
    .doc = "Show what each thread did last, before a crash, a trigger or a time, and its frames."
           "\vExamples:\n"
           "  # The calls that led to a crash\n"
           "  auxtrace last\n"
           "  # The last 50 lines of source that each thread ran\n"
           "  auxtrace last --lines -n 50",
};

static struct aux_error *run(struct cli_reader *reader, struct command *command)
{
    struct aux_last *last = &command->last;
    AUX_TRY(cli_reader_prepare(reader, false));
    AUX_TRY(aux_last_compute(last, reader->session, &reader->selection, &reader->run,
                             &command->options));
    cli_progress_end(&reader->progress);
    if (!last->threads.count)
        return cli_nothing_decoded(reader, last->until != UINT64_MAX ? " up to that time" : "");
    struct aux_text text = {0};
    (command->json ? aux_last_json : aux_last_text)(last, &text);
    return cli_print_to(NULL, reader->session, &text);
}

int cli_last(int argc, char **argv)
{
    struct cli_reader reader = {0};
    struct command command = {.options.count = DEFAULT_COUNT};
    cli_reader_parse(&reader, &argp, &command, argc, argv);
    const int status = cli_reader_finish(&reader, &command.last.gaps, run(&reader, &command));
    aux_last_deinit(&command.last);
    return status;
}
