#include "cli/amount.h"
#include "cli/cli.h"
#include "cli/help.h"
#include "cli/record.h"
#include "cli/values.h"
#include "record/system.h"

#include <unistd.h>

enum {
    KEY_UNIT = CLI_FIRST_KEY,
    KEY_PER_THREAD,
    KEY_FILTER,
    KEY_AUX_SAMPLE,
    KEY_LOSSY,
    KEY_VIRTUAL_CPUS,
    KEY_TRIGGER,
    KEY_SLOWER_THAN,
    KEY_AFTER,
    KEY_SNAPSHOTS,
    KEY_KCORE,
    KEY_BUILDID_DIR,
    KEY_CHECK,
    KEY_CHECK_WORKLOAD,

    DEFAULT_AUX_SAMPLE = 4096,
    MAX_AUX_SAMPLE = 60 * 1024,
    MAX_COMPRESSION_LEVEL = 22,
    MAX_SNAPSHOTS = 1000000000,
};

static const struct argp_option options[] = {
    {.doc = "What to trace, if not COMMAND:", .group = 1},
    {"pid", 'p', "LIST", 0, "These processes", 0},
    {"tid", 't', "LIST", 0, "These threads", 0},
    {"cpu", 'C', "LIST", 0, "All that runs on these CPUs, as in 0,4-7", 0},
    {"all-cpus", 'a', NULL, 0, "All that runs", 0},

    {.doc = "How to trace:", .group = 2},
    {"unit", KEY_UNIT, "UNIT", 0,
     "The trace unit: hardware, software, or auto for the first that works (default: auto)", 0},
    {"event", 'e', "EVENTS", 0,
     "The events to record, as in intel_pt/cyc/u (default: the trace unit, in user space)", 0},
    {"filter", KEY_FILTER, "FILTER", 0,
     "Trace only some code, as in 'filter main' or "
     "'tracestop exit @ /lib/x86_64-linux-gnu/libc.so.6'",
     0},
    {"per-thread", KEY_PER_THREAD, NULL, 0, "One ring for each thread, not for each CPU", 0},
    {"mmap-pages", 'm', "DATA[,AUX]", 0, "The sizes of the rings: in pages, or as in 512K,64M", 0},
    {"aux-sample", KEY_AUX_SAMPLE, "SIZE", OPTION_ARG_OPTIONAL,
     "Keep only SIZE bytes of trace with each sample of the other events (default: 4K)", 0},
    {"lossy", KEY_LOSSY, NULL, 0, "Let a full software ring lose trace, as hardware does", 0},
    {"virtual-cpus", KEY_VIRTUAL_CPUS, "N", 0,
     "Give the software unit N CPUs (default: as many as there are, from 4 to 64)", 0},

    {.doc = "Flight recorder:", .group = 3},
    {"snapshot", 'S', "SIZE", OPTION_ARG_OPTIONAL,
     "Keep only the latest trace, and save it on SIGUSR2, on exit and on a crash", 0},
    {"trigger", KEY_TRIGGER, "SYMBOL[@FILE]", 0,
     "Save a snapshot when a thread reaches this function", 0},
    {"trigger-slower-than", KEY_SLOWER_THAN, "TIME", 0,
     "Fire the trigger only on the return of a call that took this long, as in 5ms", 0},
    {"trigger-after", KEY_AFTER, "TIME", 0, "Ignore the trigger for this long after the start", 0},
    {"snapshots", KEY_SNAPSHOTS, "N", 0, "Let the trigger fire N times (default: once)", 0},

    {.doc = "Output:", .group = 4},
    {"output", 'o', "FILE", 0, "Write FILE, or stdout for - (default: perf.data)", 0},
    {"compression-level", 'z', "LEVEL", OPTION_ARG_OPTIONAL, "Compress the records with zstd", 0},
    {"kcore", KEY_KCORE, NULL, 0, "Make the output a folder, with a copy of the kernel's code", 0},
    {"buildid-dir", KEY_BUILDID_DIR, "DIR", 0,
     "Keep copies of the traced binaries in DIR (default: ~/.debug)", 0},
    {"no-buildid-cache", 'N', NULL, 0, "Keep no copies of the traced binaries", 0},
    {"quiet", 'q', NULL, 0, "Print only warnings and errors", 0},

    {"check", KEY_CHECK, NULL, 0, "Record and decode a known workload, to test this machine", -1},
    {"check-workload", KEY_CHECK_WORKLOAD, NULL, OPTION_HIDDEN, NULL, -1},
    {0},
};

static const struct cli_choice units[] = {{.name = "auto", .value = AUX_UNIT_AUTO},
                                          {.name = "hardware", .value = AUX_UNIT_HARDWARE},
                                          {.name = "software", .value = AUX_UNIT_SOFTWARE},
                                          {0}};

static uint64_t parse_time(const char *text)
{
    static const struct cli_suffix suffixes[] = {{"ns", 1},  {"us", 1e3}, {"ms", 1e6},
                                                 {"s", 1e9}, {"m", 6e10}, {0}};
    return cli_parse_amount(text, suffixes, 1e18, "a time has a unit, as in 250us, 5ms or 1.5s");
}

/* As in perf, a size is rounded up to a power of two pages. */
static uint64_t parse_ring_size(const char *text)
{
    if (!text || !*text)
        return 0;
    uint64_t size = (uint64_t)sysconf(_SC_PAGESIZE);
    const uint64_t wanted = cli_parse_size(text, (double)size, 0x1p40,
                                           "-m takes pages or sizes, as in 128, 512K,64M or ,4M");
    while (size < wanted)
        size *= 2;
    return size;
}

static void parse_ring_sizes(struct aux_record_options *record, const char *text)
{
    char *copy = strdup(text), *rest = copy;
    cli_check_option(copy ? NULL : aux_error_memory());
    record->data_size = parse_ring_size(strsep(&rest, ","));
    record->aux_size = parse_ring_size(rest);
    free(copy);
}

static error_t parse_snapshot_option(int key, const char *argument,
                                     struct aux_snapshot_options *snapshot)
{
    switch (key) {
    case 'S':
        snapshot->enabled = true;
        /* perf's "e" asks for a snapshot on exit, which we always take. */
        argument = argument ? argument + strspn(argument, "e") : "";
        if (*argument)
            snapshot->size = cli_parse_size(argument, 1, 0x1p40, "-S takes a size, as in -S256K");
        return 0;
    case KEY_TRIGGER:
        if (snapshot->trigger)
            cli_refuse_usage("only one --trigger can be given");
        snapshot->trigger = argument;
        return 0;
    case KEY_SLOWER_THAN:
        snapshot->slower_than_ns = parse_time(argument);
        return 0;
    case KEY_AFTER:
        snapshot->after_ns = parse_time(argument);
        return 0;
    case KEY_SNAPSHOTS:
        snapshot->count = cli_parse_count("--snapshots", argument, MAX_SNAPSHOTS);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static error_t parse_trace_option(int key, const char *argument, struct aux_record_options *record)
{
    struct aux_target *target = &record->target;
    switch (key) {
    case 'p':
        cli_check_option(aux_id_list_parse(&target->pids, "-p", argument));
        return 0;
    case 't':
        cli_check_option(aux_id_list_parse(&target->tids, "-t", argument));
        return 0;
    case 'C':
        cli_check_option(aux_id_list_parse(&target->cpus, "-C", argument));
        return 0;
    case 'a':
        target->all_cpus = true;
        return 0;
    case KEY_PER_THREAD:
        target->per_thread = true;
        return 0;
    case KEY_UNIT:
        record->unit = (enum aux_unit_choice)cli_parse_choice("--unit", argument, units);
        return 0;
    case 'e':
        cli_check_option(AUX_PUSH(&record->events, argument) ? NULL : aux_error_memory());
        return 0;
    case 'm':
        parse_ring_sizes(record, argument);
        return 0;
    case KEY_AUX_SAMPLE:
        record->aux_sample_size = argument
                                      ? (uint32_t)cli_parse_size(argument, 1, MAX_AUX_SAMPLE,
                                                                 "--aux-sample takes up to 60K")
                                      : DEFAULT_AUX_SAMPLE;
        return 0;
    case KEY_LOSSY:
        record->lossy = true;
        return 0;
    case KEY_VIRTUAL_CPUS:
        record->virtual_cpus = cli_parse_count("--virtual-cpus", argument, AUX_MAX_VIRTUAL_CPUS);
        return 0;
    default:
        return parse_snapshot_option(key, argument, &record->snapshot);
    }
}

static void complete(struct cli_record *record)
{
    if (record->no_cache)
        record->options.buildid_dir = NULL;
    else if (!record->options.buildid_dir)
        record->options.buildid_dir = cli_default_cache(&record->cache_path);
    if (record->filters.count)
        record->options.filter = aux_text_string(&record->filters);
    if (record->filters.failed)
        cli_check_option(aux_error_memory());
}

/* These options need no value, so one that stands apart would be taken for the command. */
static void refuse_stray_value(const struct argp_state *state)
{
    static const char *const forms[][2] = {{"-S", ""},
                                           {"--snapshot", "="},
                                           {"-z", ""},
                                           {"--compression-level", "="},
                                           {"--aux-sample", "="}};
    const char *option = state->argv[state->next - 1];
    const char *word = state->argv[state->next];
    const char *unit = word + strspn(word, "0123456789");
    if (unit == word || strlen(unit) > 1 || !strchr("BKMG", *unit))
        return;
    for (size_t i = 0; i < AUX_COUNT(forms); i++)
        if (strcmp(option, forms[i][0]) == 0)
            cli_refuse_usage("a value joins %s, as in %s%s%s; to run a command named %s, put -- "
                             "before it",
                             option, option, forms[i][1], word, word);
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct cli_record *record = state->input;
    switch (key) {
    case 'o':
        record->output = argument;
        return 0;
    case 'z':
        record->options.compression_level =
            argument ? (int)cli_parse_count("-z", argument, MAX_COMPRESSION_LEVEL) : 1;
        return 0;
    case KEY_FILTER:
        aux_text_printf(&record->filters, "%s%s", record->filters.count ? "," : "", argument);
        return 0;
    case KEY_KCORE:
        record->kcore = true;
        return 0;
    case KEY_BUILDID_DIR:
        record->options.buildid_dir = argument;
        return 0;
    case 'N':
        record->no_cache = true;
        return 0;
    case 'q':
        record->quiet = true;
        return 0;
    case KEY_CHECK:
        record->check = true;
        return 0;
    case KEY_CHECK_WORKLOAD:
        _exit(cli_record_check_workload());
    case ARGP_KEY_ARGS:
        refuse_stray_value(state);
        record->options.target.command = state->argv + state->next;
        return 0;
    case ARGP_KEY_END:
        complete(record);
        return 0;
    default:
        return parse_trace_option(key, argument, &record->options);
    }
}

void cli_record_parse(struct cli_record *record, int argc, char **argv)
{
    static const struct argp_child children[] = {{.argp = &cli_help_argp}, {0}};
    static const struct argp argp = {
        .children = children,
        .options = options,
        .parser = parse_option,
        .args_doc = "[--] [COMMAND [ARGUMENT...]]",
        .doc = "Trace a command, threads or CPUs into a perf.data file. The exit status is that of "
               "COMMAND, or 125 if the recording failed."
               "\vExamples:\n"
               "  # Trace a program\n"
               "  auxtrace record -- ./program\n"
               "  # Keep only the last moments before its exit or crash\n"
               "  auxtrace record -S -- ./program\n"
               "  # Keep only the trace up to the end of a call that took over 5 ms\n"
               "  auxtrace record --trigger handle --trigger-slower-than 5ms -- ./server",
    };
    *record = (struct cli_record){.output = "perf.data", .options.command_line = argv};
    if (argp_parse(&argp, argc, argv, ARGP_NO_HELP | ARGP_IN_ORDER, NULL, record))
        cli_check_option(aux_error_memory());
}
