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

/* Notes perf's stand-in for PTWRITE, if `block` has just run the jump that marks one. */
void aux_pt_note_emulated_ptwrite(struct aux_pt_walker *walker, const struct aux_block *block);
