#include "analyse/edge_counter.h"
#include "analyse/profiler.h"
#include "session/roster.h"
#include "shard/shard.h"
#include "shard/slice.h"

enum {
    LEAD_IN_BYTES = 256 << 10
};

struct job {
    struct aux_shard_result *result;
    const struct aux_shard_head *head;
    struct aux_session *session;
    struct aux_selection selection;
    struct aux_run_options options;
};

static void forget_counts(struct aux_shard_result *result)
{
    aux_stats_deinit(&result->stats);
    aux_edges_deinit(&result->edges);
    aux_gap_log_deinit(&result->gaps);
    result->stats = (struct aux_stats){0};
    result->edges = (struct aux_edges){0};
    result->gaps = (struct aux_gap_log){0};
}

void aux_shard_result_deinit(struct aux_shard_result *result)
{
    forget_counts(result);
    aux_profile_deinit(&result->profile);
    free(result->functions.items);
}

static struct aux_error *count(struct job *job, struct aux_shard_slice *slice, uint64_t reach)
{
    struct aux_shard_result *result = job->result;
    forget_counts(result);
    AUX_TRY(
        aux_shard_slice_lead_in(slice, job->session, &job->selection, job->options.workers, reach));
    if (job->head->content == AUX_SHARD_EDGES)
        return aux_count_edges(&result->edges, &result->gaps, job->session, &job->selection,
                               &job->options);
    AUX_TRY(aux_stats_compute(&result->stats, job->session, &job->selection, &job->options));
    result->gaps = result->stats.gaps;
    result->stats.gaps = (struct aux_gap_log){0};
    return NULL;
}

/* Only a clock that goes far back needs the second try. */
static struct aux_error *count_slice(struct job *job, struct aux_shard_slice *slice)
{
    AUX_TRY_ALLOC(
        aux_shard_slice_cut(slice, job->session, job->head->number - 1, job->head->count));
    job->options.portions = &slice->portions;
    AUX_TRY(count(job, slice, LEAD_IN_BYTES));
    return aux_shard_slice_is_sure(slice, &job->result->gaps) ? NULL
                                                              : count(job, slice, UINT64_MAX);
}

static struct aux_error *follow_threads(struct job *job)
{
    const struct aux_shard_head *head = job->head;
    struct aux_roster *roster = NULL;
    if (head->count > 1) {
        roster = aux_roster_create(job->session, &job->selection, head->number - 1, head->count);
        AUX_TRY_ALLOC(roster);
        job->selection.roster = roster;
        job->options.portions = aux_roster_portions(roster);
    }
    const enum aux_detail detail = head->content == AUX_SHARD_STACKS_BY_LINE ? AUX_DETAIL_LINES
                                   : head->content == AUX_SHARD_STACKS_WITH_INLINES
                                       ? AUX_DETAIL_INLINES
                                       : AUX_DETAIL_FUNCTIONS;
    struct aux_error *error =
        aux_profile_compute(&job->result->profile, job->session, &job->selection, &job->options,
                            detail, &job->result->gaps);
    aux_roster_destroy(roster);
    return error;
}

struct aux_error *aux_shard_compute(struct aux_shard_result *result,
                                    const struct aux_shard_head *head, struct aux_session *session,
                                    const struct aux_selection *selection,
                                    const struct aux_run_options *options)
{
    AUX_TRY(aux_session_check_flow(session));
    AUX_TRY(aux_session_check_selection(session, selection));
    struct job job = {result, head, session, *selection, *options};
    if (head->content > AUX_SHARD_EDGES)
        return follow_threads(&job);
    struct aux_shard_slice slice = {0};
    struct aux_error *error = count_slice(&job, &slice);
    free(slice.portions.items);
    return error;
}
