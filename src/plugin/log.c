#include "plugin/log.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    /* Threads are merged in pieces of so many entries, some tens of microseconds. */
    TICK_ENTRIES = 2048,
    /* Enough for the largest event, and the steps that overrun a limit. */
    SPARE_ENTRIES = 512,
    PATIENCE_NS = 100000000, /* Between checks that the recorder is alive. */
};

/* Where the threads that have no journal write. */
static struct aux_journal unread_journal;
static struct aux_step unread_entries[AUX_JOURNAL_ENTRIES];

static void use(struct aux_log *log, struct aux_journal *journal, struct aux_step *entries)
{
    *log = (struct aux_log){.journal = journal, .entries = entries, .shared = log->shared};
    aux_log_advance(log, 0);
}

static void claim(struct aux_log *log, uint32_t index)
{
    struct aux_journals *shared = log->shared;
    struct aux_journal *journal = &shared->journals[index];
    journal->pid = getpid();
    journal->tid = gettid();
    journal->tail = journal->faulted_at = 0;
    sem_init(&journal->room, true, 0);
    sem_init(&journal->birth, true, 0);
    aux_life_begin(&journal->life);
    use(log, journal, shared->entries[index]);
    journal->state = AUX_JOURNAL_OPEN;
    for (uint32_t used = shared->used; used <= index;)
        atomic_compare_exchange_weak(&shared->used, &used, index + 1);
}

void aux_log_open(struct aux_log *log, struct aux_journals *shared)
{
    log->shared = shared;
    for (uint32_t i = 0; i < AUX_JOURNALS && !shared->closed; i++) {
        uint32_t state = AUX_JOURNAL_FREE;
        if (atomic_compare_exchange_strong(&shared->journals[i].state, &state,
                                           AUX_JOURNAL_CLAIMED)) {
            claim(log, i);
            return;
        }
    }
    shared->refused++;
    use(log, &unread_journal, unread_entries);
}

bool aux_log_is_read(const struct aux_log *log)
{
    return log->journal != &unread_journal && !log->shared->closed &&
           !aux_life_is_over(&log->shared->recorder_life);
}

static uint64_t unread(const struct aux_log *log)
{
    return log->journal == &unread_journal ? 0 : log->head - log->journal->tail;
}

static bool has_room(const struct aux_log *log)
{
    return unread(log) + TICK_ENTRIES + SPARE_ENTRIES < AUX_JOURNAL_ENTRIES;
}

static bool is_empty(const struct aux_log *log)
{
    return !unread(log);
}

static void wait_until(struct aux_log *log, bool (*ready)(const struct aux_log *log))
{
    while (!ready(log)) {
        log->journal->wants_room = true;
        sem_post(&log->shared->doorbell);
        if (!aux_log_is_read(log))
            use(log, &unread_journal, unread_entries);
        else if (!ready(log))
            aux_semaphore_wait(&log->journal->room, aux_real_time() + PATIENCE_NS);
    }
}

void aux_log_await_reader(struct aux_log *log)
{
    wait_until(log, is_empty);
}

/* The time is taken after the wait, so that being held back never counts as being blocked. */
void aux_log_event(struct aux_log *log, enum aux_journal_event_type type, const void *body,
                   size_t size)
{
    wait_until(log, has_room);
    const size_t count = aux_entries_for(size);
    for (size_t i = 0, done = 0; i < count; i++, done += sizeof *log->entries)
        memcpy(&log->entries[(log->head + 1 + i) % AUX_JOURNAL_ENTRIES], (const char *)body + done,
               AUX_MIN(size - done, sizeof *log->entries));
    *log->current = (struct aux_step){
        .ran = {.instructions = (uint16_t)type, .size = (uint16_t)size, .kind = AUX_ENTRY_EVENT},
        .to = aux_real_time()};
    aux_log_advance(log, 1 + count);
    log->limit = log->head + TICK_ENTRIES;
}

void aux_log_tick(struct aux_log *log)
{
    aux_log_event(log, AUX_JOURNAL_TICK, NULL, 0);
    const uint64_t waiting = unread(log);
    if (waiting - AUX_JOURNAL_ENTRIES / 2 <= TICK_ENTRIES + 1)
        sem_post(&log->shared->doorbell);
}

void aux_log_values(struct aux_log *log, enum aux_journal_event_type type, uint64_t first,
                    uint64_t second)
{
    const uint64_t values[] = {first, second};
    aux_log_event(log, type, values, sizeof values);
}

void aux_log_text(struct aux_log *log, enum aux_journal_event_type type,
                  struct aux_journal_body *body, const char *text)
{
    snprintf(body->data, sizeof body->data, "%s", text);
    aux_log_event(log, type, body, sizeof body->values + strlen(body->data) + 1);
}
