/*
 * The bounds-checked reader for untrusted bytes. A read past the end gives zeros and sets
 * `overrun`, which stays set, so a parser reads a whole structure and then checks once.
 */
#pragma once

#include "base/bytes.h"

#include <stdbool.h>

struct aux_cursor {
    struct aux_bytes bytes;
    size_t position;
    bool overrun;
};

static inline struct aux_cursor aux_cursor_over(struct aux_bytes bytes)
{
    return (struct aux_cursor){.bytes = bytes};
}

static inline size_t aux_cursor_left(const struct aux_cursor *cursor)
{
    return cursor->bytes.size - cursor->position;
}

/* Takes the next `size` bytes, or none if there are fewer. */
static inline struct aux_bytes aux_cursor_take(struct aux_cursor *cursor, uint64_t size)
{
    if (cursor->overrun || size > aux_cursor_left(cursor)) {
        cursor->overrun = true;
        return (struct aux_bytes){0};
    }
    const struct aux_bytes taken = {cursor->bytes.data + cursor->position, (size_t)size};
    cursor->position += taken.size;
    return taken;
}

/* Takes `count` items of `item_size` bytes each. The product may overflow. */
static inline struct aux_bytes aux_cursor_take_array(struct aux_cursor *cursor, uint64_t count,
                                                     uint64_t item_size)
{
    uint64_t size;
    return aux_cursor_take(cursor,
                           __builtin_mul_overflow(count, item_size, &size) ? UINT64_MAX : size);
}

/* Reads a little-endian number of `size` bytes, at most 8. */
static inline uint64_t aux_cursor_uint(struct aux_cursor *cursor, size_t size)
{
    const struct aux_bytes taken = aux_cursor_take(cursor, size);
    return taken.data ? aux_load_le(taken.data, size) : 0;
}

static inline uint8_t aux_cursor_u8(struct aux_cursor *cursor)
{
    return (uint8_t)aux_cursor_uint(cursor, 1);
}

static inline uint16_t aux_cursor_u16(struct aux_cursor *cursor)
{
    return (uint16_t)aux_cursor_uint(cursor, 2);
}

static inline uint32_t aux_cursor_u32(struct aux_cursor *cursor)
{
    return (uint32_t)aux_cursor_uint(cursor, 4);
}

static inline uint64_t aux_cursor_u64(struct aux_cursor *cursor)
{
    return aux_cursor_uint(cursor, 8);
}

/* Reads up to and including a NUL. Gives "" and an overrun if there is none. */
static inline const char *aux_cursor_string(struct aux_cursor *cursor)
{
    const size_t left = aux_cursor_left(cursor);
    const size_t length =
        left ? strnlen((const char *)cursor->bytes.data + cursor->position, left) : 0;
    const struct aux_bytes taken = aux_cursor_take(cursor, length + 1);
    return taken.data ? (const char *)taken.data : "";
}
