#include "record/software_merge.h"

#include <inttypes.h>

static const struct aux_step *entry_at(const struct aux_merge *merge, uint32_t index,
                                       uint64_t position)
{
    return &merge->shared->entries[index][position % AUX_JOURNAL_ENTRIES];
}

static uint64_t next_time(const struct aux_merge *merge, uint32_t index)
{
    return entry_at(merge, index, merge->readers[index].tail)->to;
}

/* A thread that waits is woken only for half a journal of room, to keep host switches rare. */
static void release(const struct aux_merge *merge, uint32_t index)
{
    const struct aux_merged *reader = &merge->readers[index];
    struct aux_journal *journal = &merge->shared->journals[index];
    journal->tail = reader->tail;
    if (reader->head - reader->tail < AUX_JOURNAL_ENTRIES / 2 && journal->wants_room) {
        journal->wants_room = false;
        sem_post(&journal->room);
    }
}

/* Steps have no time of their own, so they follow straight on the event before them. */
static void replay_steps(struct aux_merge *merge, uint32_t index)
{
    struct aux_merged *reader = &merge->readers[index];
    for (size_t done = 1; done && reader->tail < reader->head; reader->tail += done) {
        const uint64_t to_end = AUX_JOURNAL_ENTRIES - reader->tail % AUX_JOURNAL_ENTRIES;
        done = aux_replay_steps(merge->replay, reader->thread, entry_at(merge, index, reader->tail),
                                AUX_MIN(reader->head - reader->tail, to_end));
    }
    release(merge, index);
}

/* The traced program can write over its journal, so no size in it is trusted. */
static void replay_event(struct aux_merge *merge, uint32_t index)
{
    struct aux_merged *reader = &merge->readers[index];
    struct aux_journal_event *event = &merge->event;
    const struct aux_step header = *entry_at(merge, index, reader->tail++);
    const size_t size = AUX_MIN(header.ran.size, sizeof event->body - 1);
    char *body = (char *)&event->body;
    for (size_t done = 0; done < size && reader->tail < reader->head; done += sizeof header)
        memcpy(body + done, entry_at(merge, index, reader->tail++),
               AUX_MIN(size - done, sizeof header));
    event->type = header.ran.instructions;
    event->real_time = header.to;
    event->data_size = AUX_MAX(size, sizeof event->body.values) - sizeof event->body.values;
    event->body.data[event->data_size] = '\0';
    event->brief = reader->tail < reader->head &&
                   next_time(merge, index) - event->real_time < AUX_BRIEF_CALL_NS;
    aux_replay_event(merge->replay, reader->thread, event);
}

static void retire(struct aux_merge *merge, uint32_t index)
{
    struct aux_merged *reader = &merge->readers[index];
    struct aux_journal *journal = &merge->shared->journals[index];
    struct aux_last_entry last = {.died = aux_replayed_is_in_exec(reader->thread)};
    if (reader->dead)
        last = (struct aux_last_entry){true, journal->faulted_at == reader->head,
                                       *entry_at(merge, index, reader->head)};
    if (merge->counts && reader->dead)
        fprintf(merge->counts, "%d %d %" PRIu64 "\n", journal->pid, journal->tid,
                journal->instructions[reader->head % 2] +
                    (last.step.ran.kind < AUX_STEP_KINDS ? last.step.ran.instructions : 0));
    aux_replay_remove(merge->replay, reader->thread, &last);
    if (reader->dead)
        journal->state = AUX_JOURNAL_FREE;
    *reader = (struct aux_merged){0};
}

static bool is_spent(const struct aux_merged *reader)
{
    return reader->thread && reader->dead && reader->tail >= reader->head;
}

/* The threads of a process are gone before it runs a new program, or its id is used again. */
static void retire_earlier(struct aux_merge *merge, uint32_t index)
{
    const struct aux_task *task = &merge->readers[index].thread->task;
    for (uint32_t i = 0; i < merge->used; i++) {
        struct aux_merged *reader = &merge->readers[i];
        if (!reader->thread)
            continue;
        const bool replaced = reader->thread->task.pid == task->pid && task->pid == task->tid;
        /* If any but the first thread calls exec it changes its id, and so keeps its mutex. */
        reader->dead |= replaced && aux_replayed_is_in_exec(reader->thread);
        if (is_spent(reader) && (replaced || reader->thread->task.tid == task->tid))
            retire(merge, i);
    }
}

/* Death is checked before the head is read, so a dead thread's head is its last. */
static struct aux_error *survey(struct aux_merge *merge)
{
    merge->used = AUX_MIN(merge->shared->used, AUX_JOURNALS);
    for (uint32_t i = 0; i < merge->used; i++) {
        struct aux_merged *reader = &merge->readers[i];
        struct aux_journal *journal = &merge->shared->journals[i];
        if (!reader->thread && journal->state == AUX_JOURNAL_OPEN) {
            reader->thread = aux_replay_add(merge->replay, journal->pid, journal->tid);
            AUX_TRY_ALLOC(reader->thread);
        }
        if (reader->thread) {
            reader->dead = reader->dead || aux_life_is_over(&journal->life);
            const uint64_t head = journal->head;
            reader->head = AUX_MIN(head, reader->tail + AUX_JOURNAL_ENTRIES);
        }
    }
    return NULL;
}

static bool has_event_by(const struct aux_merge *merge, uint32_t index, uint64_t horizon)
{
    return merge->readers[index].tail < merge->readers[index].head &&
           next_time(merge, index) <= horizon;
}

static void replay_earliest(struct aux_merge *merge, uint64_t horizon)
{
    uint32_t *earliest = merge->waiting;
    for (uint32_t *other = earliest + 1; other < merge->waiting + merge->waiting_count; other++)
        if (next_time(merge, *other) < next_time(merge, *earliest))
            earliest = other;
    const uint32_t index = *earliest;
    if (!merge->readers[index].tail)
        retire_earlier(merge, index);
    replay_event(merge, index);
    replay_steps(merge, index);
    if (!has_event_by(merge, index, horizon))
        *earliest = merge->waiting[--merge->waiting_count];
}

/* A death has no time of its own, so it comes after all else in its round. */
static void retire_dead(struct aux_merge *merge, bool all)
{
    for (uint32_t i = 0; i < merge->used; i++)
        if (is_spent(&merge->readers[i]) || (all && merge->readers[i].thread))
            retire(merge, i);
}

struct aux_error *aux_merge_round(struct aux_merge *merge, uint64_t horizon)
{
    AUX_TRY(survey(merge));
    for (uint32_t i = 0; i < merge->used; i++) {
        if (merge->readers[i].thread)
            replay_steps(merge, i);
        if (has_event_by(merge, i, horizon))
            merge->waiting[merge->waiting_count++] = i;
    }
    while (merge->waiting_count) {
        replay_earliest(merge, horizon);
        aux_link_give_way(merge->replay->schedule.link);
    }
    retire_dead(merge, horizon == UINT64_MAX);
    aux_schedule_flush(&merge->replay->schedule);
    return NULL;
}
