/* The bounds on a stack's memory. What it makes of real code is tested in test_call_stacks.py. */
#include "synth/stack.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
    CALL_SIZE = 5,
    FAR_AWAY = 0x40000000,
};

static const struct aux_view view = {.id = 1};

/* mov rsp, [rsi]; ret; ret; and room for an instruction to be read. */
static const uint8_t bytes[16] = {0x48, 0x8b, 0x26, 0xc3, 0xc3};
static struct aux_code code = {.bytes = {bytes, sizeof bytes}, .size = sizeof bytes};
static const struct aux_block call_block = {.last = {.length = CALL_SIZE}, .code = &code};
static const struct aux_block switch_block = {.last = {.length = 1}, .size = 4, .code = &code};
static const struct aux_block return_block = {
    .last = {.length = 1}, .offset = 4, .size = 1, .code = &code};

static void branch(struct aux_stack *stack, unsigned flags, const struct aux_block *block,
                   uint64_t ip, uint64_t target)
{
    const struct aux_event event = {.type = AUX_EVENT_BRANCH,
                                    .flags = (uint16_t)(AUX_FLAG_BRANCH | flags),
                                    .block = block,
                                    .ip = ip,
                                    .target = target};
    assert_true(aux_stack_apply(stack, &view, &event));
}

static void call(struct aux_stack *stack, uint64_t resume)
{
    branch(stack, AUX_FLAG_CALL, &call_block, resume - CALL_SIZE, FAR_AWAY);
}

static void switch_to(struct aux_stack *stack, uint64_t target)
{
    branch(stack, AUX_FLAG_RETURN, &switch_block, FAR_AWAY + 3, target);
}

static uint64_t innermost(const struct aux_stack *stack)
{
    uint64_t address = 0;
    assert_int_equal(aux_stack_returns(stack, &address, 1), 1);
    return address;
}

static void drops_the_outer_half_at_the_limit(void **state)
{
    (void)state;
    struct aux_stack stack = {0};
    for (uint64_t i = 1; i <= AUX_STACK_MOST_FRAMES; i++)
        call(&stack, 16 * i);
    assert_int_equal(aux_stack_depth(&stack), AUX_STACK_MOST_FRAMES);
    call(&stack, 16 * (AUX_STACK_MOST_FRAMES + 1));
    assert_int_equal(aux_stack_depth(&stack), AUX_STACK_MOST_FRAMES / 2 + 1);
    for (uint64_t i = AUX_STACK_MOST_FRAMES + 1; i > AUX_STACK_MOST_FRAMES / 2; i--) {
        assert_int_equal(innermost(&stack), 16 * i);
        branch(&stack, AUX_FLAG_RETURN, &return_block, FAR_AWAY + 4, 16 * i);
    }
    assert_int_equal(aux_stack_depth(&stack), 0);
    aux_stack_deinit(&stack);
}

/* Coroutine `i` waits at 32 * i + 16, inside a call that returns to 32 * i. */
static void park_coroutines(struct aux_stack *stack, uint64_t count, size_t depth)
{
    for (uint64_t i = 1; i <= count; i++) {
        for (size_t level = 1; level < depth; level++)
            call(stack, 32 * i);
        call(stack, 32 * i + 16);
        switch_to(stack, FAR_AWAY + 64);
        assert_int_equal(aux_stack_depth(stack), 0);
    }
}

static void keeps_the_latest_256_coroutines(void **state)
{
    (void)state;
    struct aux_stack stack = {0};
    park_coroutines(&stack, 1000, 2);
    switch_to(&stack, 32 * 744 + 16);
    assert_int_equal(aux_stack_depth(&stack), 0);
    switch_to(&stack, 32 * 745 + 16);
    assert_int_equal(innermost(&stack), 32 * 745);
    aux_stack_deinit(&stack);
}

static void keeps_fewer_deep_coroutines(void **state)
{
    (void)state;
    struct aux_stack stack = {0};
    park_coroutines(&stack, 3, AUX_STACK_MOST_FRAMES);
    switch_to(&stack, 32 * 1 + 16);
    assert_int_equal(aux_stack_depth(&stack), 0);
    switch_to(&stack, 32 * 2 + 16);
    assert_int_equal(aux_stack_depth(&stack), AUX_STACK_MOST_FRAMES - 1);
    aux_stack_deinit(&stack);
}

static void keeps_the_oldest_frames_through_many_gaps(void **state)
{
    (void)state;
    struct aux_stack stack = {0};
    for (uint64_t i = 1; i <= 1000; i++) {
        call(&stack, 32 * i);
        call(&stack, 32 * i + 16);
        assert_true(aux_stack_apply(&stack, &view, &(struct aux_event){.type = AUX_EVENT_GAP}));
        assert_int_equal(aux_stack_depth(&stack), 0);
    }
    assert_in_range(stack.doubted.stacks.count, 1, 8);
    branch(&stack, AUX_FLAG_RETURN, &return_block, FAR_AWAY + 4, 32 + 16);
    assert_int_equal(innermost(&stack), 32);
    aux_stack_deinit(&stack);
}

static void forgets_parked_stacks_too(void **state)
{
    (void)state;
    struct aux_stack stack = {0};
    park_coroutines(&stack, 1, 2);
    call(&stack, 4096);
    aux_stack_forget(&stack);
    assert_int_equal(aux_stack_depth(&stack), 0);
    switch_to(&stack, 32 + 16);
    assert_int_equal(aux_stack_depth(&stack), 0);
    aux_stack_deinit(&stack);
}

static void leaves_the_guest_at_a_vm_exit(void **state)
{
    (void)state;
    struct aux_stack stack = {0};
    call(&stack, 4096);
    for (int i = 0; i < 3; i++) {
        branch(&stack, AUX_FLAG_CALL | AUX_FLAG_VM_ENTRY, &call_block, 8192, FAR_AWAY);
        call(&stack, 64);
        branch(&stack, AUX_FLAG_CALL | AUX_FLAG_ASYNC | AUX_FLAG_VM_EXIT, NULL, FAR_AWAY, 9000);
        assert_int_equal(aux_stack_depth(&stack), 1);
    }
    aux_stack_deinit(&stack);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(drops_the_outer_half_at_the_limit),
        cmocka_unit_test(keeps_the_latest_256_coroutines),
        cmocka_unit_test(keeps_fewer_deep_coroutines),
        cmocka_unit_test(keeps_the_oldest_frames_through_many_gaps),
        cmocka_unit_test(forgets_parked_stacks_too),
        cmocka_unit_test(leaves_the_guest_at_a_vm_exit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
