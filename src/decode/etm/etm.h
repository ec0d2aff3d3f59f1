/*
 * The ETMv4 and ETE decoder, for the bytes of one trace source with no formatter frames. These are
 * the members of a `struct aux_format`, each with the configuration of that source.
 */
#pragma once

#include "decode/etm/config.h"
#include "queue/format.h"

/* A sync point is an A-sync packet that leads to a Trace Info packet. */
const uint8_t *aux_etm_find_sync(const uint8_t *from, const uint8_t *before, const uint8_t *limit);
/* The segment's first timestamp, or 0. */
uint64_t aux_etm_start_ticks(const struct aux_etm_config *config,
                             const struct aux_segment *segment);

enum {
    AUX_ETM_WALKER_SIZE = 64 << 10,
    /* The bytes of code that one element may stand for. A wild address can lead into zeros. */
    AUX_ETM_LONGEST_RUN = 1 << 20,
};

/*
 * `self` is the walker, and `config` must outlive it. The trace has all arrived before it is
 * decoded, so no segment has `decoded`.
 */
void aux_etm_begin(void *self, const struct aux_decoder *decoder,
                   const struct aux_etm_config *config, const struct aux_segment *segment,
                   struct aux_flow *flow);
bool aux_etm_walk(void *self);

enum {
    /* For `notes` in the decoder. */
    AUX_ETM_NOTES = 1 << AUX_NOTE_PTWRITE | 1 << AUX_NOTE_TRANSACTION | 1 << AUX_NOTE_ROUGH_CYCLES
};

size_t aux_etm_list_packet(const struct aux_etm_config *config, struct aux_bytes bytes,
                           uint64_t state[AUX_LISTING_WORDS], struct aux_text *text);
