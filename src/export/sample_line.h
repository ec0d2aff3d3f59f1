/* Any line of `script`, in the columns of perf 6.12. line.h is its fast twin for the common ones.
 */
#pragma once

#include "export/instruction.h"
#include "export/layout.h"
#include "synth/stream.h"

/* Appends the line of an event of `batch`: a sample of any kind, a gap or a record. */
void aux_print_event(const struct aux_layout *layout, const struct aux_synth *synth,
                     struct aux_disassembler *disassembler, const struct aux_batch *batch,
                     const struct aux_event *event, struct aux_text *text);
