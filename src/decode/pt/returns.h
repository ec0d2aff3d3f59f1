/* The trace unit's stack of return addresses: "Indirect Transfer Compression for Returns". */
#pragma once

#include <stdint.h>

enum {
    AUX_PT_RETURN_DEPTH = 64
};

/* All zeros is an empty stack. When it is full, a push drops the oldest entry. */
struct aux_pt_returns {
    uint64_t ring[AUX_PT_RETURN_DEPTH];
    unsigned top, depth;
};

static inline void aux_pt_push_return(struct aux_pt_returns *returns, uint64_t ip)
{
    returns->ring[returns->top++ % AUX_PT_RETURN_DEPTH] = ip;
    returns->depth += returns->depth < AUX_PT_RETURN_DEPTH;
}

/* The stack must not be empty. */
static inline uint64_t aux_pt_pop_return(struct aux_pt_returns *returns)
{
    returns->depth--;
    return returns->ring[--returns->top % AUX_PT_RETURN_DEPTH];
}

/* The entry with `below` entries under it. */
static inline uint64_t aux_pt_peek_return(const struct aux_pt_returns *returns, unsigned below)
{
    return returns->ring[(returns->top - returns->depth + below) % AUX_PT_RETURN_DEPTH];
}
