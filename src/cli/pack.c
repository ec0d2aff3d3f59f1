#include "cli/cli.h"
#include "cli/reader.h"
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
           "\vExamples:\n"
           "  # One file to send, and how to read it\n"
           "  auxtrace pack -o trace.pack && auxtrace report -i trace.pack",
};

static struct aux_error *check_usage(const struct cli_reader *reader, const char *output)
{
    if (cli_is_stdout(output) || !*output)
        return aux_error_create(AUX_ERROR_USAGE, "pack needs a file to write: give -o FILE");
    if (reader->options.raw_format || reader->options.images.count)
        return aux_error_create(
            AUX_ERROR_USAGE,
            "pack takes a perf.data or a snapshot folder, and has no --raw or --image");
    if (cli_reader_filters(reader))
        return aux_error_create(AUX_ERROR_USAGE,
                                "pack saves the whole trace, and has no --pid, --tid, --cpu, "
                                "--comms or --time; give those when you read the pack");
    return NULL;
}

/* Binaries that are missing for one cause. The problem of the first stands for all. */
struct omission {
    const struct aux_wanted_file *wanted;
    const struct aux_binary_file *file;
    size_t count;
};

struct omissions {
    struct omission *items;
    size_t count, capacity;
};

/* A kernel lists all of its modules and BPF programs, whether they ran or not. */
static const char *plural_of(enum aux_binary_kind kind)
{
    if (kind == AUX_KIND_MODULE)
        return "kernel modules";
    return kind == AUX_KIND_BPF ? "BPF programs" : NULL;
}

static bool add_omission(struct omissions *omissions, const struct aux_wanted_file *wanted,
                         const struct aux_binary_file *file)
{
    if (plural_of(wanted->kind))
        AUX_EACH (known, omissions)
            if (known->wanted->kind == wanted->kind && known->wanted->owner == wanted->owner &&
                known->file->status == file->status) {
                known->count++;
                return true;
            }
    return AUX_PUSH(omissions, (struct omission){wanted, file, 1});
}

static struct aux_error *list_omissions(const struct aux_machine *machine,
                                        struct omissions *omissions)
{
    AUX_EACH (binary, &machine->catalog.binaries) {
        const struct aux_binary_file *file =
            aux_machine_needs(machine, *binary) ? aux_binary_file(*binary) : NULL;
        if (file && file->status != AUX_BINARY_FOUND && file->status != AUX_BINARY_ANONYMOUS)
            AUX_TRY_ALLOC(add_omission(omissions, aux_binary_wanted(*binary), file));
    }
    return NULL;
}

static struct aux_error *warn_of_omissions(const struct aux_machine *machine, bool *any)
{
    struct omissions omissions = {0};
    struct aux_error *error = list_omissions(machine, &omissions);
    AUX_EACH (omission, &omissions) {
        if (omission->count == 1)
            cli_warn("left out of the pack: %s", omission->file->problem);
        else
            cli_warn("left out of the pack: %zu %s, all for the same cause as the first: %s",
                     omission->count, plural_of(omission->wanted->kind), omission->file->problem);
    }
    *any = omissions.count;
    free(omissions.items);
    return error;
}

static struct aux_error *run(struct cli_reader *reader, const char *output, bool *lacking)
{
    AUX_TRY(check_usage(reader, output));
    reader->options.spools_input = true;
    AUX_TRY(cli_reader_open(reader));
    /* A pack may replace itself, but perf could not read one that replaced its recording. */
    if (!reader->session->pack)
        AUX_TRY(cli_check_output(reader->options.input, output));
    AUX_TRY(aux_session_load(reader->session));
    struct cli_output pack;
    AUX_TRY(cli_output_open(&pack, output));
    struct aux_error *error = aux_session_pack(reader->session, &pack.writer);
    if (!error)
        error = warn_of_omissions(&reader->session->machine, lacking);
    return cli_output_close(&pack, reader->session, error);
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
