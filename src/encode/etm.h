/*
 * The ETMv4 encoder, for AArch64 user code: Arm IHI 0064. Like a Cortex-A's trace unit, it does not
 * speculate. It always traces context IDs and timestamps.
 */
#pragma once

#include "encode/encoder.h"

/* Its ID registers. */
enum {
    /* A return stack, and timestamps of 64 bits. */
    AUX_ETM_ENCODER_IDR0 = 0x28000201,
    /* ETMv4.4, by which decoders know that branches may be pointer-authenticated. */
    AUX_ETM_ENCODER_IDR1 = 0x4100f440,
    /* Addresses of 64 bits, context IDs of 32, and no VMID. WFI and WFE have no atom. */
    AUX_ETM_ENCODER_IDR2 = 0x00000088,
    AUX_ETM_ENCODER_IDR8 = 0,
};

struct aux_etm_controls {
    bool return_stack;
    uint8_t sync_period;      /* An A-sync every 2^n bytes. From 8 to 20, as in TRCSYNCPR. */
    uint8_t timestamp_period; /* A timestamp at the first branch after each 2^n ticks. */
};

/* NULL when memory runs out. */
struct aux_encoder *aux_etm_encoder_create(const struct aux_etm_controls *controls,
                                           struct aux_packet_output output);
