#include "decode/spe/packet.h"

#include "base/compiler.h"

enum {
    PAD = 0x00,
    END = 0x01,
    EXTENDED = 0x20, /* Its low two bits are the high ones of the index, or give an alignment. */
    EXTENDED_MASK = 0xfc,
};

/* The headers that have a payload. Bits 5:4 of each give its size. */
static const struct {
    uint8_t mask, value, index_mask;
    bool extends;
    enum aux_spe_type type;
} headers[] = {
    {0xf8, 0xb0, 7, true, AUX_SPE_ADDRESS},    {0xf8, 0x98, 7, true, AUX_SPE_COUNTER},
    {0xcf, 0x42, 0, false, AUX_SPE_EVENTS},    {0xfc, 0x48, 3, false, AUX_SPE_OPERATION},
    {0xff, 0x71, 0, false, AUX_SPE_TIMESTAMP}, {0xcf, 0x43, 0, false, AUX_SPE_SOURCE},
    {0xfc, 0x64, 3, false, AUX_SPE_CONTEXT},
};

static struct aux_spe_packet read_fields(struct aux_cursor *cursor, uint64_t offset)
{
    const uint8_t first = aux_cursor_u8(cursor);
    if (first == PAD || first == END)
        return (struct aux_spe_packet){.type = first == PAD ? AUX_SPE_PAD : AUX_SPE_END};
    const bool extended = (first & EXTENDED_MASK) == EXTENDED;
    const unsigned extension = extended ? first & 3 : 0;
    const uint8_t header = extended ? aux_cursor_u8(cursor) : first;
    if (header == PAD) {
        aux_cursor_take(cursor, -(offset + cursor->position) % (2U << extension));
        return (struct aux_spe_packet){.type = AUX_SPE_ALIGNMENT};
    }
    for (size_t i = 0; i < AUX_COUNT(headers); i++)
        if ((header & headers[i].mask) == headers[i].value && (headers[i].extends || !extended))
            return (struct aux_spe_packet){
                .type = headers[i].type,
                .index = extension << 3 | (header & headers[i].index_mask),
                .payload = aux_cursor_uint(cursor, 1U << (header >> 4 & 3))};
    return (struct aux_spe_packet){.type = AUX_SPE_BAD};
}

struct aux_spe_packet aux_spe_read_packet(struct aux_bytes bytes, uint64_t offset)
{
    struct aux_cursor cursor = aux_cursor_over(bytes);
    struct aux_spe_packet packet = read_fields(&cursor, offset);
    if (cursor.overrun)
        return (struct aux_spe_packet){.type = AUX_SPE_CUT, .size = bytes.size};
    packet.size = packet.type == AUX_SPE_BAD ? 1 : cursor.position;
    return packet;
}
