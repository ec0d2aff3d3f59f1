#include "shard/merge.h"

#include "cli/cli.h"
#include "cli/help.h"
#include "cli/shard.h"
#include "cli/signals.h"

enum {
    KEY_STRICT = CLI_FIRST_KEY,
    KEY_SYMFS,
    KEY_BUILDID_DIR,
    KEY_PACK,
};

static const struct argp_option options[] = {
    {"output", 'o', "FILE", 0, "Write to FILE, in place of stdout", 0},
    {"strict", KEY_STRICT, NULL, 0, "Exit with status 3 if a trace has gaps or is damaged", 0},
    {.doc = "Finding binaries, for edge counts (default: where the shards did):"},
    {"symfs", KEY_SYMFS, "DIR", 0, "Look for binaries under DIR", 0},
    {"buildid-dir", KEY_BUILDID_DIR, "DIR", 0, "perf's build-id cache", 0},
    {"pack", KEY_PACK, "FILE", 0, "Look in a file that `auxtrace pack` made", 0},
    {0},
};

static const struct {
    const char *name;
    int (*run)(struct cli_reader *reader, int argc, char **argv);
} commands[] = {{"stats", cli_run_stats}, {"report", cli_run_report}, {"export", cli_run_export}};

struct command {
    struct aux_shard_words paths;
    struct aux_shard_places places;
    const char *output;
    bool strict;
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct command *command = state->input;
    switch (key) {
    case 'o':
        command->output = argument;
        return 0;
    case KEY_STRICT:
        command->strict = true;
        return 0;
    case KEY_SYMFS:
        command->places.symfs = cli_parse_folder("--symfs", argument);
        return 0;
    case KEY_BUILDID_DIR:
        command->places.buildid_dir = cli_parse_folder("--buildid-dir", argument);
        return 0;
    case KEY_PACK:
        command->places.pack = argument;
        return 0;
    case ARGP_KEY_ARG:
        cli_check_option(AUX_PUSH(&command->paths, argument) ? NULL : aux_error_memory());
        return 0;
    case ARGP_KEY_END:
        AUX_EACH (path, &command->paths)
            cli_check_option(cli_check_output(*path, command->output));
        return 0;
    case ARGP_KEY_NO_ARGS:
        argp_error(state, "name the files that --shard K/N wrote");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp argp = {
    .options = options,
    .parser = parse_option,
    .args_doc = "SHARD...",
    .doc = "Join all the shards of a trace, or the --shard 1/1 of many traces, into what their "
           "command would have written."
           "\vExample: auxtrace merge part-*.shard -o coverage.info",
    .children = (const struct argp_child[]){{.argp = &cli_help_argp}, {0}},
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
    struct aux_shard_merge merge = {0};
    struct aux_error *error = aux_shard_merge(&merge, &command.paths, command.places);
    const int status = error ? cli_finish(error) : finish_command(&command, &merge);
    aux_shard_merge_deinit(&merge);
    free(command.paths.items);
    return status;
}
