/* Each program calls mark() at the places where its call stack is to be checked. */
#pragma once

/* Keeps a function out of its callers, and its calls from becoming jumps. */
#define FRAME __attribute__((noinline))
#define STAY() __asm__ volatile("")

#ifdef __cplusplus
extern "C"
#endif
    void
    mark(const char *label);
