/* NOLINTBEGIN(misc-no-recursion) */
#include "mark.h"

#include <setjmp.h>

static jmp_buf *handler;

static FRAME void fail(int depth)
{
    if (depth)
        fail(depth - 1);
    else if (handler)
        longjmp(*handler, 1);
    STAY();
}

/* Only one turn of the recursion calls setjmp(), and it is neither the first nor the last. */
static FRAME void middle(int depth)
{
    jmp_buf here;
    if (depth == 3) {
        handler = &here;
        if (setjmp(here)) {
            mark("middle");
            return;
        }
    }
    if (depth)
        middle(depth - 1);
    else
        fail(2);
    mark("outside");
    STAY();
}

/* Every turn does, and passes the failure on. */
static FRAME void nested(int depth)
{
    jmp_buf here, *outer = handler;
    handler = &here;
    if (!setjmp(here))
        depth ? nested(depth - 1) : fail(1);
    mark("nested");
    handler = outer;
    fail(0);
}

int main(void)
{
    middle(5);
    handler = 0;
    nested(3);
    /* This frame never returns meanwhile, so no return can put a wrong stack right. */
    static jmp_buf loop;
    static int turns;
    handler = &loop;
    setjmp(loop);
    if (turns++ < 100)
        fail(3);
    mark("loop");
    return 0;
}
/* NOLINTEND(misc-no-recursion) */
