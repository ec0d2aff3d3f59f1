/* The contents of all rings, cut into chunks and put in the order in which they were written. */
#pragma once

#include "decode/etm/board.h"
#include "queue/queue.h"

enum {
    /* A chunk of frames is no larger, so that it stays in the cache while it is taken apart. */
    AUX_MAX_CHUNK = 256 << 10
};

enum aux_chunk_kind {
    AUX_CHUNK_FRAMES,
    AUX_CHUNK_UNFRAMED,
    /* These have no bytes. */
    AUX_CHUNK_RESTART, /* Trace was left out here, by no fault. */
    AUX_CHUNK_LOSS,
};

struct aux_chunk {
    struct aux_bytes bytes;
    uint64_t file_offset; /* Or AUX_NO_OFFSET. */
    uint64_t time;        /* Of its AUX record, or 0. */
    struct aux_queue *ring;
    size_t index; /* Before sorting. */
    int32_t cpu;  /* That handed it over, or -1. In a shared sink, it holds others' trace too. */
    enum aux_chunk_kind kind;
    bool ring_has_frames;
};

struct aux_chunks {
    struct aux_chunk *items;
    size_t count, capacity;
};

/* Takes the streams out of the joined queues. The caller frees the list, even after an error. */
AUX_MUST_USE struct aux_error *aux_etm_take_chunks(struct aux_etm_board *board,
                                                   struct aux_queues *queues,
                                                   struct aux_chunks *chunks);
