/* The packets of one sampled operation, and the searches for where such a record starts. */
#pragma once

#include "decode/spe/packet.h"

struct aux_spe_record {
    uint32_t seen[AUX_SPE_TYPE_COUNT]; /* A bit for each index. */
    uint64_t addresses[AUX_SPE_DATA_PHYSICAL + 1];
    uint64_t timestamp, events, source;
    uint32_t context, latency;
    bool accesses_memory, stores;
};

struct aux_spe_reader {
    const uint8_t *at, *end;
    uint64_t offset; /* Of `at` in its buffer. */
};

enum aux_spe_status {
    AUX_SPE_SOUND,
    AUX_SPE_FINISHED,   /* Only padding was left. */
    AUX_SPE_UNFINISHED, /* The bytes end within a record. */
    AUX_SPE_DAMAGED,
};

/* Moves past the record if it is sound, and otherwise only past the padding before it. */
enum aux_spe_status aux_spe_read_record(struct aux_spe_reader *reader,
                                        struct aux_spe_record *record);
/* From any byte, moves to the first that looks like the start of a record, or to the end. */
void aux_spe_recover(struct aux_spe_reader *reader);
/* The start of a record in bytes that begin anywhere, or NULL. In sound trace it is never wrong. */
const uint8_t *aux_spe_find_boundary(struct aux_bytes bytes);
