/*
 * The trace unit's return stack. A call pushes, and an indirect branch to the address on top pops
 * it and has no Address packet. The unit's has at most 15 entries, and is emptied now and then.
 * Ours is deeper and need not be emptied with it: entries that the unit has dropped are never used.
 */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>
#include <stdint.h>

enum {
    AUX_ETM_RETURN_SLOTS = 32
};

struct aux_etm_returns {
    uint64_t addresses[AUX_ETM_RETURN_SLOTS]; /* A ring. With AUX_ETM_THUMB. */
    unsigned top, depth;
};

/* Pushes if `pushes` is 1. The slot above the top is always free, so this needs no branch. */
static AUX_ALWAYS_INLINE void aux_etm_push_return(struct aux_etm_returns *returns, uint64_t address,
                                                  unsigned pushes)
{
    returns->addresses[returns->top % AUX_ETM_RETURN_SLOTS] = address;
    returns->top += pushes;
    returns->depth = AUX_MIN(returns->depth + pushes, AUX_ETM_RETURN_SLOTS - 1U);
}

/* The stack must not be empty. */
static AUX_ALWAYS_INLINE uint64_t aux_etm_top_return(const struct aux_etm_returns *returns)
{
    return returns->addresses[(returns->top - 1) % AUX_ETM_RETURN_SLOTS];
}

static AUX_ALWAYS_INLINE uint64_t aux_etm_pop_return(struct aux_etm_returns *returns)
{
    const uint64_t address = aux_etm_top_return(returns);
    returns->top--;
    returns->depth--;
    return address;
}
