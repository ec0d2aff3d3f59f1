/* `record --check`: traces a workload whose calls are known, and looks for them in the result. */
#include "analyse/stats.h"
#include "cli/cli.h"
#include "cli/record.h"
#include "cli/terminal.h"
#include "session/engine.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    CALLS = 20000,
    RING_SIZE = 1 << 20, /* It holds the whole run, so a busy machine loses none of it. */
};

static const char ROUNDS_VARIABLE[] = "AUXTRACE_CHECK_ROUNDS";

static void do_nothing(void)
{
}

int cli_record_check_workload(void)
{
    void (*volatile call)(void) = do_nothing;
    const char *rounds = getenv(ROUNDS_VARIABLE);
    for (int i = rounds && *rounds == '1' ? CALLS : 0; i > 0; i--)
        call();
    return CLI_DONE;
}

static struct aux_error *record_workload(struct aux_record_options *options, bool announce)
{
    struct aux_recorder *recorder;
    AUX_TRY(aux_recorder_create(options, &recorder));
    struct aux_record_report report = aux_recorder_report(recorder);
    if (announce)
        cli_record_tell_unit(&report, options->unit);
    struct aux_error *error = aux_recorder_run(recorder, NULL, NULL);
    report = aux_recorder_report(recorder);
    cli_record_tell_problems(&report, options);
    if (!error && report.wait_status)
        error = aux_error_create(AUX_ERROR_INPUT, "the check failed: its workload did not run");
    aux_recorder_destroy(recorder);
    return error;
}

static struct aux_error *decode(int descriptor, struct aux_counts *counts)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    const struct aux_session_options options = {.input = path};
    struct aux_session *session;
    AUX_TRY(aux_session_open(&options, &session));
    struct aux_stats stats = {0};
    struct aux_error *error = aux_stats_compute(&stats, session, &(struct aux_selection){0},
                                                &(struct aux_run_options){.workers = 1});
    if (!error && stats.gaps.count)
        error = aux_error_create(
            AUX_ERROR_INPUT, "the check failed: the trace has %" PRIu64 " gaps, such as %s",
            stats.gaps.count, aux_gap_cause_name(stats.gaps.kinds.items->first.cause));
    *counts = stats.total;
    aux_stats_deinit(&stats);
    aux_session_close(session);
    return error;
}

static struct aux_error *round_trip(struct aux_record_options *options, bool with_calls,
                                    struct aux_counts *counts)
{
    AUX_TRY_ALLOC(setenv(ROUNDS_VARIABLE, with_calls ? "1" : "0", true) == 0);
    options->output = memfd_create("check", MFD_CLOEXEC);
    if (options->output < 0)
        return aux_error_system(errno, "cannot make a file in memory");
    struct aux_error *error = record_workload(options, !with_calls);
    if (!error)
        error = decode(options->output, counts);
    close(options->output);
    return error;
}

/* Two runs differ only in the loop, so all else that a process does cancels out. */
static struct aux_error *check(struct aux_record_options options)
{
    char self[PATH_MAX];
    if (!realpath("/proc/self/exe", self))
        return aux_error_system(errno, "cannot find this program");
    options.target = (struct aux_target){
        .command = (char *[]){self, "record", "--check-workload", NULL},
        /* The mlock limit may not allow such a ring for each CPU. */
        .per_thread = options.target.per_thread || geteuid(),
    };
    if (!options.aux_size)
        options.aux_size = RING_SIZE;
    options.output_name = "the check's recording";
    options.buildid_dir = NULL;
    struct aux_counts idle = {0}, busy = {0};
    AUX_TRY(round_trip(&options, false, &idle));
    AUX_TRY(round_trip(&options, true, &busy));
    if (busy.calls - idle.calls != CALLS)
        return aux_error_create(AUX_ERROR_INPUT,
                                "the check failed: the workload made %d calls, and the trace "
                                "shows %" PRId64,
                                CALLS, (int64_t)(busy.calls - idle.calls));
    struct aux_text text = {0};
    aux_text_printf(&text,
                    "ok: decoded %" PRIu64 " instructions with no gap, and found exactly the %d "
                    "calls that the workload made\n",
                    busy.instructions, CALLS);
    return cli_print(&text);
}

int cli_record_check(struct cli_record *record)
{
    return cli_finish(check(record->options));
}
