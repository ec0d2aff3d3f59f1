#include "shard/merge.h"

#include "cli/cli.h"
#include "cli/help.h"
#include "cli/search_options.h"
#include "cli/shard.h"
#include "cli/signals.h"

enum {
    KEY_STRICT = CLI_FIRST_KEY,
    KEY_PACK,
};

static const struct argp_option options[] = {
    {"output", 'o', "FILE", 0, "Write to FILE, in place of stdout", 0},
    {"strict", KEY_STRICT, NULL, 0, "Exit with status 3 if a trace has gaps or is damaged", 0},
    {"pack", KEY_PACK, "FILE", 0, "Look for binaries in a file that `auxtrace pack` made", 0},
    {0},
};

static const struct {
    const char *name;
    int (*run)(struct cli_reader *reader, int argc, char **argv);
} commands[] = {{"stats", cli_run_stats}, {"report", cli_run_report}, {"export", cli_run_export}};

struct command {
    struct aux_shard_words paths;
    struct aux_search_path search;
    const char *pack, *output;
    bool strict;
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct command *command = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &command->search;
        return 0;
    case 'o':
        command->output = argument;
        return 0;
    case KEY_STRICT:
        command->strict = true;
        return 0;
    case KEY_PACK:
        command->pack = argument;
        return 0;
    case ARGP_KEY_ARG:
        cli_check_option(AUX_PUSH(&command->paths, argument) ? NULL : aux_error_memory());
        return 0;
    case ARGP_KEY_END:
        AUX_EACH (path, &command->paths)
            cli_check_option(cli_check_output(*path, command->output));
        return 0;
    case ARGP_KEY_NO_ARGS:
        cli_refuse_usage("name the files that --shard K/N wrote");
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_child children[] = {
    {&cli_binaries_argp, 0,
     "Finding binaries, for edge counts (default: where the shards did):", 1},
    {.argp = &cli_help_argp},
    {0},
};

static const struct argp argp = {
    .options = options,
    .parser = parse_option,
    .args_doc = "SHARD...",
    .doc = "Join all the shards of a trace, or the --shard 1/1 of many traces, into what their "
           "command would have written."
           "\vExamples:\n"
           "  # Join what `export --format lcov --shard K/2 -o K.shard` wrote\n"
           "  auxtrace merge 1.shard 2.shard -o coverage.info",
    .children = children,
};

static int finish_command(const struct command *command, struct aux_shard_merge *merge)
{
    const struct aux_shard_file *first = &merge->files.items[0];
    const struct aux_shard_words *words = &first->head.command;
    struct cli_reader reader = {.merged = &merge->sum.result,
                                .session = &merge->sum.session,
                                .output = command->output ? command->output : "-",
                                .strict = command->strict || merge->strict};
    for (size_t i = 0; i < AUX_COUNT(commands); i++)
        if (strcmp(words->items[0], commands[i].name) == 0)
            return commands[i].run(&reader, (int)words->count, (char **)words->items);
    return cli_finish(aux_error_create(AUX_ERROR_UNSUPPORTED,
                                       "%s is from `%s`, which this auxtrace cannot merge",
                                       first->path, words->items[0]));
}

int cli_merge(int argc, char **argv)
{
    struct command command = {0};
    if (argp_parse(&argp, argc, argv, ARGP_NO_HELP, NULL, &command))
        return cli_finish(aux_error_memory());
    cli_explain_bus_errors();
    const struct aux_shard_places places = {.pack = command.pack,
                                            .symfs = command.search.symfs,
                                            .buildid_dir = command.search.buildid_dir};
    struct aux_shard_merge merge = {0};
    struct aux_error *error = aux_shard_merge(&merge, &command.paths, places);
    const int status = error ? cli_finish(error) : finish_command(&command, &merge);
    aux_shard_merge_deinit(&merge);
    free(command.paths.items);
    return status;
}
