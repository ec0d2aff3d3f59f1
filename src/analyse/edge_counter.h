/* Counts the edges of a session, in the engine's tallies. */
#pragma once

#include "analyse/edges.h"
#include "analyse/gaps.h"
#include "session/consumer.h"

/* Fills the empty `edges` and `gaps`, which must be deinitialised even on failure. */
AUX_MUST_USE struct aux_error *aux_count_edges(struct aux_edges *edges, struct aux_gap_log *gaps,
                                               struct aux_session *session,
                                               const struct aux_selection *selection,
                                               const struct aux_run_options *options);
