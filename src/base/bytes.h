/* A view of bytes that someone else owns, and unaligned little-endian loads. */
#pragma once

#include <endian.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct aux_bytes {
    const uint8_t *data;
    size_t size;
};

/* In place of an offset in a file that is not known. */
#define AUX_NO_OFFSET UINT64_MAX

static inline bool aux_bytes_hold(struct aux_bytes bytes, const uint8_t *place)
{
    return (uintptr_t)place - (uintptr_t)bytes.data < bytes.size;
}

/* Loads `size` bytes, at most 8. */
static inline uint64_t aux_load_le(const uint8_t *data, size_t size)
{
    uint64_t value = 0;
    memcpy(&value, data, size);
    return le64toh(value);
}
