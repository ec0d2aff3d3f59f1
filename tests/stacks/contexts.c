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
#ifdef __aarch64__
/* The program is compiled to leave the other saved registers alone. */
__asm__(".pushsection .text\n"
        "swap: stp x29, x30, [sp, -48]!; stp x19, x20, [sp, 16]; stp x21, x22, [sp, 32]\n"
        "mov x9, sp; str x9, [x0]; ldr x9, [x1]; mov sp, x9\n"
        "ldp x19, x20, [sp, 16]; ldp x21, x22, [sp, 32]; ldp x29, x16, [sp], 48\n"
        "mov x30, xzr\n" END "\n"
        ".popsection");
#define START_WORD 1
#else
__asm__(".pushsection .text\n"
        "swap: push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15\n"
        "mov %rsp, (%rdi); mov (%rsi), %rsp\n"
        "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx\n" END "\n"
        ".popsection");
#define START_WORD 6
#endif

static void make(context *new, void **stack, void (*start)(void))
{
    stack[STACK_WORDS - 8 + START_WORD] = (void *)start;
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
#ifdef __aarch64__
    printf("unseen %#llx\n", new->uc_mcontext.regs[30]);
#else
    const size_t top = (size_t) new->uc_mcontext.gregs[REG_RSP] - (size_t)stack;
    printf("unseen %p\n", stack[top / sizeof *stack]);
#endif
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
