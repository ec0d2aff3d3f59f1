/* From the engine's events to the structures that callbacks get. */
#pragma once

#include "base/text.h"
#include "flow/event.h"

#include <auxtrace/results.h>

enum {
    AUX_ALL_BRANCH_FLAGS = 2 * AUX_BRANCH_INTERRUPTS_TOGGLED - 1
};

struct aux_context_info aux_export_context(const struct aux_context *context);
/* The explanation lies in `text`, which the caller checks for failure. */
struct aux_gap_info aux_export_gap(const struct aux_event *gap,
                                   const struct aux_context_info *context, struct aux_text *text);
void aux_export_totals(const struct aux_counts *counts, uint64_t gaps, struct aux_totals *totals);

/* Copies a caller's tool, and says which events it needs. */
AUX_MUST_USE struct aux_error *aux_branch_tool_read(struct aux_branch_tool *tool,
                                                    const struct aux_branch_tool *given,
                                                    struct aux_needs *needs);
/* Gives the tool a batch's branches and gaps, until `*stopped` is set, which any worker may do. */
AUX_MUST_USE struct aux_error *aux_branch_tool_feed(const struct aux_branch_tool *tool,
                                                    unsigned worker, const struct aux_batch *batch,
                                                    atomic_bool *stopped);
