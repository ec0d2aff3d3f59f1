#include "cli/cli.h"
#include "cli/output.h"
#include "cli/reader.h"
#include "cli/unmatched.h"
#include "export/calls_report.h"

enum {
    KEY_JSON = CLI_FIRST_KEY,
    KEY_BINARY,
    KEY_TOP,
    KEY_WHY,
    KEY_NO_WHY,
    KEY_OUTERMOST,
    KEY_INSTRUCTIONS,

    DEFAULT_TOP = 5,
    MOST_TOP = 10000,
};

static const struct argp_option options[] = {
    {"binary", KEY_BINARY, "FILE", 0, "Only the function in the binary with this path or name", 0},
    {"top", KEY_TOP, "N", 0, "List the N slowest calls (default: 5)", 0},
    {"why", KEY_WHY, "N", 0, "Explain the Nth slowest call (default: 1)", 0},
    {"no-why", KEY_NO_WHY, NULL, 0, "Explain no call", 0},
    {"outermost", KEY_OUTERMOST, NULL, 0, "Leave out the inner calls of a recursion", 0},
    {"instructions", KEY_INSTRUCTIONS, NULL, 0, "Measure in instructions, and not in time", 0},
    {"json", KEY_JSON, NULL, 0, "Print JSON", 0},
    {0},
};

struct command {
    struct aux_calls_options options;
    bool json;
    struct aux_calls calls;
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct command *command = state->input;
    struct aux_calls_options *wanted = &command->options;
    switch (key) {
    case KEY_BINARY:
        wanted->binary = cli_parse_names("--binary", argument);
        break;
    case KEY_TOP:
        wanted->top = cli_parse_count("--top", argument, MOST_TOP);
        break;
    case KEY_WHY:
        wanted->explain = cli_parse_count("--why", argument, MOST_TOP);
        break;
    case KEY_NO_WHY:
        wanted->explain = 0;
        break;
    case KEY_OUTERMOST:
        wanted->outermost = true;
        break;
    case KEY_INSTRUCTIONS:
        wanted->in_instructions = true;
        break;
    case KEY_JSON:
        command->json = true;
        break;
    case ARGP_KEY_ARG:
        if (wanted->function)
            cli_refuse_usage(
                "calls takes one FUNCTION, and not also \"%s\"; to name the input, use -i FILE",
                argument);
        wanted->function = cli_parse_function(argument);
        break;
    case ARGP_KEY_END:
        if (!wanted->function)
            cli_refuse_usage("name a FUNCTION; `auxtrace report` lists those that ran");
        wanted->top = AUX_MAX(wanted->top, wanted->explain);
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static const struct argp argp = {
    .options = options,
    .parser = parse_option,
    .args_doc = "FUNCTION",
    .doc = "Measure every call of a function, and say why the slowest was slow."
           "\vExamples:\n"
           "  # The latency of each request, and why the slowest was slow\n"
           "  auxtrace calls handle_request\n"
           "  # Explain the third slowest, by instructions and not by time\n"
           "  auxtrace calls handle_request --instructions --why 3",
};

static struct aux_error *run(struct cli_reader *reader, struct command *command)
{
    struct aux_calls *calls = &command->calls;
    AUX_TRY(cli_reader_prepare(reader, false));
    reader->options.keeps_records = true;
    AUX_TRY(aux_calls_compute(calls, reader->session, &reader->selection, &reader->run,
                              &command->options));
    cli_progress_end(&reader->progress);
    if (!calls->has_flow)
        return cli_nothing_decoded(reader, ", so there is no call to measure");
    reader->shows_times = !calls->in_instructions;
    struct aux_text text = {0};
    (command->json ? aux_calls_json : aux_calls_text)(calls, &text);
    return cli_print_to(NULL, reader->session, &text);
}

int cli_calls(int argc, char **argv)
{
    struct cli_reader reader = {0};
    struct command command = {.options = {.top = DEFAULT_TOP, .explain = 1}};
    cli_reader_parse(&reader, &argp, &command, argc, argv);
    const int status = cli_reader_finish(&reader, &command.calls.gaps, run(&reader, &command));
    aux_calls_deinit(&command.calls);
    return status;
}
