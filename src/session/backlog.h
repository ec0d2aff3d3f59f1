/*
 * The decoding that one queue has ahead of it: the spans under way, each with the pages that wait
 * their turn, and the trace that is not yet cut into spans. One thread at a time.
 */
#pragma once

#include "queue/convoy.h"
#include "session/page.h"
#include "session/session.h"

struct aux_task {
    struct aux_convoy *span; /* NULL once it is decoded. */
    struct aux_range range;
    bool running;
    struct aux_page *pages, *last_page;
    struct aux_task *next;
};

/* A backlog starts with `queue` set and the rest zero. */
struct aux_backlog {
    const struct aux_queue *queue;
    struct aux_task *tasks, *last_task;
    struct aux_task *unfinished; /* The first task that is not yet decoded, or NULL. */
    struct aux_frontier frontier;
    struct aux_range_list ranges; /* Each loses its start as spans are cut from it. */
    size_t ranges_cut;
    struct aux_range retired; /* The last span whose pages have all been taken. */
    size_t released_streams, released_pieces;
    uint64_t latest_time;   /* Of the events decoded so far. */
    uint64_t bytes_retired; /* Of all such spans. */
};

void aux_backlog_deinit(struct aux_backlog *backlog, struct aux_page_pool *pool);

/* Whether any decoding is left that no worker is doing. */
bool aux_backlog_has_work(const struct aux_backlog *backlog);
/* Whether that includes the next page in order. */
bool aux_backlog_is_stalled(const struct aux_backlog *backlog);
bool aux_backlog_is_empty(const struct aux_backlog *backlog);

/* The earliest of that work, with a new span of `span_size` bytes if need be. NULL for no memory.
 */
struct aux_task *aux_backlog_claim(struct aux_backlog *backlog,
                                   const struct aux_span_options *options, uint64_t span_size);
/* Ends a claim with the page that it gave. */
void aux_backlog_file(struct aux_backlog *backlog, struct aux_task *task, struct aux_page *page,
                      bool done);
/* The next page in order, or NULL if it is not decoded yet. */
struct aux_page *aux_backlog_take(struct aux_backlog *backlog);
/* The next piece that is done with, or NULL. Each is given once. */
const struct aux_piece *aux_backlog_take_spent(struct aux_backlog *backlog);
