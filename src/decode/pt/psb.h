/* The PSB, where decoding can start, and the PSB+, which gives the state to start in. */
#pragma once

#include "decode/pt/packet.h"

struct aux_pt_psb {
    bool whole;   /* It got as far as PSBEND. An overflow can cut it short. */
    bool enabled; /* Tracing is on, at `ip`. */
    uint64_t ip;
    uint64_t tsc;      /* The packet's 56 bits, or 0. */
    uint8_t exec, tsx; /* The MODE payloads. */
    uint16_t cbr;      /* Its payload, or 0. */
    bool guest;        /* The NR bit of PIP. */
};

/* The first PSB that starts from `from` up to `before`, or NULL. May read up to `limit`. */
const uint8_t *aux_pt_find_psb(const uint8_t *from, const uint8_t *before, const uint8_t *limit);

/* Reads a PSB+, and leaves `reader` at the first packet after it. */
struct aux_pt_psb aux_pt_read_psb(struct aux_pt_reader *reader);
