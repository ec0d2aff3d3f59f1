/* Coroutines by swapcontext(), or by a switch that ends in END, if that is defined. */
#include "mark.h"

#include <stdio.h>
#include <ucontext.h>

enum {
    MAIN,
    A,
    B,
    COUNT,
    STACK_WORDS = 1 << 13,
};

static _Alignas(16) void *stacks[COUNT][STACK_WORDS];
static int running;

#ifdef END
typedef void **context;
#define SWAP swap

void swap(context *from, context *to);
__asm__(".pushsection .text\n"
        "swap: push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15\n"
        "mov %rsp, (%rdi); mov (%rsi), %rsp\n"
        "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx\n" END "\n"
        ".popsection");

static void make(context *new, void **stack, void (*start)(void))
{
    stack[STACK_WORDS - 2] = (void *)start;
    *new = &stack[STACK_WORDS - 8];
}
#else
typedef ucontext_t context;
#define SWAP swapcontext

static void make(context *new, void **stack, void (*start)(void))
{
    getcontext(new);
    new->uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof *stacks};
    makecontext(new, start, 0);
    const size_t top = (size_t) new->uc_mcontext.gregs[REG_RSP] - (size_t)stack;
    printf("unseen %p\n", stack[top / sizeof *stack]);
}
#endif

static context contexts[COUNT];

/* All wait at one call site. Only when they take fair turns can the trace tell them apart here. */
static FRAME void yield(int next, int fair)
{
    const int self = running;
    running = next;
    SWAP(&contexts[self], &contexts[next]);
    if (fair)
        mark("resumed");
    STAY();
}

static FRAME void deeper(int next, int fair)
{
    yield(next, fair);
    mark("deeper");
    STAY();
}

static void run_a(void)
{
    mark("a");
    yield(B, 1);
    yield(B, 0);
    for (;;) {
        mark("a");
        yield(MAIN, 0);
    }
}

static void run_b(void)
{
    mark("b");
    deeper(MAIN, 1);
    for (;;)
        deeper(MAIN, 0);
}

int main(void)
{
    make(&contexts[A], stacks[A], run_a);
    make(&contexts[B], stacks[B], run_b);
    yield(A, 1);
    yield(A, 1);
    for (const char *turn = "BBABAAB"; *turn; turn++) {
        yield(*turn == 'A' ? A : B, 0);
        mark("main");
    }
    return 0;
}
