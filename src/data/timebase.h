/* The conversion between a trace's clock and perf's nanoseconds: perf_event_mmap_page's formula. */
#pragma once

#include <stdint.h>

struct aux_timebase {
    uint64_t zero; /* The time at tick 0. It may be negative, modulo 2^64. */
    uint32_t mult; /* Zero when the conversion is not known. */
    uint8_t shift; /* At most 32. */
};

static inline uint64_t aux_ticks_to_time(const struct aux_timebase *base, uint64_t ticks)
{
    const uint64_t low = ticks & ((UINT64_C(1) << base->shift) - 1);
    return base->zero + (ticks >> base->shift) * base->mult + (low * base->mult >> base->shift);
}

/* The ticks in a span of time. The conversion must be known. */
static inline uint64_t aux_duration_to_ticks(const struct aux_timebase *base, uint64_t ns)
{
    return (ns / base->mult << base->shift) + (ns % base->mult << base->shift) / base->mult;
}
