/*
 * All workers are alike. Each takes the lock, picks the job that is furthest down the pipeline,
 * and does it with the lock released. A stage stops when its output is not being taken, so memory
 * is bounded however slow the writer is.
 */
#include "session/pipeline.h"

#include "base/pool.h"

static void leave(struct aux_pipeline *pipeline)
{
    pthread_cond_broadcast(&pipeline->changed);
    pthread_mutex_unlock(&pipeline->lock);
}

/* Keeps the first error, which stops all workers. */
static void fail(struct aux_pipeline *pipeline, struct aux_error *error)
{
    if (pipeline->error)
        aux_error_destroy(error);
    else
        pipeline->error = error;
}

static void come_back(struct aux_pipeline *pipeline, struct aux_error *error)
{
    pthread_mutex_lock(&pipeline->lock);
    fail(pipeline, error);
}

static struct aux_output *output_at(struct aux_pipeline *pipeline, uint64_t position)
{
    return &pipeline->outputs[position % pipeline->output_count];
}

void aux_output_release(struct aux_output *output, struct aux_page_pool *pool)
{
    AUX_EACH (page, &output->slice.pages)
        aux_page_release(pool, *page);
    output->slice.pages.count = output->slice.events.count = 0;
}

static struct aux_error *render(const struct aux_pipeline *pipeline, unsigned worker,
                                struct aux_output *output)
{
    const struct aux_consumer *consumer = pipeline->consumer;
    aux_merge_start(&output->slice.events);
    AUX_TRY(consumer->render(consumer->self, worker, &output->slice.events, &output->text));
    return aux_machine_check(&pipeline->session->machine);
}

static bool has_events_left(const struct aux_pipeline *pipeline, const struct aux_output *output)
{
    return !pipeline->consumer->renders_in_order && output->slice.events.count;
}

static struct aux_error *write_slice(const struct aux_pipeline *pipeline, unsigned worker,
                                     struct aux_output *output)
{
    while (has_events_left(pipeline, output)) {
        AUX_TRY(aux_text_flush(&output->text, &pipeline->consumer->writer));
        AUX_TRY(render(pipeline, worker, output));
    }
    return aux_text_flush(&output->text, &pipeline->consumer->writer);
}

/* Each job says whether there was anything to do. */

static bool write_job(struct aux_pipeline *pipeline, unsigned worker)
{
    struct aux_output *output = output_at(pipeline, pipeline->written);
    if (pipeline->writing || !output->rendered)
        return false;
    pipeline->writing = true;
    leave(pipeline);
    come_back(pipeline, write_slice(pipeline, worker, output));
    aux_output_release(output, &pipeline->pages);
    pipeline->writing = output->rendered = false;
    pipeline->written++;
    return true;
}

static bool render_job(struct aux_pipeline *pipeline, unsigned worker)
{
    const struct aux_consumer *consumer = pipeline->consumer;
    if (pipeline->claimed == pipeline->ordered || pipeline->rendering)
        return false;
    struct aux_output *output = output_at(pipeline, pipeline->claimed++);
    pipeline->rendering = consumer->renders_in_order;
    leave(pipeline);
    come_back(pipeline, render(pipeline, worker, output));
    pipeline->rendering = false;
    if (!has_events_left(pipeline, output))
        aux_output_release(output, &pipeline->pages);
    output->rendered = true;
    return true;
}

/* The slice's stretches give way to those that the consumer makes of them. */
static bool order_job(struct aux_pipeline *pipeline)
{
    const struct aux_consumer *consumer = pipeline->consumer;
    if (pipeline->ordered == pipeline->cut || pipeline->ordering)
        return false;
    if (consumer->order) {
        struct aux_output *output = output_at(pipeline, pipeline->ordered);
        pipeline->ordering = true;
        leave(pipeline);
        aux_ordered_clear(&output->ordered);
        come_back(pipeline,
                  consumer->order(consumer->self, &output->slice.events, &output->ordered));
        pipeline->ordering = false;
        aux_output_release(output, &pipeline->pages);
        if (!aux_ordered_merge(&output->ordered, &output->slice.events))
            fail(pipeline, aux_error_memory());
    }
    pipeline->ordered++;
    return true;
}

/* `queue` is NULL for the lane of records, whose page is filled here. */
static struct aux_error *admit(struct aux_pipeline *pipeline, const struct aux_queue *queue,
                               struct aux_lane *lane, struct aux_batch *batch)
{
    const struct aux_session *session = pipeline->session;
    const struct aux_consumer *consumer = pipeline->consumer;
    const struct aux_run_options *options = pipeline->options;
    if (!queue)
        AUX_TRY(aux_record_log_read(pipeline->records, &pipeline->records_read, session->recording,
                                    &session->machine, batch));
    else if (options->progress)
        options->progress(options->progress_self, pipeline->done_size, session->queues.size);
    batch->queue = queue ? queue->index : 0;
    aux_lane_align(lane, batch, !queue || session->decoder->snapshots || session->decoder->bare);
    if (consumer->admit)
        AUX_TRY(consumer->admit(consumer->self, queue, batch));
    if (!consumer->render)
        batch->events.count = 0;
    return NULL;
}

static void supply(struct aux_pipeline *pipeline, const struct aux_queue *queue,
                   struct aux_page *page)
{
    const size_t lane = pipeline->move.lane;
    pipeline->admitting = true;
    leave(pipeline);
    come_back(pipeline,
              admit(pipeline, queue, &pipeline->sequencer.lanes.items[lane], &page->batch));
    pipeline->admitting = false;
    aux_sequencer_supply(&pipeline->sequencer, lane, page);
}

static void supply_records(struct aux_pipeline *pipeline)
{
    if (pipeline->records_read == pipeline->records->records.count) {
        pipeline->sequencer.lanes.items[AUX_RECORD_LANE].ended = true;
        return;
    }
    struct aux_page *page = aux_page_acquire(&pipeline->pages);
    if (page)
        supply(pipeline, NULL, page);
    else
        fail(pipeline, aux_error_memory());
}

static void collect_spent(struct aux_pipeline *pipeline, struct aux_backlog *backlog)
{
    for (const struct aux_piece *piece; (piece = aux_backlog_take_spent(backlog));) {
        if (!AUX_PUSH(&pipeline->spent, *piece))
            fail(pipeline, aux_error_memory());
        pipeline->spent_size += piece->bytes.size;
    }
}

/* Unmapping pages is slow enough to be a job of its own, so that the lock is not held for it. */
static bool release_job(struct aux_pipeline *pipeline)
{
    if (pipeline->spent_size < AUX_EVICTION_BYTES)
        return false;
    struct aux_piece *pieces = pipeline->spent.items;
    const size_t count = pipeline->spent.count;
    memset(&pipeline->spent, 0, sizeof pipeline->spent);
    pipeline->spent_size = 0;
    leave(pipeline);
    aux_session_release(pipeline->session, pieces, count);
    free(pieces);
    come_back(pipeline, NULL);
    return true;
}

static bool supply_trace(struct aux_pipeline *pipeline, struct aux_backlog *backlog)
{
    if (aux_backlog_is_empty(backlog)) {
        pipeline->sequencer.lanes.items[pipeline->move.lane].ended = true;
        return true;
    }
    const uint64_t retired = backlog->bytes_retired;
    struct aux_page *page = aux_backlog_take(backlog);
    if (!page)
        return false;
    pipeline->lookahead -= aux_batch_bytes(&page->batch);
    pipeline->done_size += backlog->bytes_retired - retired;
    if (pipeline->session->spent && !pipeline->session->decoder->snapshots)
        collect_spent(pipeline, backlog);
    supply(pipeline, backlog->queue, page);
    return true;
}

static bool sequence_job(struct aux_pipeline *pipeline)
{
    const struct aux_move move = pipeline->move;
    if (pipeline->admitting || move.kind == AUX_MOVE_FINISH)
        return false;
    if (move.kind == AUX_MOVE_CUT) {
        if (pipeline->cut - pipeline->written == pipeline->output_count)
            return false;
        if (!aux_sequencer_cut(&pipeline->sequencer, move,
                               &output_at(pipeline, pipeline->cut++)->slice))
            fail(pipeline, aux_error_memory());
    } else if (move.lane == AUX_RECORD_LANE) {
        supply_records(pipeline);
    } else if (!supply_trace(pipeline, &pipeline->backlogs.items[move.lane - 1])) {
        return false;
    }
    pipeline->move = aux_sequencer_plan(&pipeline->sequencer);
    return true;
}

/* The queue that the sequencer waits for or else, memory permitting, the one furthest behind. */
static struct aux_backlog *choose_backlog(struct aux_pipeline *pipeline)
{
    const struct aux_move move = pipeline->move;
    if (move.kind == AUX_MOVE_SUPPLY && move.lane != AUX_RECORD_LANE &&
        aux_backlog_is_stalled(&pipeline->backlogs.items[move.lane - 1]))
        return &pipeline->backlogs.items[move.lane - 1];
    if (move.kind == AUX_MOVE_FINISH || pipeline->lookahead >= pipeline->max_lookahead)
        return NULL;
    struct aux_backlog *chosen = NULL;
    AUX_EACH (backlog, &pipeline->backlogs)
        if ((!chosen || backlog->latest_time < chosen->latest_time) &&
            aux_backlog_has_work(backlog))
            chosen = backlog;
    return chosen;
}

static struct aux_error *decode(const struct aux_pipeline *pipeline, unsigned worker,
                                const struct aux_queue *queue, struct aux_convoy *span,
                                struct aux_batch *batch, bool *done)
{
    const struct aux_consumer *consumer = pipeline->consumer;
    if (consumer->needs.edges)
        pipeline->finders[worker]->tally = consumer->tallies[worker];
    aux_convoy_trade_memory(span, &pipeline->spares[worker]);
    AUX_TRY(aux_convoy_decode(span, pipeline->finders[worker], batch, done));
    aux_convoy_trade_memory(span, &pipeline->spares[worker]);
    AUX_TRY(aux_machine_check(&pipeline->session->machine));
    return consumer->observe ? consumer->observe(consumer->self, worker, queue, batch) : NULL;
}

static bool decode_job(struct aux_pipeline *pipeline, unsigned worker)
{
    struct aux_backlog *backlog = choose_backlog(pipeline);
    if (!backlog)
        return false;
    struct aux_task *task =
        aux_backlog_claim(backlog, &pipeline->span_options, pipeline->span_size);
    struct aux_page *page = task ? aux_page_acquire(&pipeline->pages) : NULL;
    if (!page) {
        fail(pipeline, aux_error_memory());
        return true;
    }
    bool done = false;
    leave(pipeline);
    come_back(pipeline, decode(pipeline, worker, backlog->queue, task->span, &page->batch, &done));
    aux_backlog_file(backlog, task, page, done);
    pipeline->lookahead += aux_batch_bytes(&page->batch);
    return true;
}

static bool is_over(const struct aux_pipeline *pipeline)
{
    return pipeline->error ||
           (pipeline->move.kind == AUX_MOVE_FINISH && pipeline->written == pipeline->cut);
}

static void work(void *self, unsigned worker)
{
    struct aux_pipeline *pipeline = self;
    if (!pipeline->finders[worker])
        pipeline->finders[worker] = aux_finder_create(&pipeline->graph);
    come_back(pipeline, pipeline->finders[worker] ? NULL : aux_error_memory());
    while (!is_over(pipeline))
        if (!write_job(pipeline, worker) && !render_job(pipeline, worker) && !order_job(pipeline) &&
            !sequence_job(pipeline) && !release_job(pipeline) && !decode_job(pipeline, worker))
            pthread_cond_wait(&pipeline->changed, &pipeline->lock);
    leave(pipeline);
}

void aux_pipeline_run(struct aux_pipeline *pipeline)
{
    pipeline->move = aux_sequencer_plan(&pipeline->sequencer);
    aux_pool_run(pipeline->options->workers, work, pipeline);
}
