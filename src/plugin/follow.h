/*
 * Follows one thread. qemu tells only that a block begins, so how the block before it ended is
 * worked out from where the two lie and from how far the thread got through the first.
 */
#pragma once

#include "plugin/handlers.h"
#include "plugin/log.h"

enum {
    AUX_NESTED_SIGNALS = 16
};

/* Instructions that run in a row, all in the same kind of place. It has no padding. */
struct aux_guest_block {
    /* Not taken and taken. An address that needs more thought, or that is unknown, is all ones. */
    uint64_t successors[2];
    struct aux_passage whole[2];
    uint64_t start;
    /* Up to the first instruction that may fault, or else to the last. */
    struct aux_passage harmless;
    uint64_t target; /* Of a direct branch. */
    uint16_t places;
    uint16_t last_size;
    uint32_t last_may_fault;
};

struct aux_follower {
    struct aux_log log;
    /*
     * The block that is running. Before each instruction that may fault, and before the last, its
     * progress goes into the log's current entry.
     */
    const struct aux_guest_block *block;
    const struct aux_handlers *handlers;

    /* While `block` is `aux_no_block`: what the thread is about to run, or 0 for the kernel. */
    uint64_t ip;
    bool left_handler;
    /* For each signal being handled, the block whose last instruction may have run before it. */
    const struct aux_guest_block *undecided[AUX_NESTED_SIGNALS];
    unsigned signal_depth;
};

extern const struct aux_guest_block aux_no_block;

/* The thread is about to run `address`. It logs how it came there, and leaves it between blocks. */
void aux_follow_to(struct aux_follower *follower, uint64_t address, uint16_t places);
/* The thread has made a system call. */
void aux_follow_into_kernel(struct aux_follower *follower, bool leaves_handler);

/* What aux_follow_to() does, made quick for a direct branch by testing no outcome. */
static inline bool aux_follow_directly(struct aux_follower *follower,
                                       const struct aux_guest_block *block)
{
    const struct aux_guest_block *last = follower->block;
    const bool taken = block->start != last->successors[0];
    struct aux_passage ran = last->whole[taken];
    if (block->start != last->successors[taken] ||
        follower->log.current->ran.instructions + 1 != ran.instructions)
        return false;
    ran.places = block->places;
    aux_log_step(&follower->log, ran, block->start);
    return true;
}

static inline void aux_follow_enter(struct aux_follower *follower,
                                    const struct aux_guest_block *block)
{
    follower->block = block;
    follower->log.current->ran = block->harmless;
}
