/* Hands the trace of each source, in order, to the queue of its CPU or its thread. */
#pragma once

#include "decode/etm/parcel.h"
#include "decode/etm/split.h"

/* All zeros but for the first three, at the start. */
struct aux_router {
    struct aux_etm_board *board;
    struct aux_queues *queues;
    size_t chunk_count;
    size_t roomy_streams;   /* That have asked for room for a piece of each chunk. */
    struct aux_table sinks; /* What is known of each so far. */
    struct aux_arena arena;
    struct aux_parcel *latest;
    struct aux_parcel_list thin; /* In order. */
};

void aux_router_deinit(struct aux_router *router);

/* Takes a chunk that is not of frames. */
AUX_MUST_USE struct aux_error *aux_route_chunk(struct aux_router *router,
                                               const struct aux_chunk *chunk);
AUX_MUST_USE struct aux_error *aux_route_strand(struct aux_router *router,
                                                const struct aux_strand *strand);
