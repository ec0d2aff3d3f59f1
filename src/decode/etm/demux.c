#include "decode/etm/demux.h"

#include "decode/etm/census.h"
#include "decode/etm/route.h"

enum {
    /* The input is released after each round of jobs, so this bounds how much of it is resident. */
    ROUND_JOBS = 256
};

struct demux {
    struct aux_router router;
    const struct aux_demux_options *options;
    const struct aux_store *store;
    size_t store_used;
    const struct aux_chunk *next, *end;
    struct aux_split_job jobs[ROUND_JOBS];
};

static size_t frames_size(const struct aux_chunk *chunk)
{
    return chunk->kind == AUX_CHUNK_FRAMES ? chunk->bytes.size : 0;
}

static void plan_job(struct demux *demux, struct aux_split_job *job)
{
    job->begin = demux->next;
    job->store_offset = demux->store_used;
    job->strands.count = 0;
    for (; demux->next < demux->end; demux->next++) {
        if (demux->store_used + frames_size(demux->next) > job->store_offset + AUX_MAX_CHUNK)
            break;
        demux->store_used += frames_size(demux->next);
    }
    job->end = demux->next;
}

static struct aux_error *route_job(struct demux *demux, const struct aux_split_job *job)
{
    const struct aux_demux_options *options = demux->options;
    size_t next = 0;
    for (const struct aux_chunk *chunk = job->begin; chunk < job->end; chunk++) {
        if (chunk->kind != AUX_CHUNK_FRAMES)
            AUX_TRY(aux_route_chunk(&demux->router, chunk));
        else if (options->release)
            options->release(options->self, chunk->bytes);
        for (; next < job->strands.count && job->strands.items[next].chunk == chunk; next++)
            AUX_TRY(aux_route_strand(&demux->router, &job->strands.items[next]));
    }
    return NULL;
}

static struct aux_error *run_round(struct demux *demux)
{
    const struct aux_decoder *decoder = &demux->router.board->decoder;
    size_t count = 0;
    while (count < ROUND_JOBS && demux->next < demux->end)
        plan_job(demux, &demux->jobs[count++]);
    /* A thread goes from one source to another, and only its ring tells in which order. */
    aux_etm_split(demux->jobs, count, demux->store, !decoder->bare && !decoder->per_cpu,
                  demux->options->workers);
    struct aux_error *error = NULL;
    for (struct aux_split_job *job = demux->jobs; job < demux->jobs + count; job++) {
        if (error)
            aux_error_destroy(job->error);
        else
            error = job->error ? job->error : route_job(demux, job);
    }
    return error;
}

static struct aux_error *distribute(struct demux *demux, const struct aux_chunks *chunks)
{
    if (!chunks->count)
        return NULL;
    size_t size = 0;
    AUX_EACH (chunk, chunks)
        size += frames_size(chunk);
    AUX_TRY(aux_queues_add_store(demux->router.queues, size, &demux->store));
    demux->next = chunks->items;
    demux->end = chunks->items + chunks->count;
    while (demux->next < demux->end)
        AUX_TRY(run_round(demux));
    return NULL;
}

struct aux_error *aux_etm_demultiplex(struct aux_decoder *decoder, struct aux_queues *queues,
                                      const struct aux_demux_options *options)
{
    struct aux_etm_board *board = aux_etm_board_of(decoder);
    aux_etm_board_restart(board);
    struct demux demux = {.router = {board, queues}, .options = options};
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
