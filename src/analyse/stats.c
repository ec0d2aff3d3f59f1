#include "analyse/stats.h"

/* While it counts, `stats` has a row for each thread and then for each queue, all zeros at first.
 */
struct counter {
    struct aux_stats *stats;
    const struct aux_session *session;
    const struct aux_selection *selection;
};

static void count(const struct counter *counter, size_t queue, const struct aux_context *context,
                  const struct aux_counts *counts)
{
    if (!aux_selects_context(counter->selection, context))
        return;
    const struct aux_session *session = counter->session;
    const struct aux_thread *thread = context->thread;
    struct aux_stats_row *row =
        &counter->stats->rows
             .items[thread ? thread->index : session->machine.threads.count + queue];
    row->thread = thread;
    row->queue = session->queues.all.items[queue];
    aux_counts_add(&row->counts, counts);
    aux_counts_add(&counter->stats->total, counts);
}

/* A run belongs to the time of its last instruction. */
static void count_by_time(const struct counter *counter, size_t queue,
                          const struct aux_batch *batch)
{
    AUX_EACH (event, &batch->events) {
        if (!aux_selects_time(counter->selection, event->time))
            continue;
        const bool taken = event->type == AUX_EVENT_BRANCH && event->instructions;
        const struct aux_counts counts = {event->type == AUX_EVENT_GAP ? 0 : event->instructions,
                                          taken && aux_is_plain_branch(event->flags),
                                          taken && aux_is_plain_call(event->flags)};
        if (counts.instructions || event->type == AUX_EVENT_GAP)
            count(counter, queue, &batch->stints.items[event->stint].context, &counts);
    }
}

static struct aux_error *admit(void *self, size_t queue, struct aux_batch *batch)
{
    const struct counter *counter = self;
    if (counter->selection->times.count)
        count_by_time(counter, queue, batch);
    else
        AUX_EACH (stint, &batch->stints)
            count(counter, queue, &stint->context, &stint->counts);
    return aux_gap_log_add(&counter->stats->gaps, batch, counter->selection);
}

static int by_owner(const void *a, const void *b)
{
    const struct aux_stats_row *first = a;
    const struct aux_stats_row *second = b;
    const struct aux_thread *one = first->thread;
    const struct aux_thread *other = second->thread;
    if (!one && !other && first->queue->cpu == second->queue->cpu)
        return AUX_COMPARE(first->queue->tid, second->queue->tid);
    if (!one && !other)
        return AUX_COMPARE(first->queue->cpu, second->queue->cpu);
    if (!one || !other)
        return one ? -1 : 1;
    if (one->pid != other->pid)
        return AUX_COMPARE(one->pid, other->pid);
    return one->tid != other->tid ? AUX_COMPARE(one->tid, other->tid)
                                  : AUX_COMPARE(one->index, other->index);
}

struct aux_error *aux_stats_compute(struct aux_stats *stats, const struct aux_session *session,
                                    const struct aux_selection *selection,
                                    const struct aux_run_options *options)
{
    const size_t owners = session->machine.threads.count + session->queues.all.count;
    AUX_TRY_ALLOC(AUX_RESERVE(&stats->rows, owners));
    memset(stats->rows.items, 0, owners * sizeof *stats->rows.items);

    struct counter counter = {stats, session, selection};
    const struct aux_consumer consumer = {
        .needs = {.runs = selection->times.count > 0}, .self = &counter, .admit = admit};
    AUX_TRY(aux_session_run(session, &consumer, options));

    for (size_t i = 0; i < owners; i++)
        if (stats->rows.items[i].queue)
            stats->rows.items[stats->rows.count++] = stats->rows.items[i];
    AUX_SORT(&stats->rows, by_owner);
    return NULL;
}

void aux_stats_deinit(struct aux_stats *stats)
{
    free(stats->rows.items);
    aux_gap_log_deinit(&stats->gaps);
}
