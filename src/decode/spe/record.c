#include "decode/spe/record.h"

#include "base/compiler.h"

enum {
    LONGEST_RECORD = 2048 /* That PMSIDR_EL1.MaxSize can give, with any padding within it. */
};

static const uint64_t PC_RESERVED_BITS = UINT64_C(0xf) << 56;

static struct aux_spe_packet peek(const struct aux_spe_reader *reader)
{
    const struct aux_bytes rest = {reader->at, (size_t)(reader->end - reader->at)};
    return aux_spe_read_packet(rest, reader->offset);
}

static void advance(struct aux_spe_reader *reader, size_t size)
{
    reader->at += size;
    reader->offset += size;
}

/* False if the record has such a packet already, which means that its end was lost. */
static bool add_packet(struct aux_spe_record *record, const struct aux_spe_packet *packet)
{
    if (record->seen[packet->type] >> packet->index & 1)
        return false;
    record->seen[packet->type] |= 1U << packet->index;
    switch (packet->type) {
    case AUX_SPE_ADDRESS:
        if (packet->index < AUX_COUNT(record->addresses))
            record->addresses[packet->index] = packet->payload;
        break;
    case AUX_SPE_COUNTER:
        if (packet->index == AUX_SPE_TOTAL_LATENCY)
            record->latency = (uint32_t)packet->payload;
        break;
    case AUX_SPE_OPERATION:
        record->accesses_memory = packet->index == AUX_SPE_CLASS_MEMORY;
        record->stores = packet->payload & 1;
        break;
    case AUX_SPE_TIMESTAMP:
        record->timestamp = packet->payload;
        break;
    case AUX_SPE_EVENTS:
        record->events = packet->payload;
        break;
    case AUX_SPE_SOURCE:
        record->source = packet->payload;
        break;
    case AUX_SPE_CONTEXT:
        record->context = (uint32_t)packet->payload;
        break;
    default:
        break;
    }
    return true;
}

enum aux_spe_status aux_spe_read_record(struct aux_spe_reader *reader,
                                        struct aux_spe_record *record)
{
    *record = (struct aux_spe_record){0};
    for (struct aux_spe_reader next = *reader; next.at < next.end;) {
        const struct aux_spe_packet packet = peek(&next);
        const bool leads = next.at == reader->at;
        advance(&next, packet.size);
        if (next.at - reader->at > LONGEST_RECORD)
            return AUX_SPE_DAMAGED;
        if (aux_spe_is_filler(packet.type)) {
            if (leads)
                *reader = next;
        } else if (packet.type == AUX_SPE_BAD || !add_packet(record, &packet)) {
            return AUX_SPE_DAMAGED;
        } else if (aux_spe_ends_record(packet.type)) {
            if (!(record->seen[AUX_SPE_ADDRESS] >> AUX_SPE_PC & 1))
                return AUX_SPE_DAMAGED;
            *reader = next;
            return AUX_SPE_SOUND;
        }
    }
    return reader->at == reader->end ? AUX_SPE_FINISHED : AUX_SPE_UNFINISHED;
}

/* A payload can hold the byte of a header, so this asks for all that every record has. */
static bool looks_like_record(struct aux_spe_reader reader)
{
    struct aux_spe_record record;
    return *reader.at == AUX_SPE_PC_HEADER &&
           aux_spe_read_record(&reader, &record) == AUX_SPE_SOUND && record.seen[AUX_SPE_EVENTS] &&
           record.seen[AUX_SPE_OPERATION] && !(record.addresses[AUX_SPE_PC] & PC_RESERVED_BITS);
}

void aux_spe_recover(struct aux_spe_reader *reader)
{
    while (reader->at < reader->end && !looks_like_record(*reader))
        advance(reader, 1);
}

/*
 * One of the first few bytes starts a packet, so this reads on from all of them at once. Readings
 * die at a bad header, or fall into step. Once only one is left, it is the true one.
 */
const uint8_t *aux_spe_find_boundary(struct aux_bytes bytes)
{
    const uint32_t anywhere = (1U << AUX_SPE_LONGEST_PACKET) - 1;
    uint32_t starts = anywhere; /* A bit for each byte from `at` on where a packet may start. */
    bool ended = false;
    for (size_t at = 0; at < bytes.size && starts; at++, starts >>= 1) {
        if (!(starts & 1))
            continue;
        const struct aux_spe_packet packet =
            aux_spe_read_packet((struct aux_bytes){bytes.data + at, bytes.size - at}, 0);
        if (packet.type == AUX_SPE_CUT)
            return NULL;
        if (ended && packet.type != AUX_SPE_PAD)
            return bytes.data + at;
        ended |= starts == 1 && aux_spe_ends_record(packet.type);
        if (packet.type == AUX_SPE_ALIGNMENT)
            starts |= anywhere << 1;
        else if (packet.type != AUX_SPE_BAD)
            starts |= 1U << packet.size;
    }
    return NULL;
}
