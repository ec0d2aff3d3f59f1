#include "plugin/follow.h"

const struct aux_guest_block aux_no_block = {.successors = {UINT64_MAX, UINT64_MAX}};

static uint64_t end_of(const struct aux_guest_block *block)
{
    return block->start + block->whole[0].size;
}

static uint64_t last_of(const struct aux_guest_block *block)
{
    return end_of(block) - block->last_size;
}

static enum aux_step_kind kind_of(const struct aux_guest_block *block)
{
    return block->whole[1].kind;
}

static bool is_indirect(const struct aux_guest_block *block)
{
    return kind_of(block) >= AUX_STEP_INDIRECT_JUMP && kind_of(block) <= AUX_STEP_FAR;
}

static bool can_lead_to(const struct aux_guest_block *block, uint64_t address)
{
    switch (kind_of(block)) {
    case AUX_STEP_FALL:
        return address == end_of(block);
    case AUX_STEP_JUMP:
    case AUX_STEP_CALL:
        return address == block->target;
    case AUX_STEP_IF_TAKEN:
        return address == block->target || address == end_of(block);
    default:
        return is_indirect(block);
    }
}

static struct aux_passage whole(const struct aux_guest_block *block, uint64_t to, uint16_t places)
{
    struct aux_passage ran = block->whole[to != end_of(block)];
    ran.places = places;
    return ran;
}

static void resume(struct aux_follower *follower, uint64_t address, uint16_t places)
{
    aux_log_step(&follower->log, (struct aux_passage){.kind = AUX_ENTRY_RESUME, .places = places},
                 address);
}

static void enter_handler(struct aux_follower *follower, const struct aux_guest_block *undecided)
{
    follower->undecided[follower->signal_depth++ % AUX_NESTED_SIGNALS] = undecided;
}

/*
 * A signal between two blocks hides where the first one led, so it is logged as coming one
 * instruction sooner. If the handler returns to where that instruction can lead, it is logged then.
 */
static void leave_handler(struct aux_follower *follower, uint64_t address, uint16_t places)
{
    const struct aux_guest_block *block =
        follower->signal_depth ? follower->undecided[--follower->signal_depth % AUX_NESTED_SIGNALS]
                               : NULL;
    if (!block || !can_lead_to(block, address) || address == last_of(block)) {
        resume(follower, address, places);
        return;
    }
    struct aux_passage last = whole(block, address, places);
    last.instructions = 1;
    last.size = block->last_size;
    resume(follower, last_of(block), block->places & AUX_PLACE_OUTSIDE);
    aux_log_step(&follower->log, last, address);
}

static void come_from_between_blocks(struct aux_follower *follower, uint64_t address,
                                     uint16_t places)
{
    if (address == follower->ip)
        return;
    const bool handles = aux_handlers_hold(follower->handlers, address);
    if (follower->left_handler && !handles) {
        leave_handler(follower, address, places);
    } else {
        /* One handler that follows straight on another takes over its frame. */
        if (handles && !follower->left_handler)
            enter_handler(follower, NULL);
        resume(follower, address, places);
    }
    follower->left_handler = false;
}

/* Whether the block ran to its end, and its last instruction is what led to `address`. */
static bool led_to(const struct aux_follower *follower, uint64_t address)
{
    const struct aux_guest_block *block = follower->block;
    if (!can_lead_to(block, address))
        return false;
    if (!aux_handlers_may_hold(follower->handlers, address))
        return true;
    return !aux_handlers_entered(follower->handlers, address);
}

static void stop_short(struct aux_follower *follower, bool at_last, uint64_t address,
                       uint16_t places)
{
    const struct aux_guest_block *block = follower->block;
    struct aux_passage ran = follower->log.current->ran;
    const uint64_t stopped = block->start + ran.size;
    ran.places = block->places & AUX_PLACE_OUTSIDE;
    if (ran.instructions)
        aux_log_step(&follower->log, ran, stopped);
    /* qemu starts over at each round of a REP, a store into its own code, and a split lock. */
    if (address == stopped)
        return;
    const bool faulted = kind_of(block) == AUX_STEP_FALL && block->last_may_fault &&
                         aux_handlers_hold_for_fault(follower->handlers, address);
    enter_handler(follower, at_last && !faulted ? block : NULL);
    resume(follower, address, places);
}

static void come_from_block(struct aux_follower *follower, uint64_t address, uint16_t places)
{
    const struct aux_guest_block *block = follower->block;
    const bool at_last =
        follower->log.current->ran.instructions + 1 == block->whole[0].instructions;
    if (at_last && kind_of(block) == AUX_STEP_TRAP) {
        aux_follow_into_kernel(follower, false);
        come_from_between_blocks(follower, address, places);
    } else if (at_last && led_to(follower, address)) {
        aux_log_step(&follower->log, whole(block, address, places), address);
    } else {
        stop_short(follower, at_last, address, places);
    }
}

void aux_follow_to(struct aux_follower *follower, uint64_t address, uint16_t places)
{
    if (follower->block == &aux_no_block)
        come_from_between_blocks(follower, address, places);
    else
        come_from_block(follower, address, places);
    follower->block = &aux_no_block;
    follower->ip = address;
}

void aux_follow_into_kernel(struct aux_follower *follower, bool leaves_handler)
{
    if (kind_of(follower->block) == AUX_STEP_TRAP)
        aux_log_step(&follower->log, follower->block->whole[1], 0);
    follower->block = &aux_no_block;
    follower->ip = 0;
    follower->left_handler = leaves_handler;
}
