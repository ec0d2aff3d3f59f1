/* What PT tells besides the flow: PTWRITE, power events, Event Trace and PEBS. */
#pragma once

#include "decode/pt/walker.h"

/* Takes a packet that is not about the flow. Its note may have to wait for the IP in a FUP. */
void aux_pt_on_aside(struct aux_pt_walker *walker, const struct aux_pt_packet *packet);
/* Adds the notes that wait, at the flow's `ip`. `until` is where their packets end. */
void aux_pt_release_notes(struct aux_pt_walker *walker, const uint8_t *until, bool has_ip);

void aux_pt_note_sync(struct aux_pt_walker *walker, uint64_t position);
void aux_pt_note_frequency(struct aux_pt_walker *walker, uint16_t cbr);
/*
 * If the waiting mode changes RFLAGS.IF, notes it and returns the flag for that. `target` is that
 * of the branch which does it, or 0. `by_block` says that the branch ends the flow's block.
 */
unsigned aux_pt_note_interrupt_flag(struct aux_pt_walker *walker, uint64_t target, bool by_block);

enum {
    AUX_PT_PTWRITE_MARK_SIZE = 16
};

bool aux_pt_has_ptwrite_mark(const struct aux_block *block);

/* Whether PTWRITE is wanted, and a block ends in the jump that marks perf's stand-in for it. */
static inline bool aux_pt_marks_ptwrite(const struct aux_flow *flow, const struct aux_block *block)
{
    return AUX_UNLIKELY(block->last.displacement == AUX_PT_PTWRITE_MARK_SIZE) &&
           aux_flow_wants(flow, AUX_NOTE_PTWRITE) && aux_pt_has_ptwrite_mark(block);
}

/* Notes that stand-in, once the jump has run. */
void aux_pt_note_emulated_ptwrite(struct aux_pt_walker *walker);
