/*
 * All workers are alike. Each takes the lock, picks the job that is furthest down the pipeline,
 * and does it with the lock released. A stage stops when its output is not being taken, so memory
 * is bounded however slow the writer is.
 */
#include "session/engine.h"

#include "base/pool.h"
#include "session/backlog.h"
#include "session/sequencer.h"

#include <pthread.h>

enum {
    /* A span is about a millisecond of work. */
    COUNTING_SPAN_BYTES = 128 << 10,
    EVENT_SPAN_BYTES = 16 << 10,
    /* The pages that may be decoded ahead of their turn. */
    LOOKAHEAD_BYTES_PER_WORKER = 8 << 20,
    MAX_LOOKAHEAD_BYTES = 96 << 20,
    MAX_OUTPUTS = 48,
    /* The sequencer holds a batch of each queue, so with many queues they are smaller. */
    BATCH_EVENTS = 4096,
    MIN_BATCH_EVENTS = 128,
    ALL_BATCHES_EVENTS = 64 * BATCH_EVENTS,
};

struct output {
    struct aux_slice slice;
    struct aux_text text;
    bool rendered;
};

struct engine {
    const struct aux_consumer *consumer;
    const struct aux_run_options *options;
    struct aux_span_options span_options;
    uint64_t span_size, total_size;
    size_t max_lookahead, output_count;
    struct aux_graph graph;
    struct aux_finder **finders; /* One for each worker. */

    pthread_mutex_t lock; /* Guards all that follows. */
    pthread_cond_t changed;
    struct aux_error *error;
    struct aux_page_pool pages;
    struct aux_backlog *backlogs; /* One for each queue, as the sequencer's lanes are. */
    size_t lookahead;             /* The bytes of the pages in them. */
    uint64_t done_size;
    struct aux_sequencer sequencer;
    struct aux_move move;               /* What the sequencer is waiting to do. */
    struct output outputs[MAX_OUTPUTS]; /* A ring, with these counts as its positions: */
    uint64_t cut, claimed, written;
    bool admitting, writing;
};

static void leave(struct engine *engine)
{
    pthread_cond_broadcast(&engine->changed);
    pthread_mutex_unlock(&engine->lock);
}

/* Keeps the first error, which stops all workers. */
static void fail(struct engine *engine, struct aux_error *error)
{
    if (engine->error)
        aux_error_destroy(error);
    else
        engine->error = error;
}

static void come_back(struct engine *engine, struct aux_error *error)
{
    pthread_mutex_lock(&engine->lock);
    fail(engine, error);
}

static struct output *output_at(struct engine *engine, uint64_t position)
{
    return &engine->outputs[position % engine->output_count];
}

/* Each job says whether there was anything to do. */

static bool write_job(struct engine *engine)
{
    struct output *output = output_at(engine, engine->written);
    if (engine->writing || !output->rendered)
        return false;
    engine->writing = true;
    leave(engine);
    come_back(engine, aux_text_flush(&output->text, &engine->consumer->writer));
    engine->writing = output->rendered = false;
    engine->written++;
    return true;
}

static void release_slice(struct engine *engine, struct aux_slice *slice)
{
    AUX_EACH (page, &slice->pages)
        aux_page_release(&engine->pages, *page);
    slice->pages.count = slice->events.count = 0;
}

static bool render_job(struct engine *engine, unsigned worker)
{
    if (engine->claimed == engine->cut)
        return false;
    struct output *output = output_at(engine, engine->claimed++);
    const struct aux_consumer *consumer = engine->consumer;
    leave(engine);
    aux_merge_start(&output->slice.events);
    come_back(engine,
              consumer->render(consumer->self, worker, &output->slice.events, &output->text));
    release_slice(engine, &output->slice);
    output->rendered = true;
    return true;
}

static bool admit_page(struct engine *engine, size_t queue)
{
    struct aux_backlog *backlog = &engine->backlogs[queue];
    const uint64_t retired = backlog->bytes_retired;
    struct aux_page *page = aux_backlog_take(backlog);
    if (!page)
        return false;
    engine->lookahead -= aux_page_bytes(page);
    engine->done_size += backlog->bytes_retired - retired;

    engine->admitting = true;
    leave(engine);
    const struct aux_consumer *consumer = engine->consumer;
    const struct aux_run_options *options = engine->options;
    if (options->progress)
        options->progress(options->progress_self, engine->done_size, engine->total_size);
    aux_lane_align(&engine->sequencer.lanes[queue], &page->batch);
    come_back(engine, consumer->admit(consumer->self, queue, &page->batch));
    engine->admitting = false;

    if (!consumer->render)
        page->batch.events.count = 0;
    aux_sequencer_supply(&engine->sequencer, queue, page);
    return true;
}

static bool sequence_job(struct engine *engine)
{
    const struct aux_move move = engine->move;
    if (engine->admitting || move.kind == AUX_MOVE_FINISH)
        return false;
    if (move.kind == AUX_MOVE_CUT) {
        if (engine->cut - engine->written == engine->output_count)
            return false;
        if (!aux_sequencer_cut(&engine->sequencer, move, &output_at(engine, engine->cut++)->slice))
            fail(engine, aux_error_memory());
    } else if (aux_backlog_is_empty(&engine->backlogs[move.lane])) {
        engine->sequencer.lanes[move.lane].ended = true;
    } else if (!admit_page(engine, move.lane)) {
        return false;
    }
    engine->move = aux_sequencer_plan(&engine->sequencer);
    return true;
}

/* The queue that the sequencer waits for or else, memory permitting, the one furthest behind. */
static struct aux_backlog *choose_backlog(struct engine *engine)
{
    struct aux_backlog *chosen = &engine->backlogs[engine->move.lane];
    if (engine->move.kind == AUX_MOVE_SUPPLY && aux_backlog_is_stalled(chosen))
        return chosen;
    if (engine->lookahead >= engine->max_lookahead)
        return NULL;
    chosen = NULL;
    for (size_t i = 0; i < engine->sequencer.lane_count; i++) {
        struct aux_backlog *backlog = &engine->backlogs[i];
        if ((!chosen || backlog->latest_time < chosen->latest_time) &&
            aux_backlog_has_work(backlog))
            chosen = backlog;
    }
    return chosen;
}

static bool decode_job(struct engine *engine, struct aux_finder *finder)
{
    struct aux_backlog *backlog = choose_backlog(engine);
    if (!backlog)
        return false;
    struct aux_task *task = aux_backlog_claim(backlog, &engine->span_options, engine->span_size);
    struct aux_page *page = task ? aux_page_acquire(&engine->pages) : NULL;
    if (!page) {
        fail(engine, aux_error_memory());
        return true;
    }
    bool done = false;
    leave(engine);
    come_back(engine, aux_span_decode(task->span, finder, &page->batch, &done));
    aux_backlog_file(backlog, task, page, done);
    engine->lookahead += aux_page_bytes(page);
    return true;
}

static bool is_over(const struct engine *engine)
{
    return engine->error ||
           (engine->move.kind == AUX_MOVE_FINISH && engine->written == engine->cut);
}

static void work(void *self, unsigned worker)
{
    struct engine *engine = self;
    struct aux_finder *finder = engine->finders[worker] = aux_finder_create(&engine->graph);
    come_back(engine, finder ? NULL : aux_error_memory());
    while (!is_over(engine))
        if (!write_job(engine) && !render_job(engine, worker) && !sequence_job(engine) &&
            !decode_job(engine, finder))
            pthread_cond_wait(&engine->changed, &engine->lock);
    leave(engine);
}

static void choose_sizes(struct engine *engine, size_t queue_count)
{
    const struct aux_needs needs = engine->consumer->needs;
    const size_t workers = engine->options->workers;
    const size_t batch = AUX_MIN(BATCH_EVENTS, ALL_BATCHES_EVENTS / queue_count);
    /* Each run can turn into a sample for every one of its instructions. */
    engine->span_options.batch_size = AUX_MAX(needs.runs ? batch / 4 : batch, MIN_BATCH_EVENTS);
    engine->span_size = needs.branches || needs.runs ? EVENT_SPAN_BYTES : COUNTING_SPAN_BYTES;
    engine->max_lookahead = AUX_MIN(workers * LOOKAHEAD_BYTES_PER_WORKER, MAX_LOOKAHEAD_BYTES);
    engine->output_count = AUX_MIN(2 * workers, MAX_OUTPUTS);
}

static bool engine_init(struct engine *engine, const struct aux_session *session)
{
    const size_t count = session->queues.all.count;
    choose_sizes(engine, count);
    engine->finders = calloc(engine->options->workers, sizeof(struct aux_finder *));
    engine->backlogs = calloc(count, sizeof *engine->backlogs);
    struct aux_lane *lanes = calloc(count, sizeof *lanes);
    engine->sequencer = (struct aux_sequencer){.lanes = lanes, .pool = &engine->pages};
    if (!engine->finders || !engine->backlogs || !lanes ||
        !aux_graph_init(&engine->graph, &session->machine.catalog))
        return false;

    engine->sequencer.lane_count = count;
    for (size_t i = 0; i < count; i++) {
        const struct aux_queue *queue = session->queues.all.items[i];
        engine->backlogs[i] =
            (struct aux_backlog){.queue = queue, .latest_time = queue->start_time};
        lanes[i].floor = queue->start_time;
        engine->total_size += queue->size;
    }
    engine->move = aux_sequencer_plan(&engine->sequencer);
    return true;
}

static void engine_deinit(struct engine *engine)
{
    for (size_t i = 0; i < MAX_OUTPUTS; i++) {
        struct output *output = &engine->outputs[i];
        release_slice(engine, &output->slice);
        free(output->slice.events.items);
        free(output->slice.pages.items);
        aux_text_deinit(&output->text);
    }
    for (size_t i = 0; i < engine->sequencer.lane_count; i++)
        aux_backlog_deinit(&engine->backlogs[i], &engine->pages);
    free(engine->backlogs);
    aux_sequencer_deinit(&engine->sequencer);
    aux_page_pool_deinit(&engine->pages);
    for (size_t i = 0; engine->finders && i < engine->options->workers; i++)
        aux_finder_destroy(engine->finders[i]);
    free(engine->finders);
    aux_graph_deinit(&engine->graph);
}

struct aux_error *aux_session_run(const struct aux_session *session,
                                  const struct aux_consumer *consumer,
                                  const struct aux_run_options *options)
{
    struct engine engine = {
        .consumer = consumer,
        .options = options,
        .span_options = {session->decoder, &session->machine, consumer->needs, 0},
        /* The lock is held for moments, so spinning beats sleeping. */
        .lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
        .changed = PTHREAD_COND_INITIALIZER,
    };
    if (engine_init(&engine, session))
        aux_pool_run(options->workers, work, &engine);
    else
        engine.error = aux_error_memory();
    engine_deinit(&engine);
    return engine.error;
}
