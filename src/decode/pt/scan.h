/*
 * Turns a run of TNT, TIP and timing packets into a list of tokens, with no branch on the kind of
 * packet, which a predictor could not guess.
 */
#pragma once

#include "decode/pt/packet.h"

enum aux_pt_token {
    AUX_PT_TOKEN_NOT_TAKEN,
    AUX_PT_TOKEN_TAKEN,
    AUX_PT_TOKEN_TIP,
    AUX_PT_TOKEN_END,
    AUX_PT_TOKEN_FIRST = 0xfe, /* Unless the run is timed, this is added to each TNT's first. */
};

/* How much of a run lies before some packet. One addition of `all` moves it past that packet. */
union aux_pt_mark {
    struct {
        uint16_t tokens, bytes;
        union {
            uint16_t timings;   /* In a timed run: MTCs and CYCs. */
            uint16_t not_taken; /* In any other: such tokens. */
        };
        uint16_t tips;
    };
    uint64_t all;
};

/* What the first byte of a packet stands for. */
struct aux_pt_shapes {
    /* These two go by whether the run is timed. */
    union aux_pt_mark strides[2][256]; /* 0 for a rare packet. */
    uint8_t tokens[2][256][8];
    bool is_tnt[256];
    bool lists_headers; /* With headers.h. */
};

enum {
    AUX_PT_RUN_BYTES = 1728,      /* Small enough for a run to stay in the first-level cache. */
    AUX_PT_TIMED_RUN_BYTES = 384, /* The same, with its events. */
    AUX_PT_RUN_OVERHANG = 256,
    AUX_PT_RUN_MAX_BYTES = AUX_PT_RUN_BYTES + AUX_PT_RUN_OVERHANG,
    AUX_PT_RUN_MAX_TIPS = AUX_PT_RUN_MAX_BYTES / 3 + 2,
    AUX_PT_RUN_MAX_TIMINGS = AUX_PT_TIMED_RUN_BYTES + AUX_PT_RUN_OVERHANG + 1,
    AUX_PT_RUN_MAX_TOKENS = 6 * AUX_PT_RUN_MAX_BYTES + 64,
};

_Static_assert(AUX_PT_RUN_MAX_TOKENS <= UINT16_MAX, "no field of a mark carries into the next");

struct aux_pt_run {
    const uint8_t *begin;
    union aux_pt_mark total;
    bool sound; /* If not, only the plain walk can make sense of these bytes. */
    union aux_pt_mark tips[AUX_PT_RUN_MAX_TIPS]; /* Each has 8 readable bytes after it. */
    uint8_t tokens[AUX_PT_RUN_MAX_TOKENS];

    /* Only in a timed run: its MTCs and CYCs, and how many of those come before each token. */
    union aux_pt_mark timings[AUX_PT_RUN_MAX_TIMINGS];
    uint16_t moments[AUX_PT_RUN_MAX_TOKENS];
    uint16_t tip_tnts[AUX_PT_RUN_MAX_TIPS]; /* The first token of the last TNT before each TIP. */
};

static inline const uint8_t *aux_pt_run_at(const struct aux_pt_run *run, union aux_pt_mark mark)
{
    return run->begin + mark.bytes;
}

static inline const uint8_t *aux_pt_run_end(const struct aux_pt_run *run)
{
    return aux_pt_run_at(run, run->total);
}

/* Drops all that comes after a TIP. */
static inline void aux_pt_run_end_with(struct aux_pt_run *run, size_t tip)
{
    const int size = 1 + aux_pt_ip_size(*aux_pt_run_at(run, run->tips[tip]));
    const union aux_pt_mark stride = {.tokens = 1, .bytes = (uint16_t)size, .tips = 1};
    run->total.all = run->tips[tip].all + stride.all;
}

/* The address in a TIP, given the one before it. */
static inline uint64_t aux_pt_run_target(const struct aux_pt_run *run, size_t tip, uint64_t last_ip)
{
    const uint8_t *packet = run->begin + run->tips[tip].bytes;
    return aux_pt_expand_ip(*packet, aux_load_le(packet + 1, 8), last_ip);
}

/* Whether a timed run's TIP can be one that a token's TNT deferred: no other TNT comes first. */
static inline bool aux_pt_run_defers(const struct aux_pt_run *run, size_t token, size_t tip)
{
    return tip < run->total.tips && run->tip_tnts[tip] <= token;
}

/* A trace with no `clock` has no timing packets that count. */
void aux_pt_shapes_init(struct aux_pt_shapes *shapes, bool clock);

/* Scans the run at `reader`, which may be empty. May read up to `limit`. */
void aux_pt_scan(const struct aux_pt_shapes *shapes, const struct aux_pt_reader *reader,
                 const uint8_t *limit, struct aux_pt_run *run);
/* The same, and finds its timing packets. */
void aux_pt_scan_timed(const struct aux_pt_shapes *shapes, const struct aux_pt_reader *reader,
                       const uint8_t *limit, struct aux_pt_run *run);
