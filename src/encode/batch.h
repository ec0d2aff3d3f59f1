/* Packets on their way from an encoder to its output, and the count that times its sync points. */
#pragma once

#include "base/compiler.h"
#include "encode/encoder.h"

enum {
    AUX_BATCH_SLACK = 128 /* More than an encoder writes between two checks for room. */
};

struct aux_packet_batch {
    struct aux_packet_output output;
    int64_t until_sync; /* Bytes, counted from the start of the batch. */
    bool dropped;       /* What is in the batch follows a hole, and is of no use. */
    uint8_t *at;
    uint8_t bytes[AUX_ENCODER_BATCH];
};

/* A sync point is due at once. */
static inline void aux_batch_init(struct aux_packet_batch *batch, struct aux_packet_output output)
{
    *batch = (struct aux_packet_batch){.output = output, .at = batch->bytes};
}

static inline void aux_batch_write(struct aux_packet_batch *batch)
{
    const struct aux_bytes packets = {batch->bytes, (size_t)(batch->at - batch->bytes)};
    if (packets.size && !batch->dropped)
        batch->dropped = !batch->output.write(batch->output.self, packets);
    batch->until_sync = batch->dropped ? 0 : batch->until_sync - (int64_t)packets.size;
    batch->at = batch->bytes;
}

static inline void aux_batch_flush(struct aux_packet_batch *batch, bool sync)
{
    aux_batch_write(batch);
    if (sync)
        batch->until_sync = 0;
}

static inline void aux_batch_make_room(struct aux_packet_batch *batch)
{
    if (AUX_UNLIKELY(batch->at > batch->bytes + sizeof batch->bytes - AUX_BATCH_SLACK))
        aux_batch_write(batch);
}

static inline bool aux_batch_needs_sync(const struct aux_packet_batch *batch)
{
    return batch->at - batch->bytes >= batch->until_sync;
}

/* A sync point starts a batch, so that output which resumes after a loss starts with it. */
static inline void aux_batch_begin_sync(struct aux_packet_batch *batch, int64_t period)
{
    aux_batch_write(batch);
    batch->dropped = false;
    batch->until_sync = period;
}
