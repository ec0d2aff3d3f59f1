/* Intel PT packets: SDM volume 3, "Packet Definitions". */
#pragma once

#include "base/bytes.h"
#include "base/compiler.h"

#include <stdbool.h>

enum aux_pt_type {
    AUX_PT_BAD,
    AUX_PT_END, /* No packet: the bytes have run out, perhaps in the middle of one. */
    AUX_PT_TNT,
    AUX_PT_TIP,
    AUX_PT_TIP_PGE,
    AUX_PT_TIP_PGD,
    AUX_PT_FUP,
    AUX_PT_MODE_EXEC,
    AUX_PT_MODE_TSX,
    AUX_PT_PIP,
    AUX_PT_VMCS,
    AUX_PT_PSB,
    AUX_PT_PSBEND,
    AUX_PT_OVF,
    AUX_PT_TRACESTOP,
    AUX_PT_MNT,
    AUX_PT_PTW,
    AUX_PT_EXSTOP,
    AUX_PT_MWAIT,
    AUX_PT_PWRE,
    AUX_PT_PWRX,
    AUX_PT_BBP,
    AUX_PT_BIP,
    AUX_PT_BEP,
    AUX_PT_CFE,
    AUX_PT_EVD,
    AUX_PT_TRIG,
    AUX_PT_SPOILT, /* What an erratum left of a timing packet. */
    /* The timing packets. */
    AUX_PT_TSC,
    AUX_PT_TMA,
    AUX_PT_MTC,
    AUX_PT_CYC,
    AUX_PT_CBR,
    AUX_PT_TYPE_COUNT,
};

enum {
    AUX_PT_PSB_SIZE = 16,
    /* The payload of MODE.Exec. */
    AUX_PT_EXEC_64 = 1 << 0,
    AUX_PT_EXEC_32 = 1 << 1,
    AUX_PT_EXEC_IF = 1 << 2,
    /* The payload of MODE.TSX. */
    AUX_PT_TSX_IN = 1 << 0,
    AUX_PT_TSX_ABORT = 1 << 1,
    /* The payload of PIP. */
    AUX_PT_PIP_GUEST = 1 << 0,
};

struct aux_pt_packet {
    const uint8_t *start; /* Of the PADs before it, if there are any. */
    /*
     * The bytes after the opcode. Of a TNT, its bits, with the oldest highest. Of a packet with an
     * IP, the whole IP.
     */
    uint64_t payload;
    enum aux_pt_type type;
    /* TNT: how many bits. TIP, FUP: how many bytes of IP, or 0 for none. BIP: the item's id. */
    uint8_t count;
    bool fup_follows; /* The IP bit of PTW, EXSTOP, BEP, CFE and TRIG. */
};

/* Reading starts at a PSB, with the first three fields set and the rest zero. */
struct aux_pt_reader {
    const uint8_t *at, *end;
    unsigned errata;
    uint8_t item_size; /* Of each BIP, inside a block. Else 0. */
    uint64_t last_ip;
};

static inline bool aux_pt_is_timing(enum aux_pt_type type)
{
    return type >= AUX_PT_TSC;
}

static inline bool aux_pt_is_short_tnt(uint8_t header)
{
    return header > 2 && !(header & 1);
}

/* A CYC of one or two bytes. Both must be readable. */
static inline bool aux_pt_is_short_cyc(const uint8_t *packet)
{
    return (packet[0] & 3) == 3 && !(packet[0] >> 2 & packet[1] & 1);
}

static inline unsigned aux_pt_short_cyc_payload(const uint8_t *packet)
{
    return packet[0] >> 3 | ((unsigned)packet[1] << 4 & -(packet[0] >> 2 & 1U));
}

/* Bytes of IP after the header of a TIP or FUP, by its top three bits. -1 if they are reserved. */
static inline int aux_pt_ip_size(uint8_t header)
{
    static const int8_t sizes[8] = {0, 2, 4, 6, 6, -1, 8, -1};
    return sizes[header >> 5];
}

/* "IP Compression". Any bytes of `payload` past the packet's own are ignored. No branches. */
static inline uint64_t aux_pt_expand_ip(uint8_t header, uint64_t payload, uint64_t last_ip)
{
    static const struct {
        uint64_t fresh, kept, sign;
    } forms[8] = {
        [0] = {0, UINT64_MAX, 0},
        [1] = {0xffff, ~UINT64_C(0xffff), 0},
        [2] = {0xffffffff, ~UINT64_C(0xffffffff), 0},
        [3] = {0xffffffffffff, 0, UINT64_C(1) << 47},
        [4] = {0xffffffffffff, ~UINT64_C(0xffffffffffff), 0},
        [6] = {UINT64_MAX, 0, 0},
    };
    const unsigned form = header >> 5;
    return (((payload & forms[form].fresh) ^ forms[form].sign) - forms[form].sign) |
           (last_ip & forms[form].kept);
}

/* Splits the payload of a TNT at its stop bit, the highest that is set. */
static inline void aux_pt_set_tnt(struct aux_pt_packet *packet, uint64_t bits)
{
    packet->type = AUX_PT_TNT;
    packet->count = (uint8_t)(63 - __builtin_clzll(bits));
    packet->payload = bits ^ UINT64_C(1) << packet->count;
}

void aux_pt_read_any(struct aux_pt_reader *reader, struct aux_pt_packet *packet);

/* Reads the next packet other than a PAD. A bad one is a byte long. */
static AUX_ALWAYS_INLINE void aux_pt_read(struct aux_pt_reader *reader,
                                          struct aux_pt_packet *packet)
{
    /* Short TNTs, CYCs and TIPs are nearly all of any trace. With room to spare, they need no
     * checks. */
    const uint8_t *const at = reader->at;
    const uint8_t header = reader->end - at > 8 && !reader->item_size ? *at : 0;
    if (aux_pt_is_short_tnt(header)) {
        packet->start = reader->at++;
        aux_pt_set_tnt(packet, header >> 1);
    } else if (header && aux_pt_is_short_cyc(at) && aux_load_le(at + 1, 2) != 0xf302) {
        /* It is not followed by what erratum SKD007 leaves. */
        *packet = (struct aux_pt_packet){at, aux_pt_short_cyc_payload(at), AUX_PT_CYC, 0, false};
        reader->at += 1 + (header >> 2 & 1);
    } else if ((header & 0x1f) == 0x0d && aux_pt_ip_size(header) > 0) {
        reader->last_ip = aux_pt_expand_ip(header, aux_load_le(at + 1, 8), reader->last_ip);
        *packet = (struct aux_pt_packet){at, reader->last_ip, AUX_PT_TIP,
                                         (uint8_t)aux_pt_ip_size(header), false};
        reader->at += 1 + packet->count;
    } else {
        aux_pt_read_any(reader, packet);
    }
}

/* Makes the packet that was just read the next again. */
static inline void aux_pt_unread(struct aux_pt_reader *reader, const struct aux_pt_packet *packet)
{
    reader->at = packet->start;
}

bool aux_pt_is_psb(const uint8_t *at, const uint8_t *limit);
