/* perf's --itrace: which samples to make from a trace. */
#pragma once

#include "base/error.h"
#include "flow/event.h"

enum aux_period_unit {
    AUX_PERIOD_INSTRUCTIONS,
    AUX_PERIOD_TICKS,
    AUX_PERIOD_NANOSECONDS,
};

struct aux_itrace {
    bool instructions;
    uint64_t period; /* At least 1. */
    enum aux_period_unit unit;
    uint16_t branches; /* Those with any of these flags. */
    uint16_t gaps;     /* A bit for each enum aux_gap_cause to show. */
};

/* NULL gives the default of `perf script`: calls and errors. */
AUX_MUST_USE struct aux_error *aux_itrace_parse(const char *text, struct aux_itrace *itrace);

struct aux_needs aux_itrace_needs(const struct aux_itrace *itrace);
