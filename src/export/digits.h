/* Numbers as text, without printf, for output of millions of lines. */
#pragma once

#include "base/bytes.h"

/* Eight hex digits, one to a byte, with the last in the low byte. */
static inline uint64_t aux_hex_digits(uint32_t value)
{
    const uint64_t each = 0x0101010101010101;
    uint64_t nibbles = value;
    nibbles = (nibbles | nibbles << 16) & 0x0000ffff0000ffff;
    nibbles = (nibbles | nibbles << 8) & 0x00ff00ff00ff00ff;
    nibbles = (nibbles | nibbles << 4) & 0x0f * each;
    const uint64_t is_letter = (nibbles + 6 * each) >> 4 & each;
    return nibbles + '0' * each + is_letter * ('a' - '0' - 10);
}

/* "%16x", with no branch. */
static inline char *aux_put_address(char *out, uint64_t value)
{
    /* A '0' turns into a space by losing one bit. */
    static const char blanks[32] =
        "\x10\x10\x10\x10\x10\x10\x10\x10\x10\x10\x10\x10\x10\x10\x10\x10";
    const unsigned zeros = (unsigned)__builtin_clzll(value | 1) / 4;
    uint64_t words[2];
    memcpy(words, blanks + 16 - zeros, sizeof words);
    const uint64_t high = words[0] ^ htobe64(aux_hex_digits((uint32_t)(value >> 32)));
    const uint64_t low = words[1] ^ htobe64(aux_hex_digits((uint32_t)value));
    memcpy(out, &high, 8);
    memcpy(out + 8, &low, 8);
    return out + 16;
}

/* "%x". Writes up to 8 bytes. */
static inline char *aux_put_hex(char *out, uint32_t value)
{
    const unsigned zeros = (unsigned)__builtin_clz(value | 1) / 4;
    const uint64_t digits = htobe64(aux_hex_digits(value) << 8 * zeros);
    memcpy(out, &digits, 8);
    return out + 8 - zeros;
}

/* "%lx". Writes up to 16 bytes. */
static inline char *aux_put_long_hex(char *out, uint64_t value)
{
    if (value <= UINT32_MAX)
        return aux_put_hex(out, (uint32_t)value);
    out = aux_put_hex(out, (uint32_t)(value >> 32));
    const uint64_t low = htobe64(aux_hex_digits((uint32_t)value));
    memcpy(out, &low, 8);
    return out + 8;
}

/* "%02x" */
static inline char *aux_put_byte(char *out, uint8_t value)
{
    out[0] = "0123456789abcdef"[value >> 4];
    out[1] = "0123456789abcdef"[value & 15];
    return out + 2;
}

/* "%03u", for a value below 1000. */
static inline char *aux_put_three_digits(char *out, uint32_t value)
{
    out[0] = (char)('0' + value / 100);
    out[1] = (char)('0' + value / 10 % 10);
    out[2] = (char)('0' + value % 10);
    return out + 3;
}

/* "%*u", for a width of at most 20. */
static inline char *aux_put_decimal(char *out, uint64_t value, size_t width)
{
    char digits[20];
    size_t start = sizeof digits;
    do
        digits[--start] = (char)('0' + value % 10);
    while (value /= 10);
    while (sizeof digits - start < width)
        digits[--start] = ' ';
    memcpy(out, digits + start, sizeof digits - start);
    return out + sizeof digits - start;
}
