#include "session/backlog.h"

static void retire_first_task(struct aux_backlog *backlog)
{
    struct aux_task *task = backlog->tasks;
    backlog->tasks = task->next;
    backlog->bytes_retired += task->size;
    aux_span_destroy(task->span);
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
}

static bool has_uncut_trace(const struct aux_backlog *backlog)
{
    return backlog->stream < backlog->queue->streams.count;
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
    const struct aux_stream *stream = &backlog->queue->streams.items[backlog->stream];
    const uint64_t from = backlog->position;
    const uint64_t to = AUX_MIN(from + span_size, stream->size);
    struct aux_task *task = calloc(1, sizeof *task);
    if (task)
        task->span = aux_span_create(options, backlog->queue, stream, from, to);
    if (!task || !task->span) {
        free(task);
        return NULL;
    }
    task->size = to - from;
    backlog->position = to == stream->size ? 0 : to;
    backlog->stream += to == stream->size;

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
        aux_span_destroy(task->span);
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
