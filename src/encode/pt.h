/* The Intel PT encoder, for 64-bit user code: SDM volume 3, "Intel Processor Trace". */
#pragma once

#include "encode/encoder.h"

enum {
    AUX_PT_ENCODER_TSC_PER_CTC = 40, /* A crystal of 25 MHz. */
    AUX_PT_ENCODER_RATIO = 10,       /* Of the core and the TSC to a bus of 100 MHz. */
};

/* The fields of IA32_RTIT_CTL. */
struct aux_pt_controls {
    bool mtc, cyc, no_return_compression;
    bool hidden_filters;   /* Not in that register: the decoder will not know the ranges. */
    uint8_t mtc_period;    /* An MTC every 2^n ticks of the crystal. At most 15. */
    uint8_t cyc_threshold; /* At least 2^(n-1) cycles between CYCs, or any number for 0. */
    uint8_t psb_period;    /* A PSB every 2^(n+11) bytes. At most 15. */
};

/* NULL when memory runs out. */
struct aux_encoder *aux_pt_encoder_create(const struct aux_pt_controls *controls,
                                          struct aux_packet_output output);
