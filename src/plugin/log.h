/* The writing end of one thread's journal. */
#pragma once

#include "emulator/journal.h"

struct aux_log {
    struct aux_step *current; /* The entry at the head. */
    uint64_t head;
    uint64_t limit; /* At this head, call aux_log_tick(). */
    uint64_t instructions;
    struct aux_step *entries;
    struct aux_journal *journal;
    struct aux_journals *shared;
};

/* Claims a journal. If there is none, or once the recorder has gone, entries are thrown away. */
void aux_log_open(struct aux_log *log, struct aux_journals *shared);
bool aux_log_is_read(const struct aux_log *log);

/* Tells the time, and waits until there is room for the entries up to a new limit. */
void aux_log_tick(struct aux_log *log);
/* Waits until the recorder has dealt with every entry so far, or has gone. */
void aux_log_await_reader(struct aux_log *log);
/* Only between blocks. `body` may be NULL if `size` is 0. */
void aux_log_event(struct aux_log *log, enum aux_journal_event_type type, const void *body,
                   size_t size);
void aux_log_values(struct aux_log *log, enum aux_journal_event_type type, uint64_t first,
                    uint64_t second);
/* `body` has its values set, and is given the text. */
void aux_log_text(struct aux_log *log, enum aux_journal_event_type type,
                  struct aux_journal_body *body, const char *text);

static inline void aux_log_advance(struct aux_log *log, uint64_t count)
{
    const uint64_t head = log->head += count;
    log->current = &log->entries[head % AUX_JOURNAL_ENTRIES];
    log->current->ran = (struct aux_passage){0};
    log->journal->instructions[head % 2] = log->instructions;
    atomic_store_explicit(&log->journal->head, head, memory_order_release);
}

/* A few entries past the limit still fit. */
static inline void aux_log_step(struct aux_log *log, struct aux_passage ran, uint64_t to)
{
    log->current->to = to;
    atomic_signal_fence(memory_order_release);
    log->current->ran = ran;
    log->instructions += ran.instructions;
    aux_log_advance(log, 1);
}
