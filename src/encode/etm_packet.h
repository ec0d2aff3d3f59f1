/*
 * The bytes of ETMv4 packets: Arm IHI 0064, "Descriptions of Trace Protocols". Each writes at `at`
 * and returns the end.
 */
#pragma once

#include "base/bytes.h"
#include "base/compiler.h"

enum aux_etm_exception_type {
    AUX_ETM_TYPE_CALL = 0x02,
    AUX_ETM_TYPE_IRQ = 0x0e,
};

enum {
    AUX_ETM_LONGEST_ATOMS = 24 /* No packet holds more. */
};

/* Outcomes that have no packet yet. The oldest is bit 0, and E is 1. */
struct aux_etm_pending_atoms {
    uint64_t bits;
    unsigned count;
};

static inline uint8_t *aux_etm_put(uint8_t *at, uint64_t bytes, size_t size)
{
    bytes = htole64(bytes);
    memcpy(at, &bytes, size);
    return at + size;
}

static inline uint8_t *aux_etm_put_async(uint8_t *at)
{
    return aux_etm_put(aux_etm_put(at, 0, 8), 0x80000000, 4);
}

/* With only its INFO section, which says that nothing optional is traced. */
static inline uint8_t *aux_etm_put_trace_info(uint8_t *at)
{
    return aux_etm_put(at, 0x000101, 3);
}

static inline uint8_t *aux_etm_put_trace_on(uint8_t *at)
{
    return aux_etm_put(at, 0x04, 1);
}

/* The preferred return address must follow. */
static inline uint8_t *aux_etm_put_exception(uint8_t *at, enum aux_etm_exception_type type)
{
    return aux_etm_put(at, 0x0106 | (uint64_t)type << 9, 2);
}

/* Leaves out the upper groups of 7 bits that hold none of `changed`. */
static inline uint8_t *aux_etm_put_timestamp(uint8_t *at, uint64_t time, uint64_t changed)
{
    *at++ = 0x02;
    for (unsigned group = 0; group < 8; group++, time >>= 7) {
        changed >>= 7;
        *at++ = (uint8_t)((time & 0x7f) | (changed ? 0x80 : 0));
        if (!changed)
            return at;
    }
    return aux_etm_put(at, time, 1);
}

/* The payload of a long address: 7 bits in each of the first two bytes, then whole bytes. */
static inline uint64_t aux_etm_spread_address(uint64_t address)
{
    return (address & ~UINT64_C(0xffff)) | (address >> 1 & 0x7f00) | (address >> 2 & 0x7f);
}

/* The shortest form, given the three latest addresses, of which the newest is first. */
static inline uint8_t *aux_etm_put_address(uint8_t *at, uint64_t address, const uint64_t recent[3])
{
    for (unsigned i = 0; i < 3; i++)
        if (address == recent[i])
            return aux_etm_put(at, 0x90 | i, 1);
    const uint64_t changed = address ^ recent[0];
    if (changed < 1 << 9)
        return aux_etm_put(at, 0x95 | (address & 0x1fc) << 6, 2);
    if (changed < 1 << 17)
        return aux_etm_put(at, 0x8095 | (address & 0x1fc) << 6 | address >> 9 << 16, 3);
    if (changed <= UINT32_MAX)
        return aux_etm_put(aux_etm_put(at, 0x9a, 1), aux_etm_spread_address(address), 4);
    return aux_etm_put(aux_etm_put(at, 0x9d, 1), aux_etm_spread_address(address), 8);
}

/* The context is AArch64 at non-secure EL0. `id` is NULL if it has not changed. */
static inline uint8_t *aux_etm_put_address_with_context(uint8_t *at, uint64_t address,
                                                        const uint32_t *id)
{
    at = aux_etm_put(aux_etm_put(at, 0x85, 1), aux_etm_spread_address(address), 8);
    return id ? aux_etm_put(at, 0xb0 | (uint64_t)*id << 8, 5) : aux_etm_put(at, 0x30, 1);
}

/* Takes as many of the oldest atoms as one packet can hold. There is at least one. */
static inline uint8_t *aux_etm_put_atoms(uint8_t *at, struct aux_etm_pending_atoms *atoms)
{
    /* Formats 1 to 3 hold any pattern, and formats 4 and 5 only these. */
    static const uint8_t any[] = {[1] = 0xf6, [2] = 0xd8, [3] = 0xf8};
    static const uint8_t fours[16] = {[0xe] = 0xdc, [0x0] = 0xdd, [0xa] = 0xde, [0x5] = 0xdf};
    static const uint8_t fives[32] = {[0x1e] = 0xf5, [0x00] = 0xd5, [0x0a] = 0xd6, [0x15] = 0xd7};
    const uint64_t bits = atoms->bits;
    const unsigned most = AUX_MIN(atoms->count, AUX_ETM_LONGEST_ATOMS);
    const unsigned run = (unsigned)__builtin_ctzll(~bits | UINT64_C(1) << (most - 1));
    unsigned taken;
    if (run >= 3) { /* Format 6: a run of E, and one more atom. */
        taken = run + 1;
        *at = (uint8_t)((bits >> run & 1 ? 0xc0 : 0xe0) | (run - 3));
    } else if (most >= 5 && fives[bits % 32]) {
        taken = 5;
        *at = fives[bits % 32];
    } else if (most >= 4 && fours[bits % 16]) {
        taken = 4;
        *at = fours[bits % 16];
    } else {
        taken = AUX_MIN(most, 3);
        *at = (uint8_t)(any[taken] | bits % 8);
    }
    atoms->bits >>= taken;
    atoms->count -= taken;
    return at + 1;
}
