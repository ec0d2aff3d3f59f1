/* perf's --itrace: which samples to make from a trace. */
#pragma once

#include "base/error.h"
#include "flow/event.h"

enum {
    AUX_MAX_STACK_ENTRIES = 1024 /* Of a call chain or a branch stack. */
};

enum aux_period_unit {
    AUX_PERIOD_INSTRUCTIONS,
    AUX_PERIOD_TICKS,
    AUX_PERIOD_NANOSECONDS,
};

struct aux_itrace {
    bool instructions, cycles; /* i, y */
    uint64_t period;           /* Of both. At least 1. */
    enum aux_period_unit unit;
    uint16_t branches; /* b, c, r: those with any of these flags. */
    uint16_t notes;    /* x, w, p, o, I: a bit for each enum aux_note. */
    uint16_t outcomes; /* f, m, t, a, M, and any of b, c, r: a bit for each enum aux_outcome. */
    uint16_t gaps;     /* e: a bit for each enum aux_gap_cause. */

    bool chains, record_chains;       /* g for our samples, G for the file's. */
    bool histories, record_histories; /* l and L: the last branches. */
    uint16_t chain_size, history_size;

    uint64_t skip;        /* s: how many samples to leave out at the start. */
    uint8_t quick;        /* q, qq: see struct aux_needs. */
    bool approximate_ipc; /* A */
    bool timeless;        /* Z: for struct aux_session_options. */
    bool trusts_clock;    /* T: likewise. */
};

/* What `perf script` does with no --itrace, and what `perf inject --itrace` does with no letters.
 */
#define AUX_ITRACE_FOR_SCRIPT "cxwpoIefmtaM"
#define AUX_ITRACE_FOR_INJECT "ibxwpoIyefmtaM"

AUX_MUST_USE struct aux_error *aux_itrace_parse(const char *text, struct aux_itrace *itrace);

/* Sampled operations can be thinned out by their number, but not by time. */
static inline bool aux_itrace_counts_instructions(const struct aux_itrace *itrace)
{
    return itrace->instructions && itrace->unit == AUX_PERIOD_INSTRUCTIONS;
}
