#include "decode/pt/psb.h"

/* The payload before a PSB may end in the same bytes, so the PSB is the end of their run. */
static bool starts_psb(const uint8_t *at, const uint8_t *limit)
{
    return aux_pt_is_psb(at, limit) && !aux_pt_is_psb(at + 2, limit);
}

/* Of words that lie 8 bytes apart, one falls wholly inside any PSB. Only those are looked at. */
const uint8_t *aux_pt_find_psb(const uint8_t *from, const uint8_t *before, const uint8_t *limit)
{
    if (limit - from < AUX_PT_PSB_SIZE)
        return NULL;
    const uint64_t pattern = 0x8202820282028202;
    const size_t starts = (size_t)AUX_MIN(before - from, limit - from - AUX_PT_PSB_SIZE + 1);
    for (size_t first = 0; first < starts; first += 8) {
        const uint64_t word = aux_load_le(from + first + 7, 8);
        if (AUX_LIKELY(word != pattern && word != __builtin_bswap64(pattern)))
            continue;
        for (size_t at = first; at < AUX_MIN(first + 8, starts); at++)
            if (starts_psb(from + at, limit))
                return from + at;
    }
    return NULL;
}

static bool is_status(enum aux_pt_type type)
{
    return aux_pt_is_timing(type) || type == AUX_PT_MODE_EXEC || type == AUX_PT_MODE_TSX ||
           type == AUX_PT_PIP || type == AUX_PT_VMCS || type == AUX_PT_MNT || type == AUX_PT_SPOILT;
}

/* Erratum BDM70: a PSB+ just before tracing starts may have a FUP, as if it were on already. */
static bool starts_next(struct aux_pt_reader ahead)
{
    struct aux_pt_packet packet;
    do
        aux_pt_read(&ahead, &packet);
    while (is_status(packet.type));
    return packet.type == AUX_PT_TIP_PGE;
}

struct aux_pt_psb aux_pt_read_psb(struct aux_pt_reader *reader)
{
    struct aux_pt_psb psb = {.exec = AUX_PT_EXEC_64 | AUX_PT_EXEC_IF};
    struct aux_pt_packet packet;
    aux_pt_read(reader, &packet);
    do {
        aux_pt_read(reader, &packet);
        if (packet.type == AUX_PT_FUP) {
            psb.enabled = packet.count;
            psb.ip = packet.payload;
        } else if (packet.type == AUX_PT_TSC) {
            psb.tsc = packet.payload;
        } else if (packet.type == AUX_PT_MODE_EXEC) {
            psb.exec = (uint8_t)packet.payload;
        } else if (packet.type == AUX_PT_CBR) {
            psb.cbr = (uint16_t)packet.payload;
        } else if (packet.type == AUX_PT_PIP) {
            psb.guest = packet.payload & AUX_PT_PIP_GUEST;
        } else if (packet.type == AUX_PT_MODE_TSX) {
            psb.tsx = (uint8_t)packet.payload;
        }
    } while (is_status(packet.type) || packet.type == AUX_PT_FUP);

    psb.whole = packet.type == AUX_PT_PSBEND;
    if (!psb.whole)
        aux_pt_unread(reader, &packet);
    else if (psb.enabled && starts_next(*reader))
        psb.enabled = false;
    return psb;
}
