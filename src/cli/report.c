#include "cli/annotate.h"
#include "cli/cli.h"
#include "cli/results.h"
#include "cli/shard.h"
#include "cli/unmatched.h"
#include "export/report_json.h"
#include "export/report_text.h"
#include "machine/functions.h"

enum {
    KEY_JSON = CLI_FIRST_KEY,
    KEY_ORDER,
    KEY_TOP,
    KEY_INLINE,
    KEY_NO_INLINE,
    KEY_ANNOTATE,
    KEY_BINARY,
    KEY_STDIO,
};

static const struct argp_option options[] = {
    {"sort", 's', "KEY", 0, "A row for each function (the default), binary, thread or line", 0},
    {"by", 0, NULL, OPTION_ALIAS, NULL, 0},
    {"order", KEY_ORDER, "COLUMN", 0,
     "Order the rows by self (the default), total, self-time, total-time or calls", 0},
    {"top", KEY_TOP, "N", 0, "Show only the first N rows", 0},
    {"call-graph", 'g', NULL, 0, "Show the callers and callees of each row", 0},
    {"no-inline", KEY_NO_INLINE, NULL, 0, "Count inlined code for the function that holds it", 0},
    {"inline", KEY_INLINE, NULL, OPTION_HIDDEN, NULL, 0},
    {"annotate", KEY_ANNOTATE, "FUNCTION", 0,
     "List its instructions beside the source, with how often each ran and branched", 0},
    {"binary", KEY_BINARY, "FILE", 0, "With --annotate: look only in this binary, by path or name",
     0},
    {"json", KEY_JSON, NULL, 0, "Print JSON, with callers and callees", 0},
    {"stdio", KEY_STDIO, NULL, OPTION_HIDDEN, NULL, 0}, /* perf needs it to print text. */
    {0},
};

struct command {
    struct aux_report_options report;
    const char *function, *annotated, *binary;
    size_t top;
    bool json, no_inline;

    struct aux_gap_log gaps;
    struct aux_profile profile;
};

static const struct cli_choice keys[] = {
    {"function", AUX_REPORT_BY_FUNCTION, .is_synonym = false},
    {"sym", AUX_REPORT_BY_FUNCTION, .is_synonym = true},
    {"symbol", AUX_REPORT_BY_FUNCTION, .is_synonym = true},
    {"binary", AUX_REPORT_BY_BINARY, .is_synonym = false},
    {"dso", AUX_REPORT_BY_BINARY, .is_synonym = true},
    {"thread", AUX_REPORT_BY_THREAD, .is_synonym = false},
    {"pid", AUX_REPORT_BY_THREAD, .is_synonym = true},
    {"tid", AUX_REPORT_BY_THREAD, .is_synonym = true},
    {"line", AUX_REPORT_BY_LINE, .is_synonym = false},
    {"srcline", AUX_REPORT_BY_LINE, .is_synonym = true},
    {0},
};

static const struct cli_choice orders[] = {
    {.name = "self", .value = AUX_ORDER_SELF},
    {.name = "total", .value = AUX_ORDER_TOTAL},
    {.name = "self-time", .value = AUX_ORDER_SELF_TIME},
    {.name = "total-time", .value = AUX_ORDER_TOTAL_TIME},
    {.name = "calls", .value = AUX_ORDER_CALLS},
    {0},
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct command *command = state->input;
    switch (key) {
    case 's':
        command->report.key = (enum aux_report_key)cli_parse_choice("--sort", argument, keys);
        return 0;
    case KEY_ORDER:
        command->report.order =
            (enum aux_report_order)cli_parse_choice("--order", argument, orders);
        return 0;
    case KEY_TOP:
        command->top = cli_parse_count("--top", argument, INT32_MAX);
        return 0;
    case 'g':
        command->report.links = true;
        return 0;
    case KEY_INLINE:
    case KEY_NO_INLINE:
        command->no_inline = key == KEY_NO_INLINE;
        return 0;
    case KEY_ANNOTATE:
        command->annotated = cli_parse_names("--annotate", argument);
        return 0;
    case KEY_BINARY:
        command->binary = cli_parse_names("--binary", argument);
        return 0;
    case KEY_JSON:
        command->json = true;
        return 0;
    case KEY_STDIO:
        return 0;
    case ARGP_KEY_ARG:
        if (command->function)
            cli_refuse_usage(
                "report takes one FUNCTION, and not also \"%s\"; to name the input, use -i FILE",
                argument);
        command->function = cli_parse_function(argument);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp argp = {
    .options = options,
    .parser = parse_option,
    .args_doc = "[FUNCTION]",
    .doc = "Print an exact profile: instructions, time and calls. With FUNCTION, print its callers "
           "and callees or, with --sort line, its lines."
           "\vExamples:\n"
           "  # The 20 functions that ran the most instructions\n"
           "  auxtrace report --top 20\n"
           "  # The lines of one function\n"
           "  auxtrace report handle_request --sort line\n"
           "  # Its instructions, and how often each branch was taken\n"
           "  auxtrace report --annotate handle_request",
};

static struct aux_error *check_usage(struct command *command)
{
    const enum aux_report_key key = command->report.key;
    if (command->annotated && (command->function || key != AUX_REPORT_BY_FUNCTION ||
                               command->report.order != AUX_ORDER_SELF || command->report.links ||
                               command->no_inline || command->top != SIZE_MAX))
        return aux_error_create(AUX_ERROR_USAGE,
                                "--annotate lists one function, and has no other "
                                "FUNCTION, --sort, --order, --top, --call-graph or --no-inline");
    if (command->binary && !command->annotated)
        return aux_error_create(AUX_ERROR_USAGE, "--binary goes with --annotate");
    if (command->function && (key == AUX_REPORT_BY_BINARY || key == AUX_REPORT_BY_THREAD))
        return aux_error_create(AUX_ERROR_USAGE, "a report by %s takes no FUNCTION",
                                aux_report_key_name(key));
    if (command->report.links && key == AUX_REPORT_BY_THREAD)
        return aux_error_create(AUX_ERROR_USAGE, "a report by thread has no --call-graph");
    if (command->no_inline && key == AUX_REPORT_BY_LINE)
        return aux_error_create(AUX_ERROR_USAGE, "a report by line has no --no-inline");
    command->report.links |= command->json || (command->function && key == AUX_REPORT_BY_FUNCTION);
    return NULL;
}

static enum aux_detail detail_of(const struct command *command)
{
    const enum aux_report_key key = command->report.key;
    return key == AUX_REPORT_BY_LINE                              ? AUX_DETAIL_LINES
           : key == AUX_REPORT_BY_FUNCTION && !command->no_inline ? AUX_DETAIL_INLINES
                                                                  : AUX_DETAIL_FUNCTIONS;
}

/* An inlined function, or one with no symbol, is known only by the name in its row. */
static struct aux_error *keep_function(struct aux_report *report, const struct cli_reader *reader,
                                       const char *function)
{
    struct aux_named_functions found = {0};
    struct aux_error *error = cli_find_functions(reader, function, NULL, &found);
    struct aux_error *among_rows = aux_report_keep(report, function, &found);
    free(found.items);
    if (among_rows || report->rows.count) {
        aux_error_destroy(error);
        return among_rows;
    }
    return error ? error
                 : aux_error_create(AUX_ERROR_INPUT, "%s did not run in what was decoded of %s",
                                    function, reader->session->name);
}

static struct aux_error *print(struct aux_report *report, const struct command *command,
                               const struct cli_reader *reader)
{
    AUX_TRY(aux_report_compute(report, &command->profile, command->report));
    const enum aux_report_order order = command->report.order;
    if (!report->total.time && (order == AUX_ORDER_SELF_TIME || order == AUX_ORDER_TOTAL_TIME))
        return aux_error_create(AUX_ERROR_INPUT,
                                "no time passes in what was decoded of %s, so --order cannot go by "
                                "it; order by self, total or calls",
                                reader->session->name);
    if (command->function)
        AUX_TRY(keep_function(report, reader, command->function));
    struct aux_text text = {0};
    if (command->json)
        aux_report_json(report, command->top, command->gaps.count, &text);
    else
        aux_report_text(report, command->top, &text);
    return cli_print_to(reader->output, reader->session, &text);
}

static bool has_lines(const struct aux_profile *profile)
{
    AUX_EACH (site, &profile->sites)
        if (*site->file)
            return true;
    return false;
}

static struct cli_shard_order order_of(const struct command *command)
{
    if (command->annotated)
        return (struct cli_shard_order){AUX_SHARD_EDGES, command->annotated, command->binary};
    return (struct cli_shard_order){cli_shard_stacks(detail_of(command)), command->function, NULL};
}

static struct aux_error *run(struct cli_reader *reader, struct command *command)
{
    AUX_TRY(check_usage(command));
    if (reader->shard.count)
        return cli_shard_write(reader, order_of(command));
    AUX_TRY(cli_reader_prepare(reader, false));
    if (command->annotated)
        return cli_annotate(reader, command->annotated, command->binary, command->json,
                            &command->gaps);
    AUX_TRY(cli_compute_profile(reader, &command->profile, detail_of(command), &command->gaps));
    cli_progress_end(&reader->progress);
    if (!aux_profile_total(&command->profile).instructions)
        return cli_nothing_decoded(reader, ", so there is nothing to report");
    if (command->report.key == AUX_REPORT_BY_LINE && !has_lines(&command->profile))
        cli_warn("no code that ran has a line table, so the rows are functions; build with -g");
    struct aux_report report = {0};
    struct aux_error *error = print(&report, command, reader);
    aux_report_deinit(&report);
    return error;
}

int cli_run_report(struct cli_reader *reader, int argc, char **argv)
{
    struct command command = {.top = SIZE_MAX};
    cli_shard_parse(reader, &argp, &command, argc, argv);
    const int status = cli_reader_finish(reader, &command.gaps, run(reader, &command));
    aux_profile_deinit(&command.profile);
    aux_gap_log_deinit(&command.gaps);
    return status;
}

int cli_report(int argc, char **argv)
{
    return cli_run_report(&(struct cli_reader){0}, argc, argv);
}
