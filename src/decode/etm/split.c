#include "decode/etm/split.h"

#include "base/file.h"
#include "base/pool.h"
#include "decode/etm/frame.h"
#include "decode/etm/parcel.h"

#include <stdatomic.h>

struct batch {
    struct aux_split_job *jobs;
    size_t count;
    atomic_size_t taken;
    bool keeps_order;
    const struct aux_demux_options *options;
};

struct splitter {
    const struct batch *batch;
    struct aux_split_job *job;
    const struct aux_chunk *chunk;
    uint32_t passed[AUX_ID_COUNT]; /* How many of the chunk's bytes each id's strands have. */
    uint8_t data[AUX_MAX_CHUNK];
    struct aux_id_run runs[];
};

static bool add_strand(struct splitter *splitter, uint8_t id, uint32_t size)
{
    const struct aux_parcel parcel = {
        aux_parcel_unpack, splitter->chunk->bytes, size, splitter->passed[id], id, false};
    splitter->passed[id] += size;
    return AUX_PUSH(&splitter->job->strands, (struct aux_strand){splitter->chunk, parcel});
}

/* Makes one strand for each id of these runs, in the order in which the ids first come. */
static bool gather(struct splitter *splitter, const struct aux_id_run *begin,
                   const struct aux_id_run *end)
{
    uint32_t sizes[AUX_ID_COUNT] = {0};
    bool added[AUX_ID_COUNT] = {0};
    for (const struct aux_id_run *run = begin; run < end; run++)
        sizes[run->id] += aux_id_run_size(run);
    for (const struct aux_id_run *run = begin; run < end; run++) {
        if (!added[run->id] && !add_strand(splitter, run->id, sizes[run->id]))
            return false;
        added[run->id] = true;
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
    memset(splitter->passed, 0, sizeof splitter->passed);
    const struct aux_id_run *end = result.runs + result.run_count;
    for (const struct aux_id_run *run = result.runs, *next; run < end; run = next) {
        next = end_of_group(splitter, run, end);
        if (!gather(splitter, run, next))
            return false;
    }
    return AUX_LAST(&splitter->job->strands).parcel.id == end[-1].id ||
           add_strand(splitter, end[-1].id, 0);
}

static bool do_job(struct splitter *splitter, struct aux_split_job *job)
{
    struct aux_eviction eviction = splitter->batch->options->eviction;
    splitter->job = job;
    for (splitter->chunk = job->begin; splitter->chunk < job->end; splitter->chunk++) {
        if (splitter->chunk->kind != AUX_CHUNK_FRAMES)
            continue;
        if (!split_chunk(splitter))
            return false;
        aux_evict_later(&eviction, splitter->chunk->bytes);
    }
    aux_evict_now(&eviction);
    return true;
}

static void work(void *self, unsigned worker)
{
    (void)worker;
    struct batch *batch = self;
    /* In the heap it would lie somewhere else in each round, and all those pages would stay. */
    const size_t size =
        sizeof(struct splitter) + aux_max_id_runs(AUX_MAX_CHUNK) * sizeof(struct aux_id_run);
    struct splitter *splitter = aux_memory_map(size);
    if (splitter)
        splitter->batch = batch;
    for (size_t i; (i = atomic_fetch_add(&batch->taken, 1)) < batch->count;)
        batch->jobs[i].succeeded = splitter && do_job(splitter, &batch->jobs[i]);
    aux_file_unmap((struct aux_bytes){(const uint8_t *)splitter, splitter ? size : 0});
}

void aux_etm_split(struct aux_split_job *jobs, size_t count, bool keeps_order,
                   const struct aux_demux_options *options)
{
    struct batch batch = {jobs, count, 0, keeps_order, options};
    aux_pool_run((unsigned)AUX_MAX(AUX_MIN(options->workers, count), 1), work, &batch);
}
