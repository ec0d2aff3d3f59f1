// Signal handlers that rely on the ABI's frame. Each line of output is the same as in a native run.
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <execinfo.h>
#include <pthread.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

static volatile sig_atomic_t entries, misaligned;

static void handle(int number, void (*handler)(int, siginfo_t *, void *), int flags = 0)
{
    struct sigaction action = {};
    action.sa_sigaction = handler;
    action.sa_flags = SA_SIGINFO | flags;
    sigaction(number, &action, nullptr);
}

[[gnu::noipa]] static void check_alignment(int, siginfo_t *info, void *)
{
    if (reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) % 16)
        misaligned = misaligned + 1;
    if (info)
        entries = entries + 1;
}

static void print(int number, siginfo_t *info, void *context)
{
    const sigset_t *mask = &static_cast<ucontext_t *>(context)->uc_sigmask;
    printf("%.1f %d %d\n", number * 1.5, info->si_value.sival_int, sigismember(mask, SIGHUP));
}

static void prints(int flags)
{
    handle(SIGUSR1, print, flags);
    sigqueue(getpid(), SIGUSR1, {77});
}

static void *wanted_caller;

static void look_back(int, siginfo_t *, void *)
{
    void *callers[32];
    int found = 0;
    for (int i = backtrace(callers, 32); i--;)
        found += callers[i] == wanted_caller;
    printf("callers found: %d\n", found);
}

[[gnu::noipa]] static void unwinds()
{
    wanted_caller = __builtin_return_address(0);
    handle(SIGUSR1, look_back);
    raise(SIGUSR1);
}

static void throws()
{
    handle(SIGSEGV, [](int number, siginfo_t *, void *) { throw number; });
    try {
        *static_cast<volatile int *>(nullptr) = 0;
    } catch (int number) {
        printf("caught %d\n", number);
    }
}

static void edit_context(int, siginfo_t *, void *context)
{
    mcontext_t *machine = &static_cast<ucontext_t *>(context)->uc_mcontext;
    machine->gregs[REG_RIP] += 2;
    machine->gregs[REG_RAX] = machine->fpregs->_xmm[0].element[0];
    __asm__ volatile("pxor %%xmm0, %%xmm0" ::: "xmm0");
}

static void edits()
{
    handle(SIGILL, edit_context);
    int seen = 42;
    int kept;
    __asm__ volatile("movd %0, %%xmm0; xor %0, %0; ud2; movd %%xmm0, %1"
                     : "+a"(seen), "=r"(kept)::"xmm0");
    printf("%d %d\n", seen, kept);
}

static void cancels()
{
    static pthread_barrier_t begun;
    pthread_barrier_init(&begun, nullptr, 2);
    const auto wait = [](void *) -> void * {
        pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, nullptr);
        pthread_barrier_wait(&begun);
        for (;;)
            pause();
    };
    pthread_t thread;
    void *result;
    pthread_create(&thread, nullptr, wait, nullptr);
    pthread_barrier_wait(&begun);
    pthread_cancel(thread);
    pthread_join(thread, &result);
    printf("cancelled: %d\n", result == PTHREAD_CANCELED);
}

// The second frame is built on the first before either handler runs.
static void stacks_two_frames()
{
    sigset_t both;
    sigemptyset(&both);
    sigaddset(&both, SIGUSR1);
    sigaddset(&both, SIGUSR2);
    sigprocmask(SIG_BLOCK, &both, nullptr);
    handle(SIGUSR1, check_alignment);
    handle(SIGUSR2, check_alignment);
    raise(SIGUSR1);
    raise(SIGUSR2);
    sigprocmask(SIG_UNBLOCK, &both, nullptr);
    printf("%d entries, %d misaligned\n", entries, misaligned);
}

// A signal that lands just after the call looks like the call itself.
static void calls_its_handler()
{
    handle(SIGALRM, check_alignment);
    const itimerval often = {{0, 200}, {0, 200}};
    const itimerval never = {};
    setitimer(ITIMER_REAL, &often, nullptr);
    while (entries < 100)
        check_alignment(0, nullptr, nullptr);
    setitimer(ITIMER_REAL, &never, nullptr);
    printf("%d misaligned\n", misaligned);
}

int main()
{
    static char other_stack[1 << 16];
    const stack_t stack = {other_stack, 0, sizeof other_stack};
    sigaltstack(&stack, nullptr);
    prints(0);
    sigset_t hangup;
    sigemptyset(&hangup);
    sigaddset(&hangup, SIGHUP);
    sigprocmask(SIG_BLOCK, &hangup, nullptr);
    prints(SA_ONSTACK);
    unwinds();
    throws();
    edits();
    cancels();
    stacks_two_frames();
    calls_its_handler();
}
