#include "export/script.h"
#include "cli/cli.h"
#include "cli/itrace.h"
#include "cli/reader.h"
#include "export/record_line.h"

enum {
    KEY_ITRACE = CLI_FIRST_KEY,
    KEY_NO_ITRACE,
    KEY_CALL_TRACE,
    KEY_CALL_RET_TRACE,
    KEY_INSN_TRACE,
    KEY_NANOSECONDS,
    KEY_MAX_STACK,
    KEY_SHOW = 0x1000, /* With a bit of enum aux_shown_records. */
    CALL_TRACE_DSO_WIDTH = 50,
};

static const struct argp_option options[] = {
    {.doc = "What to print:", .group = 1},
    {"itrace", KEY_ITRACE, "LETTERS", OPTION_ARG_OPTIONAL,
     "The samples to make from the trace; see below (default: " AUX_ITRACE_FOR_SCRIPT ")", 0},
    {"no-itrace", KEY_NO_ITRACE, NULL, 0, "Only the file's own samples", 0},
    {"call-trace", KEY_CALL_TRACE, NULL, 0, "Calls, indented by their depth", 0},
    {"call-ret-trace", KEY_CALL_RET_TRACE, NULL, 0, "Calls and returns, indented by their depth",
     0},
    {"insn-trace", KEY_INSN_TRACE, "raw|disasm", OPTION_ARG_OPTIONAL,
     "Every instruction, as bytes or as text", 0},
    {"symbols", 'S', "LIST", 0, "Only samples in these functions", 0},
    {"dsos", 'd', "LIST", 0, "Only samples in these binaries", 0},

    {.doc = "How to print it:", .group = 2},
    {"fields", 'F', "[TYPE:]LIST", 0,
     "The columns; see below. +FIELD and -FIELD change the default ones", 0},
    {"ns", KEY_NANOSECONDS, NULL, 0, "Print times to the nanosecond", 0},
    {"hide-call-graph", 'G', NULL, 0, "Leave out call chains", 0},
    {"max-stack", KEY_MAX_STACK, "N", 0, "Print at most N frames of each call chain", 0},

    {.doc = "Records to print too:", .group = 3},
    {"show-task-events", KEY_SHOW | AUX_SHOW_TASK, NULL, 0, "Forks, exits and new names", 0},
    {"show-mmap-events", KEY_SHOW | AUX_SHOW_MMAP, NULL, 0, "Mappings", 0},
    {"show-switch-events", KEY_SHOW | AUX_SHOW_SWITCH, NULL, 0, "Context switches", 0},
    {"show-namespace-events", KEY_SHOW | AUX_SHOW_NAMESPACE, NULL, 0, "Namespaces", 0},
    {"show-cgroup-events", KEY_SHOW | AUX_SHOW_CGROUP, NULL, 0, "Control groups", 0},
    {"show-lost-events", KEY_SHOW | AUX_SHOW_LOST, NULL, 0, "Counts of lost records", 0},
    {"show-round-events", KEY_SHOW | AUX_SHOW_ROUND, NULL, 0, "The ends of perf's rounds", 0},
    {"show-bpf-events", KEY_SHOW | AUX_SHOW_BPF, NULL, 0, "BPF programs and kernel symbols", 0},
    {"show-text-poke-events", KEY_SHOW | AUX_SHOW_TEXT_POKE, NULL, 0,
     "Changes to the kernel's code", 0},
    {0},
};

struct request {
    struct aux_script_options script;
    struct aux_text letters; /* As in perf, those of each option add up. */
    bool asks_for_trace, declines_trace;
};

static void add_letters(struct request *request, const char *letters)
{
    aux_text_printf(&request->letters, "%s%s", request->letters.count ? "," : "", letters);
    request->asks_for_trace = true;
}

/* An option that stands for some fields and letters. */
static void use_preset(struct request *request, const char *fields, const char *letters)
{
    cli_check_option(aux_fields_parse(fields, &request->script.layout.fields));
    request->script.layout.nanoseconds = true;
    add_letters(request, letters);
}

static void use_insn_trace(struct request *request, const char *form)
{
    static const struct cli_choice forms[] = {
        {.name = "raw", .value = false}, {.name = "disasm", .value = true}, {0}};
    const bool disassembles = form && cli_parse_choice("--insn-trace", form, forms);
    use_preset(request, disassembles ? "+disasm,-event,-period" : "+insn,-event,-period", "i0nse");
}

static void parse_letters(struct request *request)
{
    const char *letters =
        request->asks_for_trace ? aux_text_string(&request->letters) : AUX_ITRACE_FOR_SCRIPT;
    if (request->letters.failed)
        cli_check_option(aux_error_memory());
    cli_parse_itrace(letters, &request->script.itrace);
    if (request->declines_trace)
        cli_check_option(aux_itrace_parse("", &request->script.itrace));
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct request *request = state->input;
    struct aux_layout *layout = &request->script.layout;
    switch (key) {
    case KEY_ITRACE:
        add_letters(request, argument ? argument : AUX_ITRACE_FOR_SCRIPT);
        break;
    case KEY_NO_ITRACE:
        request->declines_trace = true;
        break;
    case KEY_CALL_TRACE:
        use_preset(request, "-ip,-addr,-event,-period,+callindent", "cewp");
        layout->dso_width = CALL_TRACE_DSO_WIDTH;
        request->script.follows_calls = true;
        break;
    case KEY_CALL_RET_TRACE:
        use_preset(request, "-ip,-addr,-event,-period,+callindent,+flags", "crewp");
        request->script.follows_calls = true;
        break;
    case KEY_INSN_TRACE:
        use_insn_trace(request, argument);
        break;
    case 'S':
        layout->symbols = cli_parse_names("--symbols", argument);
        break;
    case 'd':
        layout->dsos = cli_parse_names("--dsos", argument);
        break;
    case 'F':
        cli_check_option(aux_fields_parse(argument, &layout->fields));
        break;
    case KEY_NANOSECONDS:
        layout->nanoseconds = true;
        break;
    case 'G':
        layout->hides_chains = true;
        break;
    case KEY_MAX_STACK:
        layout->max_stack = cli_parse_count("--max-stack", argument, INT32_MAX);
        break;
    case ARGP_KEY_END:
        parse_letters(request);
        break;
    default:
        if (key < KEY_SHOW || key >= 2 * KEY_SHOW)
            return ARGP_ERR_UNKNOWN;
        request->script.shown_records |= (unsigned)(key - KEY_SHOW);
    }
    return 0;
}

static const struct argp argp = {
    .options = options,
    .parser = parse_option,
    .doc = "Print a trace, and the file's own samples, in the columns of perf script."
           "\vThe letters of --itrace:\n"
           "  b, c, r  branches, calls, returns      e      errors; e-o-l hides two kinds\n"
           "  i, y     instructions, cycles: every 1000i, 500t, 100ns, 10us, 1ms or so\n"
           "  x, w     transactions, PTWRITE         p, o   power events, PEBS\n"
           "  I        interrupts (Event Trace)      sN     skip the first N samples\n"
           "  gN, lN   add call chains, last branches; GN, LN to the file's own samples\n"
           "  q, qq    quick: read no code           A, Z   approximate IPC, ignore time\n"
           "  f, m, t  SPE: L1, last-level, TLB      M, a   SPE: memory, remote accesses\n\n"
           "The fields of -F:\n"
           "  comm pid tid cpu time period event flags ip addr sym symoff dso dsoff\n"
           "  srcline insn insnlen disasm callindent ipc synth trace weight machine_pid\n"
           "  vcpu brstack brstacksym brstackoff brstackinsn brstackinsnlen brstackdisasm\n"
           "  data_src phys_addr\n\n"
           "Examples:\n"
           "  # Every branch and error, with its kind\n"
           "  auxtrace script --itrace=be --ns -F +flags\n"
           "  # Every call, indented\n"
           "  auxtrace script --call-trace",
};

/* A file with no flow is fine if it has other things to print, unless we cannot read its trace. */
static struct aux_error *check_trace(const struct aux_session *session,
                                     const struct request *request, uint64_t records)
{
    struct aux_error *error = request->declines_trace ? NULL : aux_session_check_flow(session);
    if (!error || aux_session_is_unreadable(session) || (!records && !session->queues.size))
        return error;
    const struct aux_itrace *itrace = &request->script.itrace;
    if (session->decoder && session->decoder->statistical && session->queues.size)
        cli_warn_of_sampling(session, itrace);
    else if (request->asks_for_trace && (itrace->branches || itrace->instructions) &&
             !itrace->quick)
        cli_warn("%s", error->message);
    aux_error_destroy(error);
    return NULL;
}

static struct aux_error *print(void *self, const char *data, size_t size)
{
    struct cli_reader *reader = self;
    if (size)
        reader->yield = CLI_YIELD_SOME;
    return cli_write(data, size);
}

/* Other letters often have nothing to print, so that says nothing of the filters. */
static bool filters_flow(const struct cli_reader *reader, const struct aux_script_options *script)
{
    return (script->itrace.branches || script->itrace.instructions) &&
           (cli_reader_filters(reader) || script->layout.symbols || script->layout.dsos);
}

static struct aux_error *run(struct cli_reader *reader, const struct request *request,
                             struct aux_script_outcome *outcome)
{
    reader->options.ignore_clock = request->script.itrace.timeless;
    reader->options.trust_clock |= request->script.itrace.trusts_clock;
    AUX_TRY(cli_reader_prepare(reader, true));
    if (filters_flow(reader, &request->script))
        reader->yield = CLI_YIELD_NONE;
    const struct aux_writer writer = {print, reader};
    AUX_TRY(aux_script_write(reader->session, &reader->selection, &request->script, &reader->run,
                             &writer, outcome));
    return check_trace(reader->session, request, outcome->records);
}

int cli_script(int argc, char **argv)
{
    struct cli_reader reader = {0};
    struct request request = {0};
    cli_reader_parse(&reader, &argp, &request, argc, argv);
    struct aux_script_outcome outcome = {0};
    const int status = cli_reader_finish(&reader, &outcome.gaps, run(&reader, &request, &outcome));
    aux_gap_log_deinit(&outcome.gaps);
    aux_text_deinit(&request.letters);
    return status;
}
