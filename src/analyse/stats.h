/* Totals by thread. */
#pragma once

#include "analyse/gaps.h"
#include "session/consumer.h"

/* The totals of one thread or, where the trace names none, of one queue. */
struct aux_stats_row {
    const struct aux_thread *thread;
    const struct aux_queue *queue;
    struct aux_counts counts;
};

struct aux_stats {
    struct aux_counts total;
    AUX_VEC(struct aux_stats_row) rows; /* Of those that show in the trace, by pid and tid. */
    struct aux_gap_log gaps;
    size_t stretches;       /* Of snapshots that do not join, if it is more than 1. */
    bool cut_short, flawed; /* The input is, so more may be missing than the gaps say. */
};

/* Fills `stats`, which starts as all zeros and must be deinitialised even on failure. */
AUX_MUST_USE struct aux_error *aux_stats_compute(struct aux_stats *stats,
                                                 struct aux_session *session,
                                                 const struct aux_selection *selection,
                                                 const struct aux_run_options *options);
/* For rows that were gathered some other way: sorts them, and notes what the input lacks. */
void aux_stats_finish(struct aux_stats *stats, const struct aux_session *session);
void aux_stats_deinit(struct aux_stats *stats);
