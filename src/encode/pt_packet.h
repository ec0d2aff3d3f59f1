/* Intel PT packets. Each function writes at `at`, up to 8 bytes too many, and returns the end. */
#pragma once

#include "base/bytes.h"
#include "base/compiler.h"

enum aux_pt_ip_header {
    AUX_PT_HEADER_TIP = 0x0d,
    AUX_PT_HEADER_PGE = 0x11,
    AUX_PT_HEADER_PGD = 0x01,
    AUX_PT_HEADER_FUP = 0x1d,
};

static inline uint8_t *aux_pt_put(uint8_t *at, uint64_t bytes, size_t size)
{
    bytes = htole64(bytes);
    memcpy(at, &bytes, sizeof bytes);
    return at + size;
}

static inline uint8_t *aux_pt_put_psb(uint8_t *at)
{
    const uint64_t half = 0x8202820282028202;
    return aux_pt_put(aux_pt_put(at, half, 8), half, 8);
}

static inline uint8_t *aux_pt_put_psbend(uint8_t *at)
{
    return aux_pt_put(at, 0x2302, 2);
}

static inline uint8_t *aux_pt_put_mode_64(uint8_t *at)
{
    return aux_pt_put(at, 0x0199, 2);
}

/* `bits` is a 1 and then up to six outcomes, the oldest first. */
static inline uint8_t *aux_pt_put_tnt(uint8_t *at, unsigned bits)
{
    *at = (uint8_t)(bits << 1);
    return at + 1;
}

/* Leaves out the upper bytes that are the same in `last_ip`, unless that is 0. */
static inline uint8_t *aux_pt_put_ip(uint8_t *at, enum aux_pt_ip_header header, uint64_t ip,
                                     uint64_t last_ip)
{
    const uint64_t change = last_ip ? ip ^ last_ip : UINT64_MAX;
    /* Six bytes are sign-extended, which does not reach all that 5-level paging maps. */
    if (AUX_UNLIKELY(change > UINT32_MAX && (ip + (UINT64_C(1) << 47)) >> 48))
        return aux_pt_put(aux_pt_put(at, header | 6U << 5, 1), ip, sizeof ip);
    const unsigned form = 1U + (change > UINT16_MAX) + (change > UINT32_MAX);
    *at = (uint8_t)(header | form << 5);
    return aux_pt_put(at + 1, ip, 2 * form);
}

static inline uint8_t *aux_pt_put_pgd_without_ip(uint8_t *at)
{
    return aux_pt_put(at, AUX_PT_HEADER_PGD, 1);
}

static inline uint8_t *aux_pt_put_tsc(uint8_t *at, uint64_t tsc)
{
    return aux_pt_put(at, 0x19 | tsc << 8, 8);
}

static inline uint8_t *aux_pt_put_tma(uint8_t *at, uint16_t ctc, uint64_t fast_counter)
{
    return aux_pt_put(at, 0x7302 | (uint64_t)ctc << 16 | fast_counter << 40, 7);
}

static inline uint8_t *aux_pt_put_mtc(uint8_t *at, uint8_t payload)
{
    return aux_pt_put(at, 0x59 | (uint64_t)payload << 8, 2);
}

static inline uint8_t *aux_pt_put_cbr(uint8_t *at, uint8_t ratio)
{
    return aux_pt_put(at, 0x0302 | (uint64_t)ratio << 16, 4);
}

static inline uint8_t *aux_pt_put_cyc(uint8_t *at, uint64_t cycles)
{
    uint64_t rest = cycles >> 5;
    *at++ = (uint8_t)(cycles << 3 | (rest ? 7 : 3));
    for (; rest; rest >>= 7)
        *at++ = (uint8_t)(rest << 1 | (rest >> 7 != 0));
    return at;
}
