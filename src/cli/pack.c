#include "cli/cli.h"
#include "cli/reader.h"
#include "cli/signals.h"
#include "machine/contents.h"
#include "session/packing.h"

static const struct argp_option options[] = {
    {"output", 'o', "FILE", 0, "Write the pack to FILE", 0},
    {0},
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    if (key != 'o')
        return ARGP_ERR_UNKNOWN;
    *(char **)state->input = argument;
    return 0;
}

static const struct argp argp = {
    .options = options,
    .parser = parse_option,
    .doc = "Save a trace, with the code and the symbols that it needs, as one file. Every command "
           "takes that file as -i, on any machine."
           "\vExample: auxtrace pack -i perf.data -o trace.pack",
};

static struct aux_error *check_usage(const struct cli_reader *reader, const char *output)
{
    if (!output || strcmp(output, "-") == 0)
        return aux_error_create(AUX_ERROR_USAGE, "pack needs a file to write: give -o FILE");
    if (reader->options.raw_format)
        return aux_error_create(AUX_ERROR_USAGE, "pack takes a perf.data, and has no --raw");
    if (cli_reader_filters(reader))
        return aux_error_create(AUX_ERROR_USAGE,
                                "pack saves the whole trace, and has no --pid, --tid, --cpu, "
                                "--comms or --time; give those when you read the pack");
    return NULL;
}

/* Says whether there were any. */
static bool warn_of_missing_binaries(const struct aux_machine *machine)
{
    bool any = false;
    AUX_EACH (binary, &machine->catalog.binaries) {
        const struct aux_binary_file *file =
            aux_machine_needs(machine, *binary) ? aux_binary_file(*binary) : NULL;
        if (file && file->status != AUX_BINARY_FOUND && file->status != AUX_BINARY_ANONYMOUS) {
            cli_warn("left out of the pack: %s", file->problem);
            any = true;
        }
    }
    return any;
}

static struct aux_error *run(struct cli_reader *reader, const char *output, bool *lacking)
{
    AUX_TRY(check_usage(reader, output));
    reader->options.spools_input = true;
    AUX_TRY(cli_reader_open(reader));
    AUX_TRY(aux_session_load(reader->session));
    struct aux_draft *draft;
    AUX_TRY(cli_draft_open(output, &draft));
    const struct aux_writer writer = aux_draft_writer(draft);
    AUX_TRY(aux_draft_close(draft, aux_session_pack(reader->session, &writer)));
    *lacking = warn_of_missing_binaries(&reader->session->machine);
    return NULL;
}

int cli_pack(int argc, char **argv)
{
    struct cli_reader reader = {.unlisted = CLI_TOPIC_DECODING | CLI_TOPIC_FILTERS |
                                            CLI_TOPIC_TIME | CLI_TOPIC_BARE | CLI_TOPIC_MEMORY};
    char *output = NULL;
    cli_reader_parse(&reader, &argp, &output, argc, argv);
    bool lacking = false;
    const int status = cli_reader_finish(&reader, NULL, run(&reader, output, &lacking));
    return status == CLI_DONE && lacking && reader.strict ? CLI_GAPS : status;
}
