/* Prints a label, its own address and the return addresses that backtrace(3) finds. */
#include "mark.h"

#include <execinfo.h>
#include <stdio.h>
#include <unistd.h>

void mark(const char *label)
{
    void *returns[64];
    const int count = backtrace(returns, 64);
    char line[2048];
    int size = sprintf(line, "%s %p", label, (void *)mark);
    for (int i = 1; i < count; i++)
        size += sprintf(line + size, " %p", returns[i]);
    line[size++] = '\n';
    if (write(STDOUT_FILENO, line, (size_t)size) != size)
        _exit(1);
}
