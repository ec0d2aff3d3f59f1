#include "export/script.h"
#include "cli/cli.h"
#include "cli/reader.h"

enum {
    KEY_ITRACE = CLI_FIRST_KEY,
    KEY_NANOSECONDS,
};

static const struct argp_option options[] = {
    {"itrace", KEY_ITRACE, "LETTERS", OPTION_ARG_OPTIONAL,
     "What to print: b branches, c calls, r returns, e errors, and i instructions with a period "
     "such as 1000i, 500t, 100ns, 10us or 1ms (default: ce)",
     0},
    {"fields", 'F', "LIST", 0,
     "The columns, of comm, pid, tid, cpu, time, period, event, flags, ip, addr, sym, symoff, dso, "
     "insn and insnlen. +FIELD and -FIELD change the default ones",
     0},
    {"ns", KEY_NANOSECONDS, NULL, 0, "Print times to the nanosecond", 0},
    {0},
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct aux_script_options *script = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
    case KEY_ITRACE:
        cli_check_option(aux_itrace_parse(argument, &script->itrace));
        break;
    case 'F':
        cli_check_option(aux_fields_parse(argument, &script->fields));
        break;
    case KEY_NANOSECONDS:
        script->nanoseconds = true;
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static const struct argp argp = {
    .options = options,
    .parser = parse_option,
    .doc = "Print branches and instructions in the columns of perf script."
           "\vExample: auxtrace script -i perf.data --itrace=be --ns -F +flags",
};

static struct aux_error *run(struct cli_reader *reader, const struct aux_script_options *script,
                             struct aux_gap_log *gaps)
{
    AUX_TRY(cli_reader_prepare(reader, true));
    return aux_script_write(reader->session, &reader->selection, script, &reader->run, &cli_stdout,
                            gaps);
}

int cli_script(int argc, char **argv)
{
    struct cli_reader reader = {0};
    struct aux_script_options script = {0};
    cli_reader_parse(&reader, &argp, &script, argc, argv);
    struct aux_gap_log gaps = {0};
    const int status = cli_reader_finish(&reader, &gaps, run(&reader, &script, &gaps));
    aux_gap_log_deinit(&gaps);
    return status;
}
