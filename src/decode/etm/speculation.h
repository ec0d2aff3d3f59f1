/*
 * A trace unit may tell of instructions before it knows that they ran. Their elements wait here, in
 * order, until a commit lets them out or a cancel takes them back.
 */
#pragma once

#include "decode/etm/packet.h"

enum {
    AUX_ETM_QUEUE_SIZE = 1024
};

struct aux_etm_speculation {
    const struct aux_etm_config *config;
    uint32_t first, end; /* In `queue`, modulo its size. */
    uint64_t depth;      /* The P0 elements in the queue that are still speculative. */
    uint64_t committed;  /* Those before them, which are not. */
    struct aux_etm_packet queue[AUX_ETM_QUEUE_SIZE];
};

/* `unseen` elements are speculative already. */
void aux_etm_speculation_init(struct aux_etm_speculation *speculation,
                              const struct aux_etm_config *config, uint32_t unseen);
/* False if the packet resolves elements that there are not, or too many wait. */
bool aux_etm_speculate(struct aux_etm_speculation *speculation,
                       const struct aux_etm_packet *packet);
/* Takes the oldest of the elements that wait, if it is sure. There must be one. */
bool aux_etm_take_resolved(struct aux_etm_speculation *speculation, struct aux_etm_packet *element);

static inline bool aux_etm_nothing_waits(const struct aux_etm_speculation *speculation)
{
    return speculation->first == speculation->end;
}

/* One that waits. `index` lies from `first` up to `end`. */
static inline struct aux_etm_packet *aux_etm_waiting(struct aux_etm_speculation *speculation,
                                                     uint32_t index)
{
    return &speculation->queue[index % AUX_ETM_QUEUE_SIZE];
}
