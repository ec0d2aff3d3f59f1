#include "analyse/stats.h"

struct counter {
    struct aux_stats *stats;
    struct aux_session *session;
    const struct aux_selection *selection;
    struct aux_table row_of; /* The index of a thread's or a queue's row, by its address. */
    struct aux_arena arena;
};

static bool count(struct counter *counter, const struct aux_queue *queue,
                  const struct aux_context *context, const struct aux_counts *counts)
{
    if (!aux_selects_context(counter->selection, context))
        return true;
    struct aux_stats *stats = counter->stats;
    const uint64_t owner = context->thread ? (uintptr_t)context->thread : (uintptr_t)queue;
    size_t *index = aux_table_get(&counter->row_of, owner);
    if (!index) {
        index = aux_arena_alloc(&counter->arena, sizeof *index);
        if (!index || !aux_table_put(&counter->row_of, owner, index) ||
            !AUX_PUSH(&stats->rows,
                      (struct aux_stats_row){.thread = context->thread, .queue = queue}))
            return false;
        *index = stats->rows.count - 1;
    }
    aux_counts_add(&stats->rows.items[*index].counts, counts);
    aux_counts_add(&stats->total, counts);
    return true;
}

/* A run belongs to the time of its last instruction. */
static bool count_by_time(struct counter *counter, const struct aux_queue *queue,
                          const struct aux_batch *batch)
{
    AUX_EACH (event, &batch->events) {
        const bool taken = event->type == AUX_EVENT_BRANCH && event->instructions;
        const struct aux_counts counts = {aux_event_has_run(event) ? event->instructions : 0,
                                          taken && aux_is_plain_branch(event->flags),
                                          taken && aux_is_plain_call(event->flags)};
        if (aux_selects_time(counter->selection, event->time) &&
            (counts.instructions || event->type == AUX_EVENT_GAP) &&
            !count(counter, queue, aux_context_of(batch, event), &counts))
            return false;
    }
    return true;
}

static struct aux_error *admit(void *self, const struct aux_queue *queue, struct aux_batch *batch)
{
    struct counter *counter = self;
    if (counter->selection->times.count)
        AUX_TRY_ALLOC(count_by_time(counter, queue, batch));
    else
        AUX_EACH (stint, &batch->stints)
            AUX_TRY_ALLOC(count(counter, queue, &stint->context, &stint->counts));
    return aux_gap_log_add(&counter->stats->gaps, batch, counter->session, counter->selection);
}

static struct aux_error *begin(void *self)
{
    const struct counter *counter = self;
    AUX_TRY(aux_session_check_flow(counter->session));
    return aux_session_check_selection(counter->session, counter->selection);
}

static int by_owner(const void *a, const void *b)
{
    const struct aux_stats_row *first = a;
    const struct aux_stats_row *second = b;
    const struct aux_thread *one = first->thread;
    const struct aux_thread *other = second->thread;
    if (!one && !other && first->queue->cpu == second->queue->cpu && first->queue->name &&
        second->queue->name)
        return strcmp(first->queue->name, second->queue->name);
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

void aux_stats_finish(struct aux_stats *stats, const struct aux_session *session)
{
    AUX_SORT(&stats->rows, by_owner);
    stats->stretches = session->queues.stretches;
    const struct aux_recording *recording = session->recording;
    stats->cut_short = recording && recording->cut_short;
    stats->flawed = recording && (recording->warnings.count || session->lost_records);
}

struct aux_error *aux_stats_compute(struct aux_stats *stats, struct aux_session *session,
                                    const struct aux_selection *selection,
                                    const struct aux_run_options *options)
{
    struct counter counter = {.stats = stats, .session = session, .selection = selection};
    const struct aux_consumer consumer = {.needs = {.runs = selection->times.count > 0},
                                          .times = &selection->times,
                                          .self = &counter,
                                          .begin = begin,
                                          .admit = admit};
    struct aux_error *error = aux_session_run(session, &consumer, options);
    aux_table_deinit(&counter.row_of);
    aux_arena_deinit(&counter.arena);
    aux_stats_finish(stats, session);
    return error ? error : aux_session_check_flow(session);
}

void aux_stats_deinit(struct aux_stats *stats)
{
    free(stats->rows.items);
    aux_gap_log_deinit(&stats->gaps);
}
