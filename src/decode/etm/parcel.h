/* A source's bytes in a chunk of frames, where they stay until they are decoded. */
#pragma once

#include "queue/queue.h"

struct aux_parcel_list {
    struct aux_parcel **items;
    size_t count, capacity;
};

/* `wrapped` is the chunk, and `id` is a trace id or AUX_ID_INHERITED. */
void aux_parcel_unpack(const struct aux_parcel *parcel, size_t offset, size_t size, uint8_t *trace);

/*
 * Whether it is too small a part of its chunk to be worth unpacking alone. With many sources, each
 * would go through the frames of all the others.
 */
bool aux_parcel_is_thin(const struct aux_parcel *parcel);
/* Unpacks them for good, into a store of the queues. Those of one chunk are neighbours. */
AUX_MUST_USE struct aux_error *aux_parcels_store(const struct aux_parcel_list *parcels,
                                                 struct aux_queues *queues,
                                                 const struct aux_demux_options *options);
