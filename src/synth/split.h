/*
 * Some events are a sample of several counters at once, and perf shows one for each. An event that
 * is split from one has the counter as its `target`.
 */
#pragma once

#include "synth/stream.h"

/* All zeros has seen nothing. */
struct aux_splitter {
    struct aux_table values; /* The last of each counter that samples read, by its id. */
    struct aux_arena arena;
    struct aux_batch made;
};

void aux_splitter_deinit(struct aux_splitter *splitter);

/* Splits each PEBS note by counter, and each sample of the file by the id of what it reads. */
AUX_MUST_USE struct aux_error *aux_splitter_apply(struct aux_splitter *splitter,
                                                  const struct aux_synth *synth,
                                                  struct aux_batch *batch);
