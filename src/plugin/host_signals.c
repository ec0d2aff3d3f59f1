#include "plugin/host_signals.h"

#include "plugin/process.h"

enum {
    /* The C library never lets it be blocked. qemu's handler blocks it with all the rest. */
    RESERVED_SIGNAL = 32
};

static bool is_memory_fault(int signal)
{
    return signal == SIGSEGV || signal == SIGBUS;
}

void aux_host_signals_remember(void)
{
    struct sigaction action;
    for (int signal = 1; signal <= SIGSYS; signal++)
        if (sigaction(signal, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
            sigaddset(&aux_process.ignored, signal);
}

/* qemu's handler returns only if the fault was not the guest's. */
static void on_memory_fault(int signal, siginfo_t *info, void *context)
{
    const struct aux_log *log = &aux_thread.follower.log;
    if (log->journal)
        log->journal->faulted_at = log->head;
    aux_process.qemu_on_fault(signal, info, context);
    if (log->journal)
        log->journal->faulted_at = 0;
}

void aux_host_signals_adjust(void)
{
    for (int signal = 1; signal <= SIGSYS; signal++) {
        struct sigaction action;
        sigaction(signal, NULL, &action);
        if (is_memory_fault(signal)) {
            aux_process.qemu_on_fault = action.sa_sigaction;
            action.sa_sigaction = on_memory_fault;
        } else if (sigismember(&aux_process.ignored, signal)) {
            /* qemu catches it and drops it, which execve() would turn into the default action. */
            action.sa_handler = SIG_IGN;
        } else {
            continue;
        }
        sigaction(signal, &action, NULL);
    }
}

bool aux_host_signal_is_held(void)
{
    sigset_t blocked;
    return pthread_sigmask(SIG_BLOCK, NULL, &blocked) == 0 &&
           sigismember(&blocked, RESERVED_SIGNAL) == 1;
}
