#include "decode/pt/packet.h"

#include "base/cursor.h"
#include "decode/pt/errata.h"

enum {
    EXTENDED = 0x02,
    OVF = 0xf3,
    MNT_LEAF = 0x88,
    IP_BIT = 0x80,
    TRIG_HAS_COUNT = 0x40,
    BBP_SMALL_ITEMS = 0x80,
    MAX_CYC_SIZE = 10,
};

static const uint64_t TMA_RESERVED = 0xfe00ff0000;

/* The packets whose first byte is EXTENDED, by their second. */
static const struct {
    uint8_t type;
    uint8_t payload_size;
} extended[256] = {
    [0x03] = {AUX_PT_CBR, 2},    [0x12] = {AUX_PT_PTW, 4},       [0x13] = {AUX_PT_CFE, 2},
    [0x22] = {AUX_PT_PWRE, 2},   [0x23] = {AUX_PT_PSBEND, 0},    [0x32] = {AUX_PT_PTW, 8},
    [0x33] = {AUX_PT_BEP, 0},    [0x43] = {AUX_PT_PIP, 6},       [0x53] = {AUX_PT_EVD, 1},
    [0x62] = {AUX_PT_EXSTOP, 0}, [0x63] = {AUX_PT_BBP, 1},       [0x73] = {AUX_PT_TMA, 5},
    [0x82] = {AUX_PT_PSB, 0},    [0x83] = {AUX_PT_TRACESTOP, 0}, [0x92] = {AUX_PT_PTW, 4},
    [0xa2] = {AUX_PT_PWRX, 5},   [0xa3] = {AUX_PT_TNT, 6},       [0xb2] = {AUX_PT_PTW, 8},
    [0xb3] = {AUX_PT_BEP, 0},    [0xc2] = {AUX_PT_MWAIT, 8},     [0xc3] = {AUX_PT_MNT, 1},
    [0xc8] = {AUX_PT_VMCS, 5},   [0xe2] = {AUX_PT_EXSTOP, 0},    [OVF] = {AUX_PT_OVF, 0},
};

bool aux_pt_is_psb(const uint8_t *at, const uint8_t *limit)
{
    return limit - at >= AUX_PT_PSB_SIZE &&
           memcmp(at, "\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82",
                  AUX_PT_PSB_SIZE) == 0;
}

static void read_extended(struct aux_cursor *cursor, unsigned errata, struct aux_pt_packet *packet)
{
    const uint8_t opcode = aux_cursor_u8(cursor);
    packet->type = extended[opcode].type;
    packet->payload = aux_cursor_uint(cursor, extended[opcode].payload_size);
    switch (packet->type) {
    case AUX_PT_PSB:
        aux_cursor_take(cursor, AUX_PT_PSB_SIZE - 2);
        if (!aux_pt_is_psb(cursor->bytes.data, cursor->bytes.data + cursor->bytes.size))
            packet->type = AUX_PT_BAD;
        break;
    case AUX_PT_TNT:
        if (packet->payload)
            aux_pt_set_tnt(packet, packet->payload);
        else
            packet->type = AUX_PT_BAD;
        break;
    case AUX_PT_TMA:
        if (errata & AUX_PT_SKZ84 && packet->payload & TMA_RESERVED) {
            aux_cursor_u8(cursor);
            packet->type = AUX_PT_SPOILT;
        }
        break;
    case AUX_PT_MNT:
        if (packet->payload == MNT_LEAF)
            packet->payload = aux_cursor_u64(cursor);
        else
            packet->type = AUX_PT_BAD;
        break;
    case AUX_PT_EVD:
        packet->count = packet->payload & 0x3f;
        packet->payload = aux_cursor_u64(cursor);
        break;
    case AUX_PT_CFE:
        packet->fup_follows = packet->payload & IP_BIT;
        break;
    case AUX_PT_PTW:
    case AUX_PT_EXSTOP:
    case AUX_PT_BEP:
        packet->fup_follows = opcode & IP_BIT;
        break;
    default:
        break;
    }
}

static void read_cyc(struct aux_cursor *cursor, uint8_t header, unsigned errata,
                     struct aux_pt_packet *packet)
{
    bool more = header & 4;
    struct aux_cursor ahead = *cursor;
    if (more && errata & AUX_PT_SKD007 && aux_cursor_u16(&ahead) == (OVF << 8 | EXTENDED)) {
        packet->type = AUX_PT_SPOILT;
        return;
    }
    packet->payload = header >> 3;
    for (unsigned shift = 5; more && cursor->position < MAX_CYC_SIZE; shift += 7) {
        const uint8_t byte = aux_cursor_u8(cursor);
        packet->payload |= (uint64_t)(byte >> 1) << shift;
        more = byte & 1;
    }
    packet->type = more ? AUX_PT_BAD : AUX_PT_CYC;
}

static void read_ip(struct aux_cursor *cursor, uint8_t header, enum aux_pt_type type,
                    uint64_t last_ip, struct aux_pt_packet *packet)
{
    const int size = aux_pt_ip_size(header);
    if (size < 0)
        return;
    packet->type = type;
    packet->count = (uint8_t)size;
    if (size)
        packet->payload = aux_pt_expand_ip(header, aux_cursor_uint(cursor, (size_t)size), last_ip);
}

static void read_mode(struct aux_cursor *cursor, struct aux_pt_packet *packet)
{
    const uint8_t byte = aux_cursor_u8(cursor);
    const unsigned leaf = byte >> 5;
    packet->payload = byte & 0x1f;
    /* In both leaves, the two low bits are never set together. */
    if (leaf <= 1 && (byte & 3) != 3)
        packet->type = leaf ? AUX_PT_MODE_TSX : AUX_PT_MODE_EXEC;
}

static void read_trig(struct aux_cursor *cursor, struct aux_pt_packet *packet)
{
    packet->type = AUX_PT_TRIG;
    packet->payload = aux_cursor_u16(cursor);
    packet->fup_follows = packet->payload & IP_BIT;
    if (packet->payload & TRIG_HAS_COUNT)
        packet->payload |= (uint64_t)aux_cursor_u16(cursor) << 16;
}

static void read_by_header(struct aux_cursor *cursor, const struct aux_pt_reader *reader,
                           struct aux_pt_packet *packet)
{
    static const uint8_t ip_types[32] = {
        [0x0d] = AUX_PT_TIP, [0x11] = AUX_PT_TIP_PGE, [0x01] = AUX_PT_TIP_PGD, [0x1d] = AUX_PT_FUP};
    const uint8_t header = aux_cursor_u8(cursor);
    if (ip_types[header & 0x1f]) {
        read_ip(cursor, header, ip_types[header & 0x1f], reader->last_ip, packet);
    } else if (reader->item_size && (header & 7) == 4) {
        packet->type = AUX_PT_BIP;
        packet->count = header >> 3;
        packet->payload = aux_cursor_uint(cursor, reader->item_size);
    } else if (aux_pt_is_short_tnt(header)) {
        aux_pt_set_tnt(packet, header >> 1);
    } else if ((header & 3) == 3) {
        read_cyc(cursor, header, reader->errata, packet);
    } else if (header == EXTENDED) {
        read_extended(cursor, reader->errata, packet);
    } else if (header == 0x59) {
        packet->type = AUX_PT_MTC;
        packet->payload = aux_cursor_u8(cursor);
    } else if (header == 0x19) {
        packet->type = AUX_PT_TSC;
        packet->payload = aux_cursor_uint(cursor, 7);
    } else if (header == 0x99) {
        read_mode(cursor, packet);
    } else if (header == 0xd9) {
        read_trig(cursor, packet);
    }
}

/* "Decoder Handling of Block Packets": these may come between a BBP and its BEP. */
static bool fits_in_block(enum aux_pt_type type)
{
    return aux_pt_is_timing(type) || type == AUX_PT_BIP || type == AUX_PT_FUP ||
           type == AUX_PT_MNT || type == AUX_PT_EXSTOP || type == AUX_PT_PWRE ||
           type == AUX_PT_PWRX;
}

void aux_pt_read_any(struct aux_pt_reader *reader, struct aux_pt_packet *packet)
{
    *packet = (struct aux_pt_packet){.start = reader->at, .type = AUX_PT_BAD};
    while (reader->at < reader->end && *reader->at == 0)
        reader->at++;
    struct aux_cursor cursor =
        aux_cursor_over((struct aux_bytes){reader->at, (size_t)(reader->end - reader->at)});
    read_by_header(&cursor, reader, packet);
    if (cursor.overrun) {
        packet->type = AUX_PT_END;
        return;
    }
    reader->at += packet->type == AUX_PT_BAD ? 1 : cursor.position;

    if (packet->type >= AUX_PT_TIP && packet->type <= AUX_PT_FUP && packet->count)
        reader->last_ip = packet->payload;
    else if (packet->type == AUX_PT_PSB)
        reader->last_ip = 0;
    if (packet->type == AUX_PT_BBP)
        reader->item_size = packet->payload & BBP_SMALL_ITEMS ? 4 : 8;
    else if (reader->item_size && !fits_in_block(packet->type))
        reader->item_size = 0;
}
