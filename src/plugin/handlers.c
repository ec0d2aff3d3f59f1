#include "plugin/handlers.h"

#include <signal.h>

void aux_handlers_expect(struct aux_handlers *handlers, uint64_t address)
{
    if (address > (uintptr_t)SIG_IGN)
        handlers->hints[address % AUX_HANDLER_HINTS] = true;
}

void aux_handlers_set(struct aux_handlers *handlers, uint64_t signal, uint64_t address,
                      uint64_t flags)
{
    /* SIG_DFL and SIG_IGN replace nothing: a signal may be on its way to the old handler. */
    if (signal >= AUX_SIGNALS || address <= (uintptr_t)SIG_IGN)
        return;
    handlers->flags[signal] = flags;
    handlers->addresses[signal] = address;
}

bool aux_handlers_hold(const struct aux_handlers *handlers, uint64_t address)
{
    if (aux_handlers_may_hold(handlers, address))
        for (int signal = 1; signal < AUX_SIGNALS; signal++)
            if (handlers->addresses[signal] == address)
                return true;
    return false;
}

bool aux_handlers_hold_for_fault(const struct aux_handlers *handlers, uint64_t address)
{
    return handlers->addresses[SIGSEGV] == address || handlers->addresses[SIGBUS] == address ||
           handlers->addresses[SIGILL] == address || handlers->addresses[SIGFPE] == address;
}

/* qemu never blocks SIGSEGV or SIGBUS in the host, and renumbers the real-time signals. */
static bool shows_in_host_mask(int signal)
{
    return signal != SIGSEGV && signal != SIGBUS && signal <= SIGSYS;
}

/* A signal is blocked while its handler runs. */
bool aux_handlers_entered(const struct aux_handlers *handlers, uint64_t address)
{
    sigset_t blocked;
    if (!aux_handlers_hold(handlers, address) || pthread_sigmask(SIG_BLOCK, NULL, &blocked) != 0)
        return false;
    for (int signal = 1; signal < AUX_SIGNALS; signal++)
        if (handlers->addresses[signal] == address &&
            (!shows_in_host_mask(signal) || handlers->flags[signal] & SA_NODEFER ||
             sigismember(&blocked, signal)))
            return true;
    return false;
}
