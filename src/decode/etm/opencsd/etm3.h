/* One ETMv3 or PTM source. OpenCSD finds its packets and the instructions that they stand for. */
#pragma once

#include "queue/format.h"

/* Arm IHI 0014 and 0035, "Main Control Register" and "Configuration Code Extension Register". */
enum {
    AUX_ETMCR_DATA = 3 << 2 | 1 << 20, /* Values, addresses, or no instructions. */
    AUX_ETMCR_BRANCH_BROADCAST = 1 << 8,
    AUX_ETMCR_CYCLE_ACCURATE = 1 << 12,
    AUX_ETMCR_CONTEXT_ID_SHIFT = 14,
    AUX_ETMCR_TIMESTAMPS = 1 << 28,
    AUX_ETMCR_RETURN_STACK = 1 << 29,
    AUX_ETMCCER_BINARY_TIMESTAMPS = 1 << 28,
};

struct aux_etm3 {
    struct aux_decoder decoder;
    void *library;
    bool is_ptm, is_m_profile, names_threads;
    uint32_t cr, idr, ccer;
};

static inline const struct aux_etm3 *aux_etm3_of(const struct aux_decoder *decoder)
{
    return (const struct aux_etm3 *)decoder;
}

/* In bytes. */
static inline unsigned aux_etm3_context_id_size(const struct aux_etm3 *source)
{
    return 1U << (source->cr >> AUX_ETMCR_CONTEXT_ID_SHIFT & 3) >> 1;
}

/* The count that a timestamp stands for. */
static inline uint64_t aux_etm3_ticks(const struct aux_etm3 *source, uint64_t timestamp)
{
    if (!(source->ccer & AUX_ETMCCER_BINARY_TIMESTAMPS))
        for (unsigned shift = 1; shift < 64; shift *= 2)
            timestamp ^= timestamp >> shift;
    return timestamp;
}

/* The members of its `struct aux_format`. */

uint64_t aux_etm3_start_ticks(const struct aux_decoder *decoder, const struct aux_segment *segment);

enum {
    AUX_ETM3_WALKER_SIZE = 512
};

void aux_etm3_begin(void *self, const struct aux_decoder *decoder,
                    const struct aux_segment *segment, struct aux_flow *flow);
bool aux_etm3_walk(void *self);
void aux_etm3_abandon(void *self);

size_t aux_etm3_list_packet(const struct aux_decoder *decoder, struct aux_bytes bytes,
                            uint64_t *state, struct aux_text *text);

/* A sync point is an A-sync packet: five zeros and 0x80. */
#define AUX_ETM3_A_SYNC "\0\0\0\0\0\x80"
enum {
    AUX_ETM3_A_SYNC_SIZE = sizeof AUX_ETM3_A_SYNC - 1
};
