#include "base/nearest.h"
#include "cli/cli.h"
#include "cli/terminal.h"

#include <argp.h>
#include <signal.h>
#include <stdio.h>

static const struct command {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
} commands[] = {
    {"record", cli_record, "Trace a command, a process or CPUs into perf.data"},
    {"info", cli_info, "Say what a file holds, and which binaries it needs"},
    {"dump", cli_dump, "List its records and trace packets"},
    {"stats", cli_stats, "Count instructions, branches and calls by thread, and list the gaps"},
    {"script", cli_script, "Print branches and instructions, as perf script does"},
    {"report", cli_report, "Print an exact profile, by function, binary, thread or line"},
    {"calls", cli_calls, "Measure each call of a function, and say why the slowest was slow"},
    {"last", cli_last, "Show what each thread did before a crash, a trigger or a time"},
    {"export", cli_export, "Write coverage, a profile or a timeline for another tool"},
    {"merge", cli_merge, "Join the partial results of --shard K/N, or those of many traces"},
    {"inject", cli_inject, "Write a perf.data with samples in place of the trace"},
    {"pack", cli_pack, "Save a trace and its binaries as one file, which decodes anywhere"},
};

/* Commands of perf's whose work has another name here. */
static const struct {
    const char *name, *ours;
} habits[] = {
    {"annotate", "report --annotate FUNCTION"},
    {"archive", "pack -o FILE"},
    {"buildid-list", "info"},
    {"evlist", "info"},
    {"timechart", "export --format html -o FILE"},
};

static struct aux_text overview(void)
{
    struct aux_text text = {0};
    aux_text_add(&text, "Usage: auxtrace COMMAND [OPTION...]\n"
                        "Record every branch that a program takes, and decode the trace.\n\n");
    for (size_t i = 0; i < AUX_COUNT(commands); i++)
        aux_text_printf(&text, "  %-8s%s\n", commands[i].name, commands[i].summary);
    aux_text_add(&text, "\n`auxtrace COMMAND --help` lists the options of a command.\n\n"
                        "Examples:\n"
                        "  # Trace a program into perf.data, which the other commands read\n"
                        "  auxtrace record -- ./program\n"
                        "  # See where its instructions and time went\n"
                        "  auxtrace report --top 20\n");
    return text;
}

static bool is_any(const char *word, const char *a, const char *b, const char *c)
{
    return strcmp(word, a) == 0 || strcmp(word, b) == 0 || strcmp(word, c) == 0;
}

static bool asks_for_help(const char *word)
{
    return is_any(word, "help", "--help", "-h") || strcmp(word, "--usage") == 0;
}

static bool advise(const char *word, struct aux_text *message)
{
    for (size_t i = 0; i < AUX_COUNT(habits); i++)
        if (strcmp(word, habits[i].name) == 0) {
            aux_text_printf(message, "; use `auxtrace %s`", habits[i].ours);
            return true;
        }
    if (!strchr(word, '/') || *word == '-')
        return false;
    aux_text_printf(message, "; to trace a program, use `auxtrace record -- %s`", word);
    return true;
}

static struct aux_error *unknown_command(const char *word)
{
    struct aux_text message = {0};
    aux_text_printf(&message, "\"%s\" is not a command", word);
    struct aux_nearest nearest = {.wanted = word + strspn(word, "-")};
    for (size_t i = 0; i < AUX_COUNT(commands); i++)
        message.failed |= !aux_nearest_offer(&nearest, commands[i].name);
    message.failed |=
        !aux_nearest_offer(&nearest, "help") || !aux_nearest_offer(&nearest, "version");
    if (!advise(word, &message) && !aux_nearest_suggest(&nearest, &message))
        aux_text_printf(&message, "%s; `auxtrace --help` lists them",
                        *word == '-' ? ", and one must come first" : "");
    aux_nearest_deinit(&nearest);
    return aux_error_from_text(AUX_ERROR_USAGE, &message);
}

static int run_command(const char *word, int argc, char **argv)
{
    for (size_t i = 0; i < AUX_COUNT(commands); i++) {
        if (strcmp(word, commands[i].name) != 0)
            continue;
        char name[32];
        snprintf(name, sizeof name, "auxtrace %s", word);
        argv[0] = name;
        return commands[i].run(argc, argv);
    }
    return cli_finish(unknown_command(word));
}

/* A write then fails with an error. Ignoring them would do that too, but pass to a recorded
 * command. */
static void hold_write_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    sigaddset(&signals, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
}

int main(int argc, char **argv)
{
    argp_err_exit_status = CLI_USAGE;
    hold_write_signals();
    if (argc < 2) {
        struct aux_text text = overview();
        fputs(aux_text_string(&text), stderr);
        aux_text_deinit(&text);
        return CLI_USAGE;
    }
    if (is_any(argv[1], "version", "--version", "-V")) {
        static const char version[] = "auxtrace " AUX_VERSION "\n";
        return cli_finish(cli_write(version, strlen(version)));
    }
    if (!asks_for_help(argv[1]))
        return run_command(argv[1], argc - 1, argv + 1);
    if (argc > 2 && !asks_for_help(argv[2]))
        return run_command(argv[2], 2, (char *[]){NULL, "--help", NULL});
    struct aux_text text = overview();
    return cli_finish(cli_print(&text));
}
