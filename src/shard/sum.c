#include "shard/sum.h"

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

static int by_id(const void *a, const void *b)
{
    return aux_binary_id_compare(&((const struct aux_binary_edges *)a)->id,
                                 &((const struct aux_binary_edges *)b)->id);
}

static int by_offset(const void *a, const void *b)
{
    return AUX_COMPARE(((const struct aux_insn_count *)a)->offset,
                       ((const struct aux_insn_count *)b)->offset);
}

static int by_edge(const void *a, const void *b)
{
    return aux_edge_compare(a, b);
}

static uint32_t index_in(const struct aux_edges *edges, const struct aux_binary_id *id)
{
    return (uint32_t)(aux_edges_of(edges, id) - edges->binaries.items);
}

static bool list_binaries(struct aux_edges *all, const struct aux_edges *some)
{
    AUX_EACH (binary, &some->binaries) {
        if (aux_edges_of(all, &binary->id))
            continue;
        if (!AUX_PUSH(&all->binaries, (struct aux_binary_edges){.id = binary->id}))
            return false;
        struct aux_binary_edges *at = &AUX_LAST(&all->binaries);
        for (; at > all->binaries.items && by_id(at - 1, at) > 0; at--) {
            at->id = at[-1].id;
            at[-1].id = binary->id;
        }
    }
    return true;
}

static bool pile_up(struct aux_edges *all, const struct aux_edges *some)
{
    AUX_EACH (binary, &some->binaries) {
        struct aux_binary_edges *pile = &all->binaries.items[index_in(all, &binary->id)];
        AUX_EACH (insn, &binary->instructions)
            if (!AUX_PUSH(&pile->instructions, *insn))
                return false;
        AUX_EACH (each, &binary->edges) {
            struct aux_edge edge = *each;
            if (edge.to_binary != AUX_NOWHERE)
                edge.to_binary = index_in(all, &some->binaries.items[edge.to_binary].id);
            if (!AUX_PUSH(&pile->edges, edge))
                return false;
        }
    }
    return true;
}

/* Sorts the lists, and adds up what they have twice. */
static bool tidy(struct aux_binary_edges *binary)
{
    struct aux_binary_edges pile = *binary;
    *binary = (struct aux_binary_edges){.id = pile.id};
    AUX_SORT(&pile.instructions, by_offset);
    AUX_SORT(&pile.edges, by_edge);
    bool has_memory = true;
    AUX_EACH (insn, &pile.instructions)
        has_memory = has_memory && aux_insn_counts_add(&binary->instructions, *insn);
    AUX_EACH (edge, &pile.edges)
        has_memory = has_memory && aux_edge_list_add(&binary->edges, *edge);
    free(pile.instructions.items);
    free(pile.edges.items);
    return has_memory;
}

bool aux_shard_sum_edges(struct aux_shard_sum *sum, const struct aux_edges *more)
{
    struct aux_edges before = sum->result.edges;
    struct aux_edges *all = &sum->result.edges;
    *all = (struct aux_edges){0};
    bool has_memory = list_binaries(all, &before) && list_binaries(all, more) &&
                      pile_up(all, &before) && pile_up(all, more);
    aux_edges_deinit(&before);
    AUX_EACH (binary, &all->binaries)
        has_memory = has_memory && tidy(binary);
    return has_memory;
}

bool aux_shard_sum_finish(struct aux_shard_sum *sum)
{
    sum->session.recording = &sum->recording;
    sum->session.loaded = true;
    aux_stats_finish(&sum->result.stats, &sum->session);
    return aux_profile_finish(&sum->stacks, &sum->result.profile);
}
