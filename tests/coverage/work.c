/* Code of many shapes, of which some never runs. It needs no input, so each run is the same. */
#include "shapes.h"

#include <stdlib.h>

#define APART __attribute__((noinline))

static volatile int sink;

APART void rare(int value)
{
    sink = value;
}

APART int unused(int value)
{
    if (value > 3)
        return value * sink;
    return 0;
}

static APART int twice(int value)
{
    return 2 * value;
}

static APART int negate(int value)
{
    return -value;
}

static APART int collatz(int value)
{
    int steps = 0;
    while (value != 1) {
        if (value % 2)
            value = 3 * value + 1;
        else
            value /= 2;
        steps++;
    }
    return steps;
}

/* NOLINTNEXTLINE(misc-no-recursion): it is one of the shapes. */
static APART int fibonacci(int n)
{
    if (n < 2)
        return n + sink * 0;
    return fibonacci(n - 1) + fibonacci(n - 2);
}

static APART void pick(int value)
{
    switch (value % 7) {
    case 0:
        sink += 11;
        break;
    case 1:
        sink ^= 5;
        __attribute__((fallthrough));
    case 2:
        sink -= 3;
        break;
    case 3:
        sink |= 64;
        break;
    case 4:
        sink &= 1023;
        break;
    case -1:
        abort();
    default:
        sink++;
    }
}

static APART int compare(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

int work(int rounds)
{
    int (*volatile const steps[])(int) = {twice, negate, twice, twice};
    int numbers[] = {5, 3, 9, 1, 7};
    int sum = 0;
    for (int i = 0; i < rounds; i++) {
        sum += steps[i % 4](i);
        sum += clamp(i, 89);
        sum += clamp(-i, 5);
        pick(i);
        if (i % 10 == 0)
            sum += collatz(i + 1);
        if (i > 5000)
            sum += unused(i);
    }
    qsort(numbers, 5, sizeof *numbers, compare);
    return sum + numbers[0] + fibonacci(rounds / 10);
}
