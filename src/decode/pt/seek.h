/*
 * Runs the program on from the flow's `ip`, through direct branches, to the place that a packet is
 * about. Each function reports a gap and gives false if the code does not lead there.
 */
#pragma once

#include "decode/pt/walker.h"

/* Notes the return address, if the flow's block ends in a call that pushes one. */
static inline void aux_pt_note_call(struct aux_pt_walker *walker)
{
    const struct aux_flow *flow = walker->flow;
    if (aux_insn_pushes(&flow->block->last))
        aux_pt_push_return(&walker->returns, flow->ip + flow->block->size);
}

bool aux_pt_seek_far_decision(struct aux_pt_walker *walker);

/* To the block whose last instruction needs trace. The block is left to run. */
static inline bool aux_pt_seek_decision(struct aux_pt_walker *walker)
{
    const struct aux_block *block = walker->flow->block;
    return (block && block->instructions && aux_needs_trace(block->last.exit)) ||
           aux_pt_seek_far_decision(walker);
}

/* To the instruction at `ip`, which is left to run. */
bool aux_pt_seek_ip(struct aux_pt_walker *walker, uint64_t ip);
/* Whether aux_pt_seek_ip() would succeed. It changes nothing. */
bool aux_pt_can_reach(const struct aux_pt_walker *walker, uint64_t ip);

/* To the block whose last instruction turns tracing off, by a TIP.PGD. It is left to run. */
bool aux_pt_seek_exit(struct aux_pt_walker *walker, const struct aux_pt_packet *pgd);
