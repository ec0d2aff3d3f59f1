#include "decode/etm/demux.h"

#include "decode/etm/census.h"
#include "decode/etm/route.h"

enum {
    /* Strands are routed after each round of jobs, so these bound how many there are. */
    JOBS_PER_WORKER = 16,
    ROUND_JOBS = 256,
};

struct demux {
    struct aux_router router;
    const struct aux_demux_options *options;
    const struct aux_chunk *next, *end;
    struct aux_split_job jobs[ROUND_JOBS];
};

static void plan_job(struct demux *demux, struct aux_split_job *job)
{
    job->begin = demux->next;
    job->strands.count = 0;
    for (size_t size = 0; demux->next < demux->end && size < AUX_SPLIT_JOB_BYTES; demux->next++)
        size += demux->next->kind == AUX_CHUNK_FRAMES ? demux->next->bytes.size : 0;
    job->end = demux->next;
}

static struct aux_error *route_job(struct demux *demux, const struct aux_split_job *job)
{
    AUX_TRY_ALLOC(job->succeeded);
    size_t next = 0;
    for (const struct aux_chunk *chunk = job->begin; chunk < job->end; chunk++) {
        if (chunk->kind != AUX_CHUNK_FRAMES)
            AUX_TRY(aux_route_chunk(&demux->router, chunk));
        for (; next < job->strands.count && job->strands.items[next].chunk == chunk; next++)
            AUX_TRY(aux_route_strand(&demux->router, &job->strands.items[next]));
    }
    return NULL;
}

static struct aux_error *run_round(struct demux *demux)
{
    const struct aux_decoder *decoder = &demux->router.board->decoder;
    const size_t most = AUX_MIN(AUX_MAX(demux->options->workers, 1) * JOBS_PER_WORKER, ROUND_JOBS);
    size_t count = 0;
    while (count < most && demux->next < demux->end)
        plan_job(demux, &demux->jobs[count++]);
    /* A thread goes from one source to another, and only its ring tells in which order. */
    aux_etm_split(demux->jobs, count, !decoder->bare && !decoder->per_cpu, demux->options);
    for (size_t i = 0; i < count; i++)
        AUX_TRY(route_job(demux, &demux->jobs[i]));
    return NULL;
}

static struct aux_error *distribute(struct demux *demux, const struct aux_chunks *chunks)
{
    if (!chunks->count)
        return NULL;
    demux->router.chunk_count = chunks->count;
    demux->next = chunks->items;
    demux->end = chunks->items + chunks->count;
    while (demux->next < demux->end)
        AUX_TRY(run_round(demux));
    return aux_parcels_store(&demux->router.thin, demux->router.queues, demux->options);
}

struct aux_error *aux_etm_demultiplex(struct aux_decoder *decoder, struct aux_queues *queues,
                                      const struct aux_demux_options *options)
{
    struct aux_etm_board *board = aux_etm_board_of(decoder);
    aux_etm_board_restart(board);
    struct demux demux = {.router = {.board = board, .queues = queues}, .options = options};
    struct aux_chunks chunks = {0};
    struct aux_error *error = aux_etm_take_chunks(board, queues, &chunks);
    if (!error)
        error = distribute(&demux, &chunks);
    for (size_t i = 0; i < ROUND_JOBS; i++)
        free(demux.jobs[i].strands.items);
    free(chunks.items);
    aux_router_deinit(&demux.router);
    if (!error && !aux_etm_take_census(board, queues))
        error = aux_error_memory();
    return error;
}
