#include "cli/signals.h"

#include "cli/cli.h"

#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

/* A signal's handler has no other way to find these. */
static struct aux_draft draft;
static atomic_flag ending = ATOMIC_FLAG_INIT;

static void remove_draft(void)
{
    if (draft.path)
        unlink(draft.temporary_path);
}

static void die_of(int number)
{
    remove_draft();
    signal(number, SIG_DFL);
    raise(number);
}

static void handle_bus_error(int number, siginfo_t *info, void *context)
{
    static const char message[] =
        "auxtrace: the input or a binary can no longer be read: it was probably truncated or "
        "overwritten during the run; try again, on a copy\n";
    (void)context;
    if (info->si_code != BUS_ADRERR) {
        die_of(number);
        return;
    }
    /* Several workers may fault at once, and only the first speaks. */
    while (atomic_flag_test_and_set(&ending))
        pause();
    remove_draft();
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    _exit(CLI_FAILED);
}

void cli_explain_bus_errors(void)
{
    const struct sigaction action = {.sa_sigaction = handle_bus_error, .sa_flags = SA_SIGINFO};
    sigaction(SIGBUS, &action, NULL);
}

/* Leaves alone a signal that is ignored, as under nohup, or that has a handler already. */
static void remove_draft_on(int number)
{
    struct sigaction old;
    if (!sigaction(number, NULL, &old) && old.sa_handler == SIG_DFL)
        signal(number, die_of);
}

struct aux_error *cli_draft_open(const char *path, struct aux_draft **result)
{
    static const int signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXCPU, SIGABRT, SIGSEGV};
    /* When memory runs out, libdw exits, and other libraries crash. */
    AUX_TRY_ALLOC(!atexit(remove_draft));
    for (size_t i = 0; i < AUX_COUNT(signals); i++)
        remove_draft_on(signals[i]);
    struct aux_error *error = aux_draft_open(&draft, path);
    if (error)
        draft.path = NULL;
    *result = &draft;
    return error;
}

struct aux_error *cli_draft_close(struct aux_error *error)
{
    error = aux_draft_close(&draft, error);
    draft.path = NULL;
    return error;
}
