/* What shards add up to. Its strings lie in their files, which must outlast it. */
#pragma once

#include "shard/shard.h"

/* All zeros is an empty one. */
struct aux_shard_sum {
    struct aux_shard_result result;
    /*
     * Stands for the traces, and holds only what commands say of one: its name, its flaws and
     * notes, and a catalog in which to find its binaries.
     */
    struct aux_session session;
    struct aux_recording recording;

    /* The rest is private to this folder. */
    struct aux_profile_builder stacks;
    struct aux_catalog gap_binaries; /* Only their names are used. */
    struct aux_table threads, queues, rows;
    struct aux_arena arena;
    uint64_t counted; /* The total of all counts, so no sum of some of them is larger. */
    /* How many items `result.edges` has, and had when it was last in order with none twice. */
    size_t piled, settled;
};

void aux_shard_sum_deinit(struct aux_shard_sum *sum);

/*
 * Each gives NULL or false when memory runs out. The `index` of a thread or a queue tells it from
 * all others, of any trace.
 */
const struct aux_thread *aux_shard_sum_thread(struct aux_shard_sum *sum, struct aux_thread thread,
                                              const char *name);
const struct aux_queue *aux_shard_sum_queue(struct aux_shard_sum *sum,
                                            const struct aux_queue *queue);
AUX_MUST_USE bool aux_shard_sum_row(struct aux_shard_sum *sum, struct aux_stats_row row);
AUX_MUST_USE bool aux_shard_sum_function(struct aux_shard_sum *sum,
                                         struct aux_named_function function);
/* Takes the binaries out of `more`, which need be in no order. */
AUX_MUST_USE bool aux_shard_sum_edges(struct aux_shard_sum *sum, struct aux_edges *more);
/* After the last shard. */
AUX_MUST_USE bool aux_shard_sum_finish(struct aux_shard_sum *sum);
