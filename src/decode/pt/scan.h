/*
 * The first half of the fast path. It turns a run of TNT, TIP and timing packets into a list of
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

/* What the first byte of a packet stands for. */
struct aux_pt_shapes {
    uint8_t sizes[256]; /* 0 for a packet that ends the run. */
    struct aux_pt_shape {
        uint8_t tokens[8];
        uint8_t token_count;
        uint8_t is_tip;
        uint8_t is_long_cyc; /* Its second byte says whether there is a third. */
    } of[256];
};

enum {
    AUX_PT_RUN_BYTES = 1024, /* Small enough for a run to stay in the first-level cache. */
    AUX_PT_RUN_MAX_BYTES = AUX_PT_RUN_BYTES + 512,
    AUX_PT_RUN_MAX_TOKENS = 6 * AUX_PT_RUN_MAX_BYTES + 64,
};

struct aux_pt_run {
    const uint8_t *end; /* Of its last packet. */
    bool sound;         /* If not, only the plain walk can make sense of these bytes. */
    size_t tip_count;
    const uint8_t *tips[AUX_PT_RUN_MAX_BYTES / 3 + 2]; /* Each has 8 readable bytes after it. */
    uint8_t tokens[AUX_PT_RUN_MAX_TOKENS];
};

void aux_pt_shapes_init(struct aux_pt_shapes *shapes);

/* Scans the run at `reader`, which may be empty. May read up to `limit`. */
void aux_pt_scan(const struct aux_pt_shapes *shapes, const struct aux_pt_reader *reader,
                 const uint8_t *limit, struct aux_pt_run *run);
