#include "decode/etm/split.h"

#include "base/pool.h"
#include "decode/etm/frame.h"

#include <stdatomic.h>

enum {
    /* They fill a huge page, which two workers that touched it together would both have to clear.
     */
    JOBS_AT_ONCE = (2 << 20) / AUX_MAX_CHUNK
};

struct batch {
    struct aux_split_job *jobs;
    size_t count;
    atomic_size_t taken;
    const struct aux_store *store;
    bool keeps_order;
};

struct splitter {
    const struct batch *batch;
    struct aux_split_job *job;
    const struct aux_chunk *chunk;
    size_t size; /* Of `output`. */
    uint8_t output[AUX_MAX_CHUNK];
    uint8_t data[AUX_MAX_CHUNK];
    struct aux_id_run runs[];
};

/* Gives a strand the next bytes of the output. */
static bool add_strand(struct splitter *splitter, uint8_t id, size_t size)
{
    struct aux_split_job *job = splitter->job;
    const uint8_t *place = splitter->batch->store->bytes.data + job->store_offset + splitter->size;
    splitter->size += size;
    return AUX_PUSH(&job->strands, (struct aux_strand){splitter->chunk, {place, size}, id});
}

static uint32_t size_of(const struct aux_id_run *run)
{
    return run[1].start - run->start;
}

/* A counting sort of the runs from `begin` up to `end`, whose ids keep their first places. */
static bool gather(struct splitter *splitter, const struct aux_id_run *begin,
                   const struct aux_id_run *end)
{
    uint32_t sizes[AUX_ID_COUNT] = {0};
    uint8_t *places[AUX_ID_COUNT] = {0};
    for (const struct aux_id_run *run = begin; run < end; run++)
        sizes[run->id] += size_of(run);
    for (const struct aux_id_run *run = begin; run < end; run++) {
        if (!places[run->id]) {
            places[run->id] = splitter->output + splitter->size;
            if (!add_strand(splitter, run->id, sizes[run->id]))
                return false;
        }
        places[run->id] = mempcpy(places[run->id], splitter->data + run->start, size_of(run));
    }
    return true;
}

/* Where the runs that may be sorted together with `begin` end. */
static const struct aux_id_run *end_of_group(const struct splitter *splitter,
                                             const struct aux_id_run *begin,
                                             const struct aux_id_run *end)
{
    uint8_t source = aux_is_source_id(begin->id) ? begin->id : 0;
    const struct aux_id_run *run = begin + 1;
    for (; run < end && run->id != AUX_ID_BARRIER; run++) {
        if (!splitter->batch->keeps_order || !aux_is_source_id(run->id))
            continue;
        if (source && source != run->id)
            break;
        source = run->id;
    }
    return run;
}

static bool split_chunk(struct splitter *splitter)
{
    struct aux_deformatted result = {splitter->data, splitter->runs, 0};
    aux_deformat(splitter->chunk->bytes, &result);
    const struct aux_id_run *end = result.runs + result.run_count;
    for (const struct aux_id_run *run = result.runs, *next; run < end; run = next) {
        next = end_of_group(splitter, run, end);
        if (!gather(splitter, run, next))
            return false;
    }
    return AUX_LAST(&splitter->job->strands).id == end[-1].id ||
           add_strand(splitter, end[-1].id, 0);
}

static struct aux_error *do_job(struct splitter *splitter, struct aux_split_job *job)
{
    AUX_TRY_ALLOC(splitter);
    splitter->job = job;
    splitter->size = 0;
    for (splitter->chunk = job->begin; splitter->chunk < job->end; splitter->chunk++)
        AUX_TRY_ALLOC(splitter->chunk->kind != AUX_CHUNK_FRAMES || split_chunk(splitter));
    return aux_store_write(splitter->batch->store, job->store_offset,
                           (struct aux_bytes){splitter->output, splitter->size});
}

static void work(void *self, unsigned worker)
{
    (void)worker;
    struct batch *batch = self;
    struct splitter *splitter =
        malloc(sizeof *splitter + aux_max_id_runs(AUX_MAX_CHUNK) * sizeof *splitter->runs);
    if (splitter)
        splitter->batch = batch;
    for (size_t first; (first = atomic_fetch_add(&batch->taken, JOBS_AT_ONCE)) < batch->count;)
        for (size_t i = first; i < AUX_MIN(first + JOBS_AT_ONCE, batch->count); i++)
            batch->jobs[i].error = do_job(splitter, &batch->jobs[i]);
    free(splitter);
}

void aux_etm_split(struct aux_split_job *jobs, size_t count, const struct aux_store *store,
                   bool keeps_order, unsigned workers)
{
    struct batch batch = {jobs, count, 0, store, keeps_order};
    aux_pool_run((unsigned)AUX_MAX(AUX_MIN(workers, count / JOBS_AT_ONCE), 1), work, &batch);
}
