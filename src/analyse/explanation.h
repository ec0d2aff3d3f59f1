/* Why a slow call was slow, found by setting it against the median call. */
#pragma once

#include "analyse/locus.h"
#include "analyse/revisit.h"

/* Indexes each pair of figures. Costs are in the unit of latencies. */
enum aux_side {
    AUX_SLOW,
    AUX_MEDIAN,
    AUX_SIDES,
};

/* What a call spends its time on. The first are those of enum aux_absence. */
enum aux_expense {
    AUX_SPENT_RUNNING = AUX_AWAY_COUNT,
    AUX_SPENT_IN_KERNEL, /* That the trace shows. */
    AUX_EXPENSE_COUNT,
};

enum aux_slowness {
    AUX_SLOW_BY_PATH,
    AUX_SLOW_BY_STALL,   /* The same instructions took longer. */
    AUX_SLOW_BY_EXPENSE, /* One that is not AUX_SPENT_RUNNING. */
    AUX_SLOW_BY_UNKNOWN, /* The calls are alike for as far as they were compared. */
};

/* A function, within those of the rows before it that are less deep, or an expense of theirs. */
struct aux_callee_row {
    const struct aux_function *function; /* NULL for an expense. */
    enum aux_expense expense;
    unsigned depth;
    uint64_t cost[AUX_SIDES], count[AUX_SIDES];
};

/* The absences of one kind at one place. */
struct aux_wait {
    enum aux_absence absence;
    struct aux_locus locus;
    uint64_t cost[AUX_SIDES], count[AUX_SIDES];
};

/* A branch at which the calls go different ways. */
struct aux_parting {
    struct aux_locus branch; /* None, if they start in different functions. */
    struct aux_locus goes_to[AUX_SIDES];
    uint64_t cost[AUX_SIDES]; /* Until they meet again, but for interrupts and preemption. */
    uint64_t runs[AUX_SIDES]; /* Of the branch, in the whole of each call. */
    uint64_t times;           /* How often they part there. */
    bool is_loop;             /* One comes round to the branch again before they meet. */
};

/* A call that goes on for more branches is compared only that far. */
enum {
    AUX_MOST_BRANCHES_COMPARED = 1 << 20
};

struct aux_explanation {
    struct aux_call calls[AUX_SIDES];
    enum aux_slowness cause;
    enum aux_expense expense; /* Of AUX_SLOW_BY_EXPENSE. */

    uint64_t spent[AUX_EXPENSE_COUNT][AUX_SIDES];
    /* These lists have only what accounts for a fair share of the difference, the most first. */
    AUX_VEC(struct aux_callee_row) callees; /* Depth first. */
    AUX_VEC(struct aux_wait) waits;
    AUX_VEC(struct aux_parting) partings;

    bool is_compared_whole;
    size_t parting_count; /* Of branches. If 0, the paths are the same. */
    struct aux_parting first_parting;
    int64_t stall;                /* What the slow call lost while running the same instructions. */
    struct aux_locus stall_locus; /* The branch before which it lost much of that, or none. */
};

/* Fills `explanation`, which starts as all zeros and must be deinitialised even on failure. */
AUX_MUST_USE struct aux_error *aux_explain(struct aux_explanation *explanation,
                                           const struct aux_revisit_source *source,
                                           const struct aux_call *slow,
                                           const struct aux_call *median);
void aux_explanation_deinit(struct aux_explanation *explanation);

static inline int64_t aux_extra(const uint64_t costs[AUX_SIDES])
{
    return (int64_t)(costs[AUX_SLOW] - costs[AUX_MEDIAN]);
}

static inline int64_t aux_explanation_extra(const struct aux_explanation *explanation)
{
    return (int64_t)(explanation->calls[AUX_SLOW].latency - explanation->calls[AUX_MEDIAN].latency);
}

/* Whether `extra` is worth a line of a report. */
static inline bool aux_is_fair_share(const struct aux_explanation *explanation, int64_t extra)
{
    return extra > 0 && extra >= aux_explanation_extra(explanation) / 10;
}
