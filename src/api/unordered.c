/* The runs that need no order: branches in parallel, and totals. */
#include "analyse/stats.h"
#include "api/results.h"
#include "api/sized.h"
#include "api/trace.h"

struct run {
    const struct aux_session *session;
    struct aux_branch_tool tool;
    atomic_bool stopped;
};

static struct aux_error *begin(void *self)
{
    const struct run *run = self;
    return aux_session_check_flow(run->session);
}

static struct aux_error *observe(void *self, unsigned worker, const struct aux_queue *queue,
                                 const struct aux_batch *batch)
{
    (void)queue;
    struct run *run = self;
    AUX_TRY(aux_branch_tool_feed(&run->tool, worker, batch, &run->stopped));
    return run->stopped ? aux_trace_stop_error() : NULL;
}

struct aux_error *aux_trace_branches(struct aux_trace *trace, const struct aux_branch_tool *tool)
{
    struct run run = {.session = trace->session};
    struct aux_consumer consumer = {.self = &run, .begin = begin, .observe = observe};
    AUX_TRY(aux_branch_tool_read(&run.tool, tool, &consumer.needs));
    AUX_TRY(aux_trace_enter(trace));
    struct aux_error *error = aux_session_run(trace->session, &consumer, &trace->run);
    if (run.stopped)
        aux_error_destroy(error);
    else if (!error)
        error = aux_session_check_flow(trace->session);
    return aux_trace_leave(trace, run.stopped ? NULL : error);
}

static bool keep_counts(struct aux_trace *trace, const struct aux_stats *stats)
{
    trace->counts.count = 0;
    while (trace->counts.count < trace->session->machine.threads.count)
        if (!AUX_PUSH(&trace->counts, (struct aux_counts){0}))
            return false;
    AUX_EACH (row, &stats->rows)
        if (row->thread)
            trace->counts.items[row->thread->index] = row->counts;
    return true;
}

struct aux_error *aux_trace_count(struct aux_trace *trace, struct aux_totals *totals)
{
    AUX_TRY(aux_sized_check(totals, "aux_totals"));
    AUX_TRY(aux_trace_enter(trace));
    struct aux_stats stats = {0};
    struct aux_error *error =
        aux_stats_compute(&stats, trace->session, &(struct aux_selection){0}, &trace->run);
    if (!error && !keep_counts(trace, &stats))
        error = aux_error_memory();
    aux_export_totals(&stats.total, stats.gaps.count, totals);
    aux_stats_deinit(&stats);
    return aux_trace_leave(trace, error);
}
