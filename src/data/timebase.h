/* The conversion between a trace's clock and perf's nanoseconds: perf_event_mmap_page's formula. */
#pragma once

#include "base/compiler.h"

#include <stdint.h>

struct aux_timebase {
    uint64_t zero; /* The time at tick 0. It may be negative, modulo 2^64. */
    uint32_t mult; /* Zero when the conversion is not known. */
    uint8_t shift; /* At most 32. */
    /* For a counter of fewer than 64 bits: a reading of it, and its bits. Otherwise `mask` is 0. */
    uint64_t cycles, mask;
};

/* The value with the counter's bits that is nearest to `cycles`. A jitdump has earlier ones. */
static inline uint64_t aux_widen_ticks(const struct aux_timebase *base, uint64_t ticks)
{
    const uint64_t since = (ticks - base->cycles) & base->mask;
    return base->cycles + (since > base->mask / 2 ? since | ~base->mask : since);
}

static inline uint64_t aux_ticks_to_time(const struct aux_timebase *base, uint64_t ticks)
{
    if (AUX_UNLIKELY(base->mask))
        ticks = aux_widen_ticks(base, ticks);
    const uint64_t low = ticks & ((UINT64_C(1) << base->shift) - 1);
    return base->zero + (ticks >> base->shift) * base->mult + (low * base->mult >> base->shift);
}

/* The ticks in a span of time. The conversion must be known. */
static inline uint64_t aux_duration_to_ticks(const struct aux_timebase *base, uint64_t ns)
{
    return (ns / base->mult << base->shift) + (ns % base->mult << base->shift) / base->mult;
}
