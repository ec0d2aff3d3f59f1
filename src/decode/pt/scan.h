/*
 * Turns a run of TNT, TIP and timing packets into a list of
 * tokens with no branch on the kind of packet, which a predictor could not guess.
 */
#pragma once

#include "decode/pt/packet.h"

enum aux_pt_token {
    AUX_PT_TOKEN_NOT_TAKEN,
    AUX_PT_TOKEN_TAKEN,
    AUX_PT_TOKEN_TIP,
    AUX_PT_TOKEN_END,
};

/* What the first byte of a packet stands for. Each is a table, so the byte is the index as it is.
 */
struct aux_pt_shapes {
    uint8_t sizes[256]; /* 0 for a packet that ends the run. */
    uint8_t tokens[256][8];
    uint8_t token_count[256];
    bool is_tnt[256], is_tip[256], is_timing[256];
    bool is_long_cyc[256]; /* Its second byte says whether there is a third. */
};

enum {
    AUX_PT_RUN_BYTES = 1024,      /* Small enough for a run to stay in the first-level cache. */
    AUX_PT_TIMED_RUN_BYTES = 384, /* The same, with its events. */
    AUX_PT_RUN_OVERHANG = 256,
    AUX_PT_RUN_MAX_BYTES = AUX_PT_RUN_BYTES + AUX_PT_RUN_OVERHANG,
    AUX_PT_RUN_MAX_TIPS = AUX_PT_RUN_MAX_BYTES / 3 + 2,
    AUX_PT_RUN_MAX_TIMINGS = AUX_PT_TIMED_RUN_BYTES + AUX_PT_RUN_OVERHANG + 1,
    AUX_PT_RUN_MAX_TOKENS = 6 * AUX_PT_RUN_MAX_BYTES + 64,
};

struct aux_pt_run {
    const uint8_t *end; /* Of its last packet. */
    bool sound;         /* If not, only the plain walk can make sense of these bytes. */
    size_t token_count, tip_count;
    const uint8_t *tips[AUX_PT_RUN_MAX_TIPS]; /* Each has 8 readable bytes after it. */
    uint16_t tip_tnts[AUX_PT_RUN_MAX_TIPS];   /* The first token of the last TNT before each. */
    uint16_t tip_tokens[AUX_PT_RUN_MAX_TIPS]; /* The token of each, unless the run is timed. */
    uint8_t tokens[AUX_PT_RUN_MAX_TOKENS];

    /* Only in a timed run: its MTCs and CYCs, and how many come before each token and each TIP. */
    size_t timing_count;
    const uint8_t *timings[AUX_PT_RUN_MAX_TIMINGS];
    uint16_t moments[AUX_PT_RUN_MAX_TOKENS];
    uint16_t tip_moments[AUX_PT_RUN_MAX_TIPS];
};

/* Whether a TIP can be one that a token's TNT deferred, which no other TNT may follow first. */
static inline bool aux_pt_run_defers(const struct aux_pt_run *run, size_t token, size_t tip)
{
    return tip < run->tip_count && run->tip_tnts[tip] <= token;
}

/* A trace with no `clock` has no timing packets that count. */
void aux_pt_shapes_init(struct aux_pt_shapes *shapes, bool clock);

/* Scans the run at `reader`, which may be empty. May read up to `limit`. */
void aux_pt_scan(const struct aux_pt_shapes *shapes, const struct aux_pt_reader *reader,
                 const uint8_t *limit, struct aux_pt_run *run);
/* The same, and finds its timing packets. */
void aux_pt_scan_timed(const struct aux_pt_shapes *shapes, const struct aux_pt_reader *reader,
                       const uint8_t *limit, struct aux_pt_run *run);
