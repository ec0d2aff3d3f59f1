/* Parses the options of a command that reads a trace: its own, and a group for each topic. */
#include "base/pool.h"
#include "cli/help.h"
#include "cli/raw_options.h"
#include "cli/reader.h"
#include "cli/search_options.h"

enum {
    KEY_STRICT = CLI_FIRST_KEY,
    KEY_TRUST_CLOCK,
    KEY_PID,
    KEY_TID,
    KEY_TIME,

    MOST_TOPIC_OPTIONS = 15,
    FIRST_TOPIC_GROUP = 16, /* In --help, a command's own groups come first. */
};

static const struct argp_option input_options[] = {
    {"input", 'i', "FILE", 0, "Read FILE, or stdin for - (default: perf.data)", 0},
    {"strict", KEY_STRICT, NULL, 0, "Exit with status 3 if the trace has gaps or is damaged", 0},
    {"force", 'f', NULL, 0, "Accepted for perf's sake: a file is read whoever owns it", 0},
    {0},
};

static const struct argp_option decoding_options[] = {
    {"jobs", 'j', "N", 0, "Decode on N threads (default: one for each CPU)", 0},
    {"trust-clock", KEY_TRUST_CLOCK, NULL, 0,
     "Take CoreSight's timestamps for perf's time, as --itrace=T does", 0},
    {0},
};

static const struct argp_option filter_options[] = {
    {"pid", KEY_PID, "LIST", 0, "Only these processes", 0},
    {"tid", KEY_TID, "LIST", 0, "Only these threads", 0},
    {"cpu", 'C', "LIST", 0, "Only these CPUs, as in 0,4-7", 0},
    {"comms", 'c', "LIST", 0, "Only threads with these names", 0},
    {0},
};

static const struct argp_option time_options[] = {
    {"time", KEY_TIME, "START,END", 0, "Only these seconds, or a share such as 10%/2 or 40%-60%",
     0},
    {0},
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct cli_reader *reader = state->input;
    switch (key) {
    case 'i':
        reader->options.input = argument;
        reader->names_input = true;
        return 0;
    case 'j':
        reader->run.workers = cli_parse_count("-j", argument, AUX_MAX_WORKERS);
        return 0;
    case KEY_STRICT:
        reader->strict = true;
        return 0;
    case 'f':
        return 0;
    case KEY_PID:
        cli_check_option(aux_parse_ids("--pid", argument, &reader->selection.pids));
        return 0;
    case KEY_TID:
        cli_check_option(aux_parse_ids("--tid", argument, &reader->selection.tids));
        return 0;
    case 'C':
        cli_check_option(aux_parse_ids("--cpu", argument, &reader->selection.cpus));
        return 0;
    case 'c':
        reader->selection.comms = cli_parse_names("--comms", argument);
        return 0;
    case KEY_TIME:
        reader->times = argument;
        return 0;
    case KEY_TRUST_CLOCK:
        reader->options.trust_clock = true;
        return 0;
    case ARGP_KEY_ARG:
        cli_refuse_usage("\"%s\" is not an option; to name the input, use -i FILE", argument);
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp input_argp = {.options = input_options, .parser = parse_option};
static const struct argp decoding_argp = {.options = decoding_options, .parser = parse_option};
static const struct argp filter_argp = {.options = filter_options, .parser = parse_option};
static const struct argp time_argp = {.options = time_options, .parser = parse_option};

static const struct topic {
    enum cli_topic bit;
    const char *heading;
    const struct argp *argp;
} topics[] = {
    {CLI_TOPIC_INPUT, "Input:", &input_argp},
    {CLI_TOPIC_DECODING, "Decoding:", &decoding_argp},
    {CLI_TOPIC_BINARIES, "Finding binaries:", &cli_binaries_argp},
    {CLI_TOPIC_KERNELS, "The kernel and guests:", &cli_kernels_argp},
    {CLI_TOPIC_FILTERS, "Filters by thread and CPU:", &filter_argp},
    {CLI_TOPIC_TIME, "Filters by time:", &time_argp},
    {CLI_TOPIC_BARE, "A bare trace:", &cli_bare_argp},
    {CLI_TOPIC_MEMORY, "A bare trace in a memory image or an ELF vmcore:", &cli_memory_argp},
};

/* A topic that --help leaves out. Its options are still parsed, to be refused by name. */
struct hidden_topic {
    struct argp argp;
    struct argp_option options[MOST_TOPIC_OPTIONS + 1];
};

/* The children of a command's parser, and the input of each. */
struct family {
    struct argp_child children[AUX_COUNT(topics) + 3]; /* With its own, --help and the end. */
    void *inputs[AUX_COUNT(topics) + 2];
    size_t count;
    struct hidden_topic hidden[AUX_COUNT(topics)];
};

static void adopt(struct family *family, struct argp_child child, void *input)
{
    family->children[family->count] = child;
    family->inputs[family->count++] = input;
}

static const struct argp *hide(const struct argp *argp, struct hidden_topic *hidden)
{
    for (size_t i = 0; i < MOST_TOPIC_OPTIONS && argp->options[i].name; i++) {
        hidden->options[i] = argp->options[i];
        hidden->options[i].flags |= OPTION_HIDDEN;
    }
    hidden->argp = (struct argp){.options = hidden->options, .parser = argp->parser};
    return &hidden->argp;
}

static void adopt_topics(struct family *family, struct cli_reader *reader)
{
    for (size_t i = 0; i < AUX_COUNT(topics); i++) {
        const struct topic *topic = &topics[i];
        struct argp_child child = {topic->argp, 0, topic->heading, FIRST_TOPIC_GROUP + (int)i};
        if (topic->bit & reader->unlisted)
            child = (struct argp_child){.argp = hide(topic->argp, &family->hidden[i])};
        const bool searches = topic->bit & (CLI_TOPIC_BINARIES | CLI_TOPIC_KERNELS);
        adopt(family, child, searches ? (void *)&reader->options.search : reader);
    }
}

static error_t hand_out_inputs(int key, char *argument, struct argp_state *state)
{
    (void)argument;
    const struct family *family = state->input;
    if (key != ARGP_KEY_INIT)
        return ARGP_ERR_UNKNOWN;
    memcpy(state->child_inputs, family->inputs, family->count * sizeof *family->inputs);
    return 0;
}

void cli_reader_parse(struct cli_reader *reader, const struct argp *own, void *own_input, int argc,
                      char **argv)
{
    reader->options.input = "perf.data";
    reader->run.workers = AUX_MIN(aux_available_cpus(), AUX_MAX_WORKERS);
    struct family family = {0};
    /* The first to list a short option gets it, so a command can give -j a meaning of its own. */
    adopt(&family, (struct argp_child){.argp = own}, own_input);
    adopt_topics(&family, reader);
    adopt(&family, (struct argp_child){.argp = &cli_help_argp}, NULL);
    const struct argp whole = {.parser = hand_out_inputs, .children = family.children};
    if (argp_parse(&whole, argc, argv, ARGP_NO_HELP, NULL, &family))
        cli_check_option(aux_error_memory());
    cli_check_raw_options(&reader->options);
    if (!reader->options.search.buildid_dir)
        reader->options.search.buildid_dir = cli_default_cache(&reader->cache_path);
}
