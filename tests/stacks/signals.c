/* NOLINTBEGIN(bugprone-signal-handler,cert-sig30-c): every signal here is synchronous. */
#include "mark.h"

#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <ucontext.h>

static sigjmp_buf escape;

static void inner(int number)
{
    (void)number;
    mark("inner");
    STAY();
}

static void outer(int number)
{
    (void)number;
    raise(SIGUSR2);
    mark("outer");
    STAY();
}

static void leave(int number)
{
    (void)number;
    mark("leave");
    siglongjmp(escape, 1);
}

static void skip(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info;
    mark("skip");
    ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] += 2;
}

static FRAME void trap(void)
{
    __asm__ volatile("nop; ud2");
    mark("skipped");
    STAY();
}

int main(void)
{
    signal(SIGUSR1, outer);
    signal(SIGUSR2, inner);
    signal(SIGTERM, leave);
    struct sigaction action = {.sa_sigaction = skip, .sa_flags = SA_SIGINFO};
    sigaction(SIGILL, &action, NULL);
    sigaction(SIGILL, NULL, &action);
    printf("unseen %p\n", (void *)action.sa_restorer);

    raise(SIGUSR1);
    mark("returned");
    if (!sigsetjmp(escape, 1))
        raise(SIGTERM);
    mark("escaped");
    trap();
    return 0;
}
/* NOLINTEND(bugprone-signal-handler,cert-sig30-c) */
