#include "session/backlog.h"

static void retire_first_task(struct aux_backlog *backlog)
{
    struct aux_task *task = backlog->tasks;
    backlog->tasks = task->next;
    backlog->retired = task->range;
    backlog->bytes_retired += task->range.to - task->range.from;
    aux_convoy_destroy(task->span);
    free(task);
}

void aux_backlog_deinit(struct aux_backlog *backlog, struct aux_page_pool *pool)
{
    while (backlog->tasks) {
        for (struct aux_page *page = backlog->tasks->pages, *next; page; page = next) {
            next = page->next;
            aux_page_release(pool, page);
        }
        retire_first_task(backlog);
    }
    free(backlog->ranges.items);
}

static bool has_uncut_trace(const struct aux_backlog *backlog)
{
    return backlog->ranges_cut < backlog->ranges.count;
}

static struct aux_task *first_idle_task(const struct aux_backlog *backlog)
{
    struct aux_task *task = backlog->unfinished;
    while (task && (task->running || !task->span))
        task = task->next;
    return task;
}

bool aux_backlog_has_work(const struct aux_backlog *backlog)
{
    return has_uncut_trace(backlog) || first_idle_task(backlog);
}

bool aux_backlog_is_stalled(const struct aux_backlog *backlog)
{
    const struct aux_task *first = backlog->tasks;
    return first ? !first->pages && !first->running : has_uncut_trace(backlog);
}

bool aux_backlog_is_empty(const struct aux_backlog *backlog)
{
    return !backlog->tasks && !has_uncut_trace(backlog);
}

static struct aux_task *cut_task(struct aux_backlog *backlog,
                                 const struct aux_span_options *options, uint64_t span_size)
{
    struct aux_range *rest = &backlog->ranges.items[backlog->ranges_cut];
    struct aux_range range = *rest;
    range.to = AUX_MIN(rest->from + span_size * aux_convoy_width(options, rest->stream), rest->to);
    range.ends_stream &= range.to == rest->to;
    struct aux_task *task = calloc(1, sizeof *task);
    if (task)
        task->span = aux_convoy_create(options, backlog->queue, range);
    if (!task || !task->span) {
        free(task);
        return NULL;
    }
    task->range = range;
    rest->from = range.to;
    rest->decoded = 0;
    if (rest->from == rest->to && ++backlog->ranges_cut == backlog->ranges.count)
        backlog->ranges_cut = backlog->ranges.count = 0;

    *(backlog->tasks ? &backlog->last_task->next : &backlog->tasks) = task;
    backlog->last_task = task;
    if (!backlog->unfinished)
        backlog->unfinished = task;
    return task;
}

struct aux_task *aux_backlog_claim(struct aux_backlog *backlog,
                                   const struct aux_span_options *options, uint64_t span_size)
{
    struct aux_task *task = first_idle_task(backlog);
    if (!task)
        task = cut_task(backlog, options, span_size);
    if (task)
        task->running = true;
    return task;
}

void aux_backlog_file(struct aux_backlog *backlog, struct aux_task *task, struct aux_page *page,
                      bool done)
{
    *(task->pages ? &task->last_page->next : &task->pages) = page;
    task->last_page = page;
    task->running = false;
    if (page->batch.events.count)
        backlog->latest_time = AUX_MAX(backlog->latest_time, AUX_LAST(&page->batch.events).time);
    if (done) {
        aux_convoy_destroy(task->span);
        task->span = NULL;
    }
    while (backlog->unfinished && !backlog->unfinished->span)
        backlog->unfinished = backlog->unfinished->next;
}

struct aux_page *aux_backlog_take(struct aux_backlog *backlog)
{
    struct aux_task *task = backlog->tasks;
    struct aux_page *page = task ? task->pages : NULL;
    if (!page)
        return NULL;
    task->pages = page->next;
    if (!task->pages && !task->span)
        retire_first_task(backlog);
    return page;
}

/* The segment that a span starts in may be decoded again, so what lies before that is done with. */
const struct aux_piece *aux_backlog_take_spent(struct aux_backlog *backlog)
{
    const struct aux_range *retired = &backlog->retired;
    while (retired->stream) {
        const struct aux_stream *stream = backlog->queue->streams.items[backlog->released_streams];
        if (backlog->released_pieces < stream->pieces.count) {
            const struct aux_piece *piece = &stream->pieces.items[backlog->released_pieces];
            if (stream == retired->stream && piece->position + piece->bytes.size > retired->from)
                return NULL;
            backlog->released_pieces++;
            return piece;
        }
        if (stream == retired->stream)
            return NULL;
        backlog->released_streams++;
        backlog->released_pieces = 0;
    }
    return NULL;
}
