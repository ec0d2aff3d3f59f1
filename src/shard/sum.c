#include "shard/sum.h"

#include "shard/pile.h"

void aux_shard_sum_deinit(struct aux_shard_sum *sum)
{
    aux_shard_result_deinit(&sum->result);
    aux_catalog_deinit(&sum->session.machine.catalog);
    aux_pack_close(sum->session.pack);
    free(sum->session.queues.notes.items);
    free(sum->recording.warnings.items);
    aux_profile_builder_deinit(&sum->stacks);
    aux_catalog_deinit(&sum->gap_binaries);
    aux_table_deinit(&sum->threads);
    aux_table_deinit(&sum->queues);
    aux_table_deinit(&sum->rows);
    aux_arena_deinit(&sum->arena);
}

/* What `table` has under `key`, which becomes a copy of `fresh` if it has nothing. */
static void *intern(struct aux_shard_sum *sum, struct aux_table *table, uint64_t key,
                    const void *fresh, size_t size)
{
    void *kept = aux_table_get(table, key);
    if (kept)
        return kept;
    kept = aux_arena_alloc(&sum->arena, size);
    return kept && aux_table_put(table, key, kept) ? memcpy(kept, fresh, size) : NULL;
}

const struct aux_thread *aux_shard_sum_thread(struct aux_shard_sum *sum, struct aux_thread thread,
                                              const char *name)
{
    struct named_thread {
        struct aux_thread thread;
        struct aux_thread_name name;
    } fresh = {thread, {.name = name}};
    struct named_thread *kept = intern(sum, &sum->threads, thread.index, &fresh, sizeof fresh);
    if (!kept)
        return NULL;
    kept->thread.names.items = &kept->name;
    kept->thread.names.count = 1;
    return &kept->thread;
}

const struct aux_queue *aux_shard_sum_queue(struct aux_shard_sum *sum,
                                            const struct aux_queue *queue)
{
    return intern(sum, &sum->queues, queue->index, queue, sizeof *queue);
}

bool aux_shard_sum_row(struct aux_shard_sum *sum, struct aux_stats_row row)
{
    struct aux_stats *stats = &sum->result.stats;
    const uint64_t owner = row.thread ? (uintptr_t)row.thread : (uintptr_t)row.queue;
    const size_t *index = intern(sum, &sum->rows, owner, &stats->rows.count, sizeof *index);
    aux_counts_add(&stats->total, &row.counts);
    if (!index || *index == stats->rows.count)
        return index && AUX_PUSH(&stats->rows, row);
    aux_counts_add(&stats->rows.items[*index].counts, &row.counts);
    return true;
}

bool aux_shard_sum_function(struct aux_shard_sum *sum, struct aux_named_function function)
{
    AUX_EACH (known, &sum->result.functions)
        if (known->binary == function.binary &&
            known->symbol.file_offset == function.symbol.file_offset)
            return true;
    return AUX_PUSH(&sum->result.functions, function);
}

static size_t items_in(const struct aux_edges *edges)
{
    size_t count = edges->binaries.count;
    AUX_EACH (binary, &edges->binaries)
        count += binary->instructions.count + binary->edges.count;
    return count;
}

/* Settling looks at the whole pile, so it waits until that has doubled. */
bool aux_shard_sum_edges(struct aux_shard_sum *sum, struct aux_edges *more)
{
    sum->piled += items_in(more);
    if (!aux_pile_add(&sum->result.edges, more))
        return false;
    if (sum->piled <= 2 * sum->settled)
        return true;
    const bool has_memory = aux_pile_settle(&sum->result.edges);
    sum->piled = sum->settled = items_in(&sum->result.edges);
    return has_memory;
}

bool aux_shard_sum_finish(struct aux_shard_sum *sum)
{
    sum->session.recording = &sum->recording;
    sum->session.loaded = true;
    aux_stats_finish(&sum->result.stats, &sum->session);
    return (sum->piled == sum->settled || aux_pile_settle(&sum->result.edges)) &&
           aux_profile_finish(&sum->stacks, &sum->result.profile);
}
