/* Tail calls, calls through the PLT and through pointers, a jump table, and a second thread. */
#include "mark.h"

#include <poll.h>
#include <pthread.h>
#include <stdlib.h>

static FRAME void leaf(void)
{
    mark("leaf");
    STAY();
}

static void (*volatile pointer)(void) = leaf;

static FRAME void indirect_tail(void)
{
    pointer();
}

static FRAME void direct_tail(void)
{
    indirect_tail();
}

static int compare(const void *a, const void *b)
{
    pointer();
    return *(const int *)a - *(const int *)b;
}

/* The table of the inner call leads to the very address to which that call returns. */
static FRAME void cases(int which) /* NOLINT(misc-no-recursion) */
{
    switch (which) {
    case 0:
        cases(1);
        __attribute__((fallthrough));
    case 1:
        mark("case");
        __attribute__((fallthrough));
    case 2:
        leaf();
        __attribute__((fallthrough));
    case 3:
        direct_tail();
        __attribute__((fallthrough));
    case 4:
        pointer();
        __attribute__((fallthrough));
    default:
        STAY();
    }
}

static void *thread_main(void *argument)
{
    direct_tail();
    return argument;
}

int main(int argc, char **argv)
{
    (void)argv;
    direct_tail();
    int numbers[] = {3, 1, 2};
    qsort(numbers, 3, sizeof *numbers, compare);
    cases(argc - 1);
    pthread_t thread;
    if (pthread_create(&thread, NULL, thread_main, NULL) || pthread_join(thread, NULL))
        return 1;
    /* A join may make no system call, and only such a call orders threads on the virtual clock. */
    poll(NULL, 0, 0);
    return atexit(leaf);
}
