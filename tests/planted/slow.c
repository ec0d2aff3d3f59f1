/* Each function has one slow call, for a known reason. Tests find lines by their comments. */
#include <setjmp.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noipa))

static volatile int sink;
static jmp_buf bail;

KEPT static void spin(int rounds)
{
    while (rounds--)
        sink++;
}

KEPT static void rebuild(void)
{
    spin(3000);
    spin(2000);
}

static inline __attribute__((always_inline)) void check(int id)
{
    if (id == 71)  /* the costly branch */
        rebuild(); /* the costly way */
}

/* The slow call first differs from the median in a way that costs next to nothing. */
KEPT static void handle(int id)
{
    sink = id;
    if (sink > 60) /* the cheap branch */
        sink = 1;
    spin(5);
    check(id);
    sink = 2;
}

/* One round of the outer loop has a long inner loop, and many rounds follow it. */
KEPT static void scan(const int *lengths)
{
    for (int row = 0; row < 600; row++) {
        int left = lengths[row];
        do
            sink++;
        while (--left); /* the inner loop */
    }
}

/* A few rounds take the costly side, and the median call takes it too, though in other rounds. */
KEPT static void sift(int every)
{
    for (int i = 1; i <= 200; i++) {
        if (i % every == 0) /* the branch in the loop */
            spin(50);
        sink++;
    }
}

KEPT static int fibonacci(int n) /* NOLINT(misc-no-recursion) */
{
    sink++;
    const int sum = n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
    sink++;
    return sum;
}

/* Its call is a jump. */
KEPT static void forward(int rounds)
{
    sink++;
    spin(rounds);
}

KEPT static void fail(int id)
{
    if (id == 3) { /* the branch that bails out */
        spin(100);
        longjmp(bail, 1);
    }
    sink++;
}

KEPT static void attempt(int id)
{
    if (!setjmp(bail))
        fail(id);
    sink++;
}

/* Too many branches to compare: after the parting in the first, and before it in the second. */
KEPT static void vast_after(int id)
{
    if (id == 1) /* the branch before the vast loop */
        spin(1100000);
    sink++;
}

KEPT static void vast_before(int id)
{
    spin(1100000);
    if (id == 1)
        spin(500000);
    sink++;
}

/* Both ways make a system call from the same frames, as glibc's wrappers do. */
KEPT static void nap(int id)
{
    if (id == 2) {
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 2000000}, NULL);
        sink++;
    } else {
        sink = (int)syscall(SYS_getpid);
    }
}

KEPT static void nap_by_choice(int id)
{
    if (id == 2) /* the branch to the sleep */
        nap(id);
    sink++;
}

KEPT static void split_part(void) __asm__("split.part.0");
KEPT static void split_part(void)
{
    spin(10);
    sink++;
}

KEPT static void split(void)
{
    split_part();
    sink++;
}

KEPT void never(void);
KEPT void never(void)
{
    sink++;
}

int main(int argc, char **argv)
{
    (void)argv;
    if (argc > 1) {
        for (int id = 0; id < 2; id++) {
            vast_after(id);
            vast_before(id);
        }
        return 0;
    }
    for (int id = 0; id < 100; id++)
        handle(id);
    static int lengths[600];
    for (int id = 0; id < 5; id++) {
        for (int row = 0; row < 600; row++)
            lengths[row] = id == 3 && row == 10 ? 1003 : 3;
        scan(lengths);
        sift(id == 2 ? 7 : 100);
        forward(id == 4 ? 1000 : 10);
        attempt(id);
        nap(id);
        nap_by_choice(id);
    }
    fibonacci(10);
    split();
    split_part();
    return 0;
}
