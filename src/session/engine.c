#include "session/engine.h"

#include "session/pipeline.h"

enum {
    /* The pages that may be decoded ahead of their turn. */
    LOOKAHEAD_BYTES_PER_WORKER = 8 << 20,
    MAX_LOOKAHEAD_BYTES = 64 << 20,
    /* The sequencer holds a batch of each queue, so with many queues they are smaller. */
    BATCH_EVENTS = 4096,
    MIN_BATCH_EVENTS = 128,
    ALL_BATCHES_EVENTS = 64 * BATCH_EVENTS,
};

struct aux_engine {
    struct aux_pipeline pipeline;
    struct aux_range_list ready; /* Scratch. */
    bool gives_samples;
};

struct aux_engine *aux_engine_create(struct aux_session *session, struct aux_record_log *records,
                                     const struct aux_consumer *consumer,
                                     const struct aux_run_options *options)
{
    struct aux_engine *engine = calloc(1, sizeof *engine);
    if (!engine)
        return NULL;
    const size_t workers = options->workers;
    struct aux_pipeline *pipeline = &engine->pipeline;
    *pipeline = (struct aux_pipeline){
        .session = session,
        .records = records,
        .consumer = consumer,
        .options = options,
        .span_size =
            aux_needs_only_counts(consumer->needs) ? AUX_COUNTING_SPAN_BYTES : AUX_EVENT_SPAN_BYTES,
        .max_lookahead = AUX_MIN(workers * LOOKAHEAD_BYTES_PER_WORKER, MAX_LOOKAHEAD_BYTES),
        .output_count = AUX_MIN(2 * workers, AUX_MAX_OUTPUTS),
        .finders = calloc(workers, sizeof(struct aux_finder *)),
        .spares = calloc(workers, sizeof(struct aux_scratch)),
        /* The lock is held for moments, so spinning beats sleeping. */
        .lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
        .changed = PTHREAD_COND_INITIALIZER,
        .sequencer = {.pool = &pipeline->pages},
    };
    if (pipeline->finders && pipeline->spares &&
        aux_graph_init(&pipeline->graph, &session->machine.catalog) &&
        AUX_PUSH(&pipeline->sequencer.lanes, (struct aux_lane){0}))
        return engine;
    aux_engine_destroy(engine);
    return NULL;
}

void aux_engine_destroy(struct aux_engine *engine)
{
    struct aux_pipeline *pipeline = &engine->pipeline;
    for (size_t i = 0; i < AUX_MAX_OUTPUTS; i++) {
        struct aux_output *output = &pipeline->outputs[i];
        aux_output_release(output, &pipeline->pages);
        free(output->slice.events.items);
        free(output->slice.pages.items);
        aux_ordered_deinit(&output->ordered);
        aux_text_deinit(&output->text);
    }
    AUX_EACH (backlog, &pipeline->backlogs)
        aux_backlog_deinit(backlog, &pipeline->pages);
    free(pipeline->backlogs.items);
    free(pipeline->spent.items);
    aux_sequencer_deinit(&pipeline->sequencer);
    aux_page_pool_deinit(&pipeline->pages);
    for (size_t i = 0; pipeline->finders && i < pipeline->options->workers; i++)
        aux_finder_destroy(pipeline->finders[i]);
    free(pipeline->finders);
    for (size_t i = 0; pipeline->spares && i < pipeline->options->workers; i++)
        free(pipeline->spares[i].items);
    free(pipeline->spares);
    aux_graph_deinit(&pipeline->graph);
    free(engine->ready.items);
    free(engine);
}

/* Gives each new queue a backlog and a lane. A trace that we cannot decode gets none. */
static bool add_queues(struct aux_pipeline *pipeline)
{
    const struct aux_session *session = pipeline->session;
    const bool decodes = session->decoder && !pipeline->consumer->ignores_trace;
    for (size_t i = pipeline->backlogs.count; decodes && i < session->queues.all.count; i++)
        if (!AUX_PUSH(&pipeline->backlogs,
                      (struct aux_backlog){.queue = session->queues.all.items[i]}) ||
            !AUX_PUSH(&pipeline->sequencer.lanes, (struct aux_lane){0}))
            return false;
    return true;
}

/* The times are sorted and apart, but two of them may need the same segment. */
static bool add_within_times(struct aux_backlog *backlog, struct aux_range range,
                             const struct aux_decoder *decoder, const struct aux_intervals *times)
{
    AUX_EACH (interval, times) {
        const struct aux_range part =
            aux_range_seek(range, decoder, interval->first, interval->last);
        if ((part.from < part.to || part.ends_stream) && !AUX_PUSH(&backlog->ranges, part))
            return false;
        if (part.to == range.to)
            break;
        range.decoded = part.to == range.from ? range.decoded : 0;
        range.from = part.to;
    }
    return true;
}

static bool add_range(const struct aux_pipeline *pipeline, struct aux_backlog *backlog,
                      struct aux_range range)
{
    const struct aux_decoder *decoder = pipeline->session->decoder;
    const struct aux_intervals *times = pipeline->consumer->times;
    const bool seeks = times && times->count && decoder->timebase.mult;
    return seeks ? add_within_times(backlog, range, decoder, times)
                 : AUX_PUSH(&backlog->ranges, range);
}

static bool add_within_portions(const struct aux_pipeline *pipeline, struct aux_backlog *backlog,
                                struct aux_range range)
{
    AUX_EACH (portion, pipeline->options->portions) {
        struct aux_range part = range;
        if (portion->queue == backlog->queue->index && aux_range_clip(&part, portion) &&
            !add_range(pipeline, backlog, part))
            return false;
    }
    return true;
}

static bool add_ready_ranges(struct aux_engine *engine, struct aux_backlog *backlog)
{
    const struct aux_pipeline *pipeline = &engine->pipeline;
    AUX_EACH (range, &engine->ready)
        if (!(pipeline->options->portions ? add_within_portions : add_range)(pipeline, backlog,
                                                                             *range))
            return false;
    engine->ready.count = 0;
    return true;
}

struct aux_error *aux_engine_plan_round(struct aux_engine *engine, uint64_t watermark)
{
    struct aux_pipeline *pipeline = &engine->pipeline;
    const struct aux_session *session = pipeline->session;
    AUX_TRY_ALLOC(add_queues(pipeline));
    uint64_t barrier = session->decoder ? watermark : UINT64_MAX;
    AUX_EACH (backlog, &pipeline->backlogs) {
        struct aux_queue *queue = session->queues.all.items[backlog->queue->index];
        AUX_TRY_ALLOC(aux_frontier_advance(&backlog->frontier, queue, session->decoder, watermark,
                                           &engine->ready) &&
                      add_ready_ranges(engine, backlog));
        barrier = AUX_MIN(barrier, backlog->frontier.time);
    }
    pipeline->sequencer.barrier = barrier;
    return NULL;
}

struct aux_error *aux_engine_plan_rest(struct aux_engine *engine)
{
    struct aux_pipeline *pipeline = &engine->pipeline;
    AUX_TRY_ALLOC(add_queues(pipeline));
    AUX_EACH (backlog, &pipeline->backlogs)
        AUX_TRY_ALLOC(aux_frontier_finish(&backlog->frontier, backlog->queue, &engine->ready) &&
                      add_ready_ranges(engine, backlog));
    pipeline->sequencer.barrier = UINT64_MAX;
    return NULL;
}

bool aux_engine_carry(struct aux_engine *engine, const struct aux_record *record)
{
    const struct aux_pipeline *pipeline = &engine->pipeline;
    const bool carries = record->type == PERF_RECORD_SAMPLE && record->aux.size &&
                         aux_samples_follow_trace(pipeline->session->decoder) &&
                         !pipeline->consumer->ignores_trace;
    engine->gives_samples |= carries;
    return carries;
}

static size_t batch_size(const struct aux_pipeline *pipeline)
{
    const size_t size = AUX_MIN(BATCH_EVENTS, ALL_BATCHES_EVENTS / pipeline->sequencer.lanes.count);
    /* Each run can turn into a sample for every one of its instructions. */
    return AUX_MAX(pipeline->consumer->needs.runs ? size / 4 : size, MIN_BATCH_EVENTS);
}

struct aux_error *aux_engine_work(struct aux_engine *engine)
{
    struct aux_pipeline *pipeline = &engine->pipeline;
    struct aux_session *session = pipeline->session;
    AUX_TRY_ALLOC(aux_graph_grow(&pipeline->graph, &session->machine.catalog));
    pipeline->graph.scopes = pipeline->consumer->scopes;
    pipeline->graph.has_one_use = true;
    pipeline->span_options = (struct aux_span_options){.decoder = session->decoder,
                                                       .machine = &session->machine,
                                                       .needs = pipeline->consumer->needs,
                                                       .batch_size = batch_size(pipeline),
                                                       .gives_samples = engine->gives_samples};
    AUX_EACH (lane, &pipeline->sequencer.lanes)
        lane->ended = false;
    if (pipeline->options->portions)
        AUX_EACH (portion, pipeline->options->portions)
            if (portion->floor)
                pipeline->sequencer.lanes.items[portion->queue + 1].floor = portion->floor;
    AUX_EACH (backlog, &pipeline->backlogs) {
        struct aux_lane *lane = &pipeline->sequencer.lanes.items[backlog->queue->index + 1];
        if (!lane->floor)
            lane->floor = backlog->latest_time = backlog->queue->start_time;
    }

    aux_pipeline_run(pipeline);
    aux_record_log_drop(pipeline->records, pipeline->records_read);
    pipeline->records_read = 0;
    return pipeline->error;
}
