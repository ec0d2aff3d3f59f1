/*
 * Turns what a big-endian machine wrote into our byte order, in place, so that nothing else need
 * know. Trace, stacks and tracepoint data are bytes, and stay: TRACING_DATA names its own order.
 */
#pragma once

#include "base/cursor.h"

struct aux_recording;

/* Reads a number of `size` bytes, 1 to 8, from bytes that have not been turned. */
static inline uint64_t aux_cursor_number(struct aux_cursor *cursor, size_t size, bool big_endian)
{
    const uint64_t value = aux_cursor_uint(cursor, size);
    return big_endian ? __builtin_bswap64(value) >> (64 - 8 * size) : value;
}

void aux_swap_attr(uint8_t *attr, size_t size);

/* These two return false for a kind whose layout we do not know, which is then of no use. */
bool aux_swap_feature(uint64_t feature, uint8_t *contents, size_t size);
bool aux_swap_record(const struct aux_recording *recording, uint8_t *record, size_t size);
