#include "synth/stack.h"

#include "synth/stack_code.h"
#include "synth/stack_jump.h"

enum {
    JUMP_BITS = 9,
    SITE_BITS = 6,
    LEAPS = 1, /* Added to the address of a block. */
};

/* The arrays are direct-mapped. An entry only saves time, and never changes an answer. */
struct aux_stack_cache {
    uintptr_t blocks[1 << JUMP_BITS]; /* With LEAPS, if it loads the stack pointer. */
    struct aux_site sites[1 << SITE_BITS];
    struct aux_table steady; /* The set of all blocks that were found not to. */
};

void aux_stack_deinit(struct aux_stack *stack)
{
    free(stack->frames.list.items);
    free(stack->before_tx.list.items);
    if (stack->cache)
        aux_table_deinit(&stack->cache->steady);
    free(stack->cache);
    aux_shelf_deinit(&stack->parked);
    aux_shelf_deinit(&stack->doubted);
}

void aux_stack_forget(struct aux_stack *stack)
{
    aux_frames_clear(&stack->frames);
    aux_shelf_keep(&stack->parked, 0);
    aux_shelf_keep(&stack->doubted, 0);
    stack->is_restored = false;
    stack->state = AUX_STACK_RUNNING;
    stack->switcher = 0;
}

size_t aux_stack_returns(const struct aux_stack *stack, uint64_t *addresses, size_t most)
{
    const size_t depth = aux_stack_depth(stack);
    const size_t count = AUX_MIN(most, depth);
    for (size_t i = 0; i < count; i++)
        addresses[i] = stack->frames.list.items[depth - 1 - i].resume;
    return count;
}

static uintptr_t *block_slot(struct aux_stack_cache *cache, const struct aux_block *block)
{
    return &cache->blocks[aux_hash((uintptr_t)block, JUMP_BITS)];
}

static bool leaps(struct aux_stack *stack, const struct aux_block *block)
{
    uintptr_t *slot = block_slot(stack->cache, block);
    if (*slot == (uintptr_t)block || aux_table_get(&stack->cache->steady, (uintptr_t)block)) {
        *slot = (uintptr_t)block;
        return false;
    }
    if (*slot == (uintptr_t)block + LEAPS || aux_stack_loads_pointer(block)) {
        *slot = (uintptr_t)block + LEAPS;
        return true;
    }
    *slot = aux_table_put(&stack->cache->steady, (uintptr_t)block, slot) ? (uintptr_t)block : 0;
    return false;
}

/* Valid until the next is asked for. */
static const struct aux_site *site_at(struct aux_stack *stack, const struct aux_view *view,
                                      uint64_t address)
{
    struct aux_site *site = &stack->cache->sites[aux_hash(address, SITE_BITS)];
    if (site->address != address || site->view != view->id || site->isa != stack->isa)
        *site = aux_site_read(view, stack->isa, address);
    return site;
}

/* Where control goes on if it comes back. An interrupt comes before the instruction at `ip`. */
static uint64_t address_after(const struct aux_event *event)
{
    const bool ran = event->block && !(event->flags & AUX_FLAG_ASYNC);
    return event->ip + (ran ? event->block->last.length : 0);
}

static bool top_returns_to(const struct aux_stack *stack, uint64_t address)
{
    return stack->frames.list.count && AUX_LAST(&stack->frames.list).resume == address;
}

static bool top_is(const struct aux_stack *stack, enum aux_frame_kind kind)
{
    return stack->frames.list.count && AUX_LAST(&stack->frames.list).kind == kind;
}

static void pop(struct aux_stack *stack)
{
    aux_frames_return(&stack->frames, stack->frames.list.count - 1);
}

static void pop_kernel(struct aux_stack *stack)
{
    while (stack->frames.list.count && aux_is_kernel_address(AUX_LAST(&stack->frames.list).resume))
        pop(stack);
}

/* Goes on in the innermost frame that returns to `address`, and says whether there is one. */
static bool pop_to(struct aux_stack *stack, uint64_t address)
{
    const size_t index = aux_frames_find_return(&stack->frames, address, SIZE_MAX);
    if (index != AUX_NO_FRAME)
        aux_frames_return(&stack->frames, index);
    return index != AUX_NO_FRAME;
}

static bool resumes(const struct aux_stack *stack, uint64_t expected, uint64_t target)
{
    return target == expected || target == expected - aux_stack_syscall_size(stack->isa);
}

/* The kernel was to let the thread go on at `expected`, and it goes on at `target`. */
static bool leave_kernel(struct aux_stack *stack, const struct aux_view *view, uint64_t expected,
                         uint64_t target, bool by_syscall)
{
    const bool is_sigreturn = by_syscall && top_is(stack, AUX_FRAME_SIGNAL_DONE);
    if (is_sigreturn) {
        expected = AUX_LAST(&stack->frames.list).resume;
        pop(stack);
    }
    if (resumes(stack, expected, target))
        return true;
    const struct aux_site *site = site_at(stack, view, target);
    if (site->starts_program) {
        aux_stack_forget(stack);
        return true;
    }
    if (top_returns_to(stack, target)) { /* The kernel did the function's work: uprobes do. */
        pop(stack);
        return true;
    }
    const bool skips = !site->unwind.size && target - expected <= AUX_STACK_LONGEST_INSN;
    if (aux_site_may_start_function(site) && !skips)
        return aux_frames_push(&stack->frames, AUX_FRAME_SIGNAL, expected, target);
    if (skips || aux_site_function_has(site, expected))
        return true;
    /* A handler changed its context, or tracing was off for a while. */
    return aux_stack_doubt(stack, expected) && aux_stack_recover(stack, site);
}

/* Code outside an address filter may call back, return, or throw. */
static void leave_filter(struct aux_stack *stack, const struct aux_view *view, uint64_t target)
{
    const bool in_signal = top_is(stack, AUX_FRAME_SIGNAL) || top_is(stack, AUX_FRAME_SIGNAL_DONE);
    if (top_returns_to(stack, target) ||
        (in_signal && resumes(stack, AUX_LAST(&stack->frames.list).resume, target))) {
        pop(stack);
    } else if (stack->frames.list.count) {
        const struct aux_site *site = site_at(stack, view, target);
        if (!site->unwind.size || !aux_site_may_start_function(site))
            aux_stack_unwind(stack, site);
    }
}

static bool on_begin(struct aux_stack *stack, const struct aux_view *view, uint64_t target)
{
    const enum aux_stack_state state = stack->state;
    stack->state = AUX_STACK_RUNNING;
    if (state == AUX_STACK_IN_SYSCALL || state == AUX_STACK_INTERRUPTED) {
        if (!aux_is_kernel_address(target))
            return leave_kernel(stack, view, stack->left_at, target, state == AUX_STACK_IN_SYSCALL);
        if (target != stack->left_at)
            pop_to(stack, target);
        return true;
    }
    if (state == AUX_STACK_FILTERED) {
        leave_filter(stack, view, target);
        return true;
    }
    if (!aux_stack_doubt(stack, 0))
        return false;
    if (!stack->doubted.stacks.count)
        return true;
    const struct aux_site *site = site_at(stack, view, target);
    if (site->starts_program)
        aux_stack_forget(stack);
    return state == AUX_STACK_IN_MISSING_CODE ? aux_stack_step_over(stack, site)
                                              : aux_stack_recover(stack, site);
}

static bool on_gap(struct aux_stack *stack, const struct aux_event *gap)
{
    const bool in_kernel =
        stack->state == AUX_STACK_IN_SYSCALL || stack->state == AUX_STACK_INTERRUPTED;
    const bool lacks_code =
        gap->cause == AUX_GAP_MISSING_CODE || gap->cause == AUX_GAP_WRONG_BINARY;
    stack->state = lacks_code ? AUX_STACK_IN_MISSING_CODE : AUX_STACK_LOST;
    return aux_stack_doubt(stack, in_kernel ? stack->left_at : gap->ip);
}

static bool on_call(struct aux_stack *stack, const struct aux_event *event)
{
    const unsigned flags = event->flags;
    const uint64_t resume = address_after(event);
    const enum aux_frame_kind kind = flags & AUX_FLAG_VM_ENTRY    ? AUX_FRAME_VM_ENTRY
                                     : flags & AUX_FLAG_SYSCALL   ? AUX_FRAME_SYSCALL
                                     : flags & AUX_FLAG_INTERRUPT ? AUX_FRAME_INTERRUPT
                                                                  : AUX_FRAME_CALL;
    const bool is_short = event->target - resume <= AUX_STACK_LONGEST_TRAP;
    if (kind == AUX_FRAME_CALL && is_short &&
        (event->target == resume || (event->block && aux_stack_calls_over_trap(event->block))))
        return true;
    if (kind != AUX_FRAME_CALL && !event->target)
        return true;
    return aux_frames_push(&stack->frames, kind, resume, event->target);
}

static void on_vm_exit(struct aux_stack *stack)
{
    while (stack->frames.list.count && !top_is(stack, AUX_FRAME_VM_ENTRY))
        pop(stack);
    if (stack->frames.list.count)
        pop(stack);
}

/* A far return to user code leaves all the kernel's frames, whatever their calls were. */
static bool on_return_to_user(struct aux_stack *stack, const struct aux_view *view, uint64_t target)
{
    pop_kernel(stack);
    const bool by_syscall = top_is(stack, AUX_FRAME_SYSCALL);
    if (!by_syscall && !top_is(stack, AUX_FRAME_INTERRUPT))
        return stack->frames.list.count || aux_stack_recover(stack, site_at(stack, view, target));
    const uint64_t expected = AUX_LAST(&stack->frames.list).resume;
    pop(stack);
    return leave_kernel(stack, view, expected, target, by_syscall);
}

static bool on_far_return(struct aux_stack *stack, const struct aux_view *view,
                          const struct aux_event *event)
{
    /* An IRET to the next instruction only serialises the CPU. */
    if (event->target == address_after(event) && !top_returns_to(stack, event->target))
        return true;
    if (!aux_is_kernel_address(event->target))
        return on_return_to_user(stack, view, event->target);
    /* After a fault that it has a fixup for, the kernel goes on somewhere else. */
    if (top_is(stack, AUX_FRAME_INTERRUPT))
        pop(stack);
    else
        pop_to(stack, event->target);
    return true;
}

static bool on_jump(struct aux_stack *stack, const struct aux_view *view,
                    const struct aux_event *event, bool leaping)
{
    if (!leaping && !top_returns_to(stack, event->target))
        return true;
    const struct aux_site *site = site_at(stack, view, event->target);
    if (aux_site_function_has(site, event->ip)) /* A case of a switch can follow a call. */
        return true;
    if (leaping)
        return site->relays || aux_stack_leap(stack, site);
    pop(stack);
    return true;
}

static bool on_return(struct aux_stack *stack, const struct aux_view *view,
                      const struct aux_event *event)
{
    const uint64_t target = event->target;
    const bool expected = top_returns_to(stack, target);
    if (expected && event->ip != stack->switcher) {
        pop(stack);
        return true;
    }
    const bool leaping =
        event->block && !aux_is_kernel_address(target) && leaps(stack, event->block);
    if (leaping) {
        stack->switcher = event->ip;
        return aux_stack_leap(stack, site_at(stack, view, target));
    }
    if (event->block && aux_stack_returns_to_register(event->block))
        return on_jump(stack, view, event, false);
    if (aux_is_kernel_address(target)) { /* The scheduler's work is not the user frames' fault. */
        pop_to(stack, target);
        return true;
    }
    const struct aux_site *site = site_at(stack, view, target);
    if (top_is(stack, AUX_FRAME_SIGNAL) && !site->follows_call) {
        AUX_LAST(&stack->frames.list).kind = AUX_FRAME_SIGNAL_DONE;
        return true;
    }
    return aux_stack_correct(stack, event->ip, site);
}

static bool on_end(struct aux_stack *stack, const struct aux_event *event)
{
    const unsigned flags = event->flags;
    const bool enters_kernel = flags & (AUX_FLAG_SYSCALL | AUX_FLAG_INTERRUPT | AUX_FLAG_ASYNC) &&
                               !(flags & AUX_FLAG_RETURN) && !event->target;
    stack->left_at = address_after(event);
    stack->state = !enters_kernel           ? AUX_STACK_FILTERED
                   : flags & AUX_FLAG_ASYNC ? AUX_STACK_INTERRUPTED
                                            : AUX_STACK_IN_SYSCALL;
    if (flags & AUX_FLAG_CALL)
        return on_call(stack, event);
    if (flags & AUX_FLAG_RETURN && top_returns_to(stack, event->target))
        pop(stack);
    else if (flags & AUX_FLAG_RETURN && flags & (AUX_FLAG_SYSCALL | AUX_FLAG_INTERRUPT))
        pop_kernel(stack);
    return true;
}

static bool copy(struct aux_frames *to, const struct aux_frames *from)
{
    size_t same = 0;
    while (same < AUX_MIN(to->list.count, from->list.count) &&
           to->list.items[same].resume == from->list.items[same].resume)
        same++;
    const size_t kept = AUX_MIN(to->kept, same + 1);
    aux_frames_clear(to);
    to->kept = kept;
    return aux_frames_append(to, from, 0, from->list.count);
}

/* No branch marks the start of a transaction, but the frames are the same at its first one. */
static bool follow_tx(struct aux_stack *stack, unsigned flags)
{
    const bool was_in_tx = stack->state == AUX_STACK_IN_TX;
    const bool aborts = flags & AUX_FLAG_TX_ABORT;
    const bool in_tx = flags & AUX_FLAG_IN_TX && !aborts;
    stack->state = in_tx ? AUX_STACK_IN_TX : AUX_STACK_RUNNING;
    if (in_tx && !was_in_tx)
        return copy(&stack->before_tx, &stack->frames);
    return !(aborts && was_in_tx) || copy(&stack->frames, &stack->before_tx);
}

/* The plain twin of the fast paths. */
static AUX_COLD bool apply_any(struct aux_stack *stack, const struct aux_view *view,
                               const struct aux_event *event)
{
    const unsigned flags = event->flags;
    if (!stack->cache && !(stack->cache = calloc(1, sizeof *stack->cache)))
        return false;
    if (event->type == AUX_EVENT_GAP)
        return on_gap(stack, event);
    if (event->block)
        stack->isa = event->block->code->isa;
    if (flags & AUX_FLAG_TRACE_BEGIN)
        return on_begin(stack, view, event->target);
    if (!follow_tx(stack, flags))
        return false;
    if (flags & AUX_FLAG_VM_EXIT) {
        on_vm_exit(stack);
        stack->state = flags & AUX_FLAG_TRACE_END ? AUX_STACK_FILTERED : AUX_STACK_RUNNING;
        return true;
    }
    if (flags & AUX_FLAG_TRACE_END)
        return on_end(stack, event);
    if (flags & AUX_FLAG_CALL)
        return on_call(stack, event);
    if (flags & AUX_FLAG_RETURN)
        return flags & (AUX_FLAG_SYSCALL | AUX_FLAG_INTERRUPT) ? on_far_return(stack, view, event)
                                                               : on_return(stack, view, event);
    const struct aux_block *block = event->block;
    if (flags & AUX_FLAG_TX_ABORT || !block || block->last.exit != AUX_EXIT_INDIRECT)
        return true;
    return on_jump(stack, view, event,
                   !aux_is_kernel_address(event->target) && leaps(stack, block));
}

/* An ordinary jump reads no code and no symbol either, once it has been seen. */
bool aux_stack_apply(struct aux_stack *stack, const struct aux_view *view,
                     const struct aux_event *event)
{
    if (aux_stack_take_call(stack, event) || aux_stack_take_return(stack, event))
        return true;
    if (aux_stack_is_plain(stack, event, 0) && stack->cache &&
        AUX_LIKELY(*block_slot(stack->cache, event->block) == (uintptr_t)event->block &&
                   !top_returns_to(stack, event->target)))
        return true;
    return apply_any(stack, view, event);
}
