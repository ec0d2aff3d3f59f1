#include "mark.h"

struct Guard {
    ~Guard()
    {
        mark("cleanup");
    }
};

static FRAME void fail(int depth)
{
    Guard guard;
    if (!depth)
        throw 1;
    fail(depth - 1);
}

/* Only one turn of the recursion is inside the try block. */
static FRAME void middle(int depth)
{
    if (depth == 2) {
        try {
            middle(depth - 1);
        } catch (int) {
            mark("middle");
        }
    } else if (depth) {
        middle(depth - 1);
    } else {
        fail(1);
    }
    STAY();
}

static FRAME void again(int depth)
{
    try {
        depth ? again(depth - 1) : fail(0);
    } catch (char) {
        mark("never");
    } catch (int) {
        mark("again");
        throw;
    }
}

int main()
{
    middle(4);
    try {
        again(2);
    } catch (...) {
        mark("main");
    }
    mark("after");
}
