/* NOLINTBEGIN(bugprone-signal-handler,cert-sig30-c): every signal here is synchronous. */
#include "mark.h"

#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <ucontext.h>

#ifdef __aarch64__
#define PC pc
#define TRAP "udf 0"
#define TRAP_SIZE 4
#else
#define PC gregs[REG_RIP]
#define TRAP "ud2"
#define TRAP_SIZE 2
#endif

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
    printf("unseen %p\n", __builtin_return_address(0));
    ((ucontext_t *)context)->uc_mcontext.PC += TRAP_SIZE;
}

static FRAME void trap(void)
{
    __asm__ volatile("nop; " TRAP);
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

    raise(SIGUSR1);
    mark("returned");
    if (!sigsetjmp(escape, 1))
        raise(SIGTERM);
    mark("escaped");
    trap();
    return 0;
}
/* NOLINTEND(bugprone-signal-handler,cert-sig30-c) */
