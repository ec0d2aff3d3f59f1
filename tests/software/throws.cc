// Exceptions, longjmp and signals, among them a timer's, which land wherever they may.
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <stdexcept>
#include <sys/time.h>
#include <thread>

static volatile sig_atomic_t ticks, raised;
static sigjmp_buf recovery;

static void on_tick(int)
{
    ticks = ticks + 1;
}
static void on_raise(int)
{
    raised = raised + 1;
}
static void on_fault(int)
{
    siglongjmp(recovery, 1);
}

[[gnu::noinline]] static int descend(int depth)
{
    if (depth == 0)
        throw std::runtime_error("bottom");
    return descend(depth - 1) + ticks;
}

static int catch_some()
{
    int caught = 0;
    for (int depth = 0; depth < 5; depth++) {
        try {
            descend(depth);
        } catch (const std::exception &) {
            caught++;
        }
    }
    return caught;
}

int main()
{
    signal(SIGALRM, on_tick);
    signal(SIGUSR1, on_raise);
    signal(SIGSEGV, on_fault);
    int caught_there = 0;
    std::thread other([&] { caught_there = catch_some(); });
    const int caught = catch_some();
    other.join();
    raise(SIGUSR1);
    if (!sigsetjmp(recovery, 1))
        *static_cast<volatile int *>(nullptr) = 0;

    const itimerval often = {{0, 500}, {0, 500}};
    setitimer(ITIMER_REAL, &often, nullptr);
    for (int round = 0; round < 3 || ticks == 0; round++)
        catch_some();
    printf("%d %d %d\n", caught, caught_there, raised);
}
