#include "decode/etm/parcel.h"

#include "base/pool.h"
#include "decode/etm/chunks.h"
#include "decode/etm/frame.h"

#include <stdatomic.h>

enum {
    STEP = 4 << 10, /* Of frames. What they give stays in the first cache. */
    MAX_SHARERS = 5,
    /* Of frames. They fill about a huge page, which two workers would both have to clear. */
    JOB_BYTES = 2 << 20,
};

void aux_parcel_unpack(const struct aux_parcel *parcel, size_t offset, size_t size, uint8_t *trace)
{
    uint8_t data[STEP];
    struct aux_id_run runs[STEP / 2 + 2];
    struct aux_deformatted result = {data, runs, 0};
    size_t skip = parcel->skip + offset;
    uint8_t id = parcel->inherits ? parcel->id : AUX_ID_INHERITED;
    for (size_t at = 0; size && at < parcel->wrapped.size; at += STEP) {
        aux_deformat(
            (struct aux_bytes){parcel->wrapped.data + at, AUX_MIN(STEP, parcel->wrapped.size - at)},
            &result);
        runs[0].id = id;
        id = runs[result.run_count - 1].id;
        for (const struct aux_id_run *run = runs; run < runs + result.run_count; run++) {
            if (run->id != parcel->id)
                continue;
            const size_t skipped = AUX_MIN(skip, aux_id_run_size(run));
            const size_t taken = AUX_MIN(size, aux_id_run_size(run) - skipped);
            trace = mempcpy(trace, data + run->start + skipped, taken);
            skip -= skipped;
            size -= taken;
        }
    }
}

/* Inherited bytes are the first of their chunk, so unpacking goes no further than they do. */
bool aux_parcel_is_thin(const struct aux_parcel *parcel)
{
    return parcel->id != AUX_ID_INHERITED && parcel->size < parcel->wrapped.size / MAX_SHARERS;
}

/* The parcels of some chunks, which one worker takes. */
struct job {
    struct aux_parcel *const *begin, *const *end;
    size_t offset; /* In the store. */
    struct aux_error *error;
};

struct batch {
    AUX_VEC(struct job) jobs;
    atomic_size_t taken;
    const struct aux_store *store;
    const struct aux_demux_options *options;
};

struct sorter {
    uint32_t starts[AUX_ID_COUNT + 1]; /* Of each id in `sorted`. */
    uint8_t data[AUX_MAX_CHUNK], sorted[AUX_MAX_CHUNK];
    struct aux_id_run runs[];
};

/* A counting sort of a chunk's bytes, by id. */
static void sort(struct sorter *sorter, struct aux_bytes frames)
{
    struct aux_deformatted result = {sorter->data, sorter->runs, 0};
    aux_deformat(frames, &result);
    const struct aux_id_run *end = result.runs + result.run_count;
    uint32_t places[AUX_ID_COUNT + 1] = {0};
    for (const struct aux_id_run *run = result.runs; run < end; run++)
        places[run->id + 1] += aux_id_run_size(run);
    for (size_t id = 0; id < AUX_ID_COUNT; id++)
        places[id + 1] += places[id];
    memcpy(sorter->starts, places, sizeof places);
    for (const struct aux_id_run *run = result.runs; run < end; run++) {
        memcpy(sorter->sorted + places[run->id], sorter->data + run->start, aux_id_run_size(run));
        places[run->id] += aux_id_run_size(run);
    }
}

/* A table of scattered pages can name the same frames many times over, so room may run out. */
static bool joins(const struct aux_parcel *parcel, struct aux_bytes frames, size_t used)
{
    return parcel->wrapped.data == frames.data && parcel->wrapped.size == frames.size &&
           used + parcel->size <= AUX_MAX_CHUNK;
}

static struct aux_error *do_job(const struct batch *batch, struct sorter *sorter,
                                const struct job *job)
{
    AUX_TRY_ALLOC(sorter);
    struct aux_eviction eviction = batch->options->eviction;
    size_t offset = job->offset;
    for (struct aux_parcel *const *next = job->begin; next < job->end;) {
        const struct aux_bytes frames = (*next)->wrapped;
        sort(sorter, frames);
        size_t size = 0;
        for (; next < job->end && joins(*next, frames, size); next++) {
            struct aux_parcel *parcel = *next;
            memcpy(sorter->data + size, sorter->sorted + sorter->starts[parcel->id] + parcel->skip,
                   parcel->size);
            parcel->unpack = NULL;
            parcel->wrapped =
                (struct aux_bytes){batch->store->bytes.data + offset + size, parcel->size};
            size += parcel->size;
        }
        AUX_TRY(aux_store_write(batch->store, offset, (struct aux_bytes){sorter->data, size}));
        offset += size;
        aux_evict_later(&eviction, frames);
    }
    aux_evict_now(&eviction);
    return NULL;
}

static void work(void *self, unsigned worker)
{
    (void)worker;
    struct batch *batch = self;
    struct sorter *sorter =
        malloc(sizeof *sorter + aux_max_id_runs(AUX_MAX_CHUNK) * sizeof *sorter->runs);
    for (size_t i; (i = atomic_fetch_add(&batch->taken, 1)) < batch->jobs.count;)
        batch->jobs.items[i].error = do_job(batch, sorter, &batch->jobs.items[i]);
    free(sorter);
}

static struct aux_error *plan(struct batch *batch, const struct aux_parcel_list *parcels,
                              struct aux_queues *queues)
{
    size_t size = 0, frames_size = JOB_BYTES;
    const uint8_t *frames = NULL;
    AUX_EACH (parcel, parcels) {
        if (!frames || (*parcel)->wrapped.data != frames) {
            if (frames_size >= JOB_BYTES) {
                AUX_TRY_ALLOC(AUX_PUSH(&batch->jobs, (struct job){parcel, parcel, size, NULL}));
                frames_size = 0;
            }
            frames = (*parcel)->wrapped.data;
            frames_size += (*parcel)->wrapped.size;
        }
        AUX_LAST(&batch->jobs).end++;
        size += (*parcel)->size;
    }
    return aux_queues_add_store(queues, size, &batch->store);
}

struct aux_error *aux_parcels_store(const struct aux_parcel_list *parcels,
                                    struct aux_queues *queues,
                                    const struct aux_demux_options *options)
{
    struct batch batch = {.options = options};
    struct aux_error *error = plan(&batch, parcels, queues);
    if (!error && batch.jobs.count)
        aux_pool_run((unsigned)AUX_MAX(AUX_MIN(options->workers, batch.jobs.count), 1), work,
                     &batch);
    AUX_EACH (job, &batch.jobs) {
        if (error)
            aux_error_destroy(job->error);
        else
            error = job->error;
    }
    free(batch.jobs.items);
    return error;
}
