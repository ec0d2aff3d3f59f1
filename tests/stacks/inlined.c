/* Two levels of inlining, around a call and a loop. */
#include "mark.h"

static volatile int sink;

static FRAME void called(void)
{
    sink++;
}

static inline __attribute__((always_inline)) void innermost(int count)
{
    for (int i = 0; i < count; i++)
        sink += i;
    called();
}

static inline __attribute__((always_inline)) void between(int count)
{
    sink = count;
    innermost(count);
    sink--;
}

static FRAME void host(int count)
{
    between(count);
    innermost(count + 1);
    STAY();
}

int main(int argc, char **argv)
{
    (void)argv;
    for (int i = 0; i < 3; i++)
        host(argc + i);
    return 0;
}
