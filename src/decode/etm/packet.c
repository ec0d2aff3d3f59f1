#include "decode/etm/packet.h"

#include "base/cursor.h"

#define ATOMS(count, bits) ((uint32_t)(bits) << 8 | (count))
/* Format 6: three E atoms and `more` of them, and then `last`. */
#define RUN(more, last) ATOMS((more) + 4, ((8U << (more)) - 1) | (last##U << ((more) + 3)))
#define RUNS_FROM(first, last)                                                                     \
    RUN(first, last), RUN((first) + 1, last), RUN((first) + 2, last), RUN((first) + 3, last),      \
        RUN((first) + 4, last), RUN((first) + 5, last), RUN((first) + 6, last)

/* clang-format off */
const uint32_t aux_etm_atom_table[64] = {
    RUNS_FROM(0, 1), RUNS_FROM(7, 1), RUNS_FROM(14, 1),
    ATOMS(5, 0x00), ATOMS(5, 0x0a), ATOMS(5, 0x15),             /* 5: NNNNN, NENEN, ENENE */
    ATOMS(2, 0), ATOMS(2, 1), ATOMS(2, 2), ATOMS(2, 3),         /* 2 */
    ATOMS(4, 0xe), ATOMS(4, 0x0), ATOMS(4, 0xa), ATOMS(4, 0x5), /* 4: NEEE, NNNN, NENE, ENEN */
    RUNS_FROM(0, 0), RUNS_FROM(7, 0), RUNS_FROM(14, 0),
    ATOMS(5, 0x1e),                                             /* 5: NEEEE */
    ATOMS(1, 0), ATOMS(1, 1),                                   /* 1 */
    ATOMS(3, 0), ATOMS(3, 1), ATOMS(3, 2), ATOMS(3, 3),         /* 3 */
    ATOMS(3, 4), ATOMS(3, 5), ATOMS(3, 6), ATOMS(3, 7),
};
/* clang-format on */

enum address_form {
    NO_FORM,
    MATCH_0,
    MATCH_1,
    MATCH_2,
    SHORT_IS0,
    SHORT_IS1,
    LONG_32_IS0,
    LONG_32_IS1,
    LONG_64_IS0,
    LONG_64_IS1,
};

/* By the header, for each packet that has an address. */
static const uint8_t address_forms[AUX_ETM_FIRST_ATOM_HEADER] = {
    [0x82] = LONG_32_IS0, [0x83] = LONG_32_IS1, [0x85] = LONG_64_IS0, [0x86] = LONG_64_IS1,
    [0x90] = MATCH_0,     [0x91] = MATCH_1,     [0x92] = MATCH_2,     [0x95] = SHORT_IS0,
    [0x96] = SHORT_IS1,   [0x9a] = LONG_32_IS0, [0x9b] = LONG_32_IS1, [0x9d] = LONG_64_IS0,
    [0x9e] = LONG_64_IS1, [0xa0] = MATCH_0,     [0xa1] = MATCH_1,     [0xa2] = MATCH_2,
    [0xa5] = SHORT_IS0,   [0xa6] = SHORT_IS1,   [0xaa] = LONG_32_IS0, [0xab] = LONG_32_IS1,
    [0xb0] = MATCH_0,     [0xb1] = MATCH_1,     [0xb2] = MATCH_2,     [0xb4] = SHORT_IS0,
    [0xb5] = SHORT_IS1,   [0xb6] = LONG_32_IS0, [0xb7] = LONG_32_IS1, [0xb8] = LONG_64_IS0,
    [0xb9] = LONG_64_IS1,
};

enum {
    MORE = 0x80, /* In a byte of a field: another follows. */
    IGNORE_HEADER = 0x70,
};

/* Each function that reads with it returns whether what it read is well formed. */
struct parser {
    const struct aux_etm_config *config;
    struct aux_cursor cursor;
    struct aux_etm_history *history;
    struct aux_etm_packet *packet;
};

static uint64_t replace_low_bits(uint64_t old, uint64_t bits, unsigned width)
{
    return width < 64 ? old >> width << width | bits : bits;
}

/* A number of up to 32 bits, seven to a byte. */
static bool read_number(struct parser *parser, uint32_t *number)
{
    *number = 0;
    for (unsigned shift = 0; shift < 32; shift += 7) {
        const uint8_t byte = aux_cursor_u8(&parser->cursor);
        *number |= (uint32_t)(byte & ~MORE) << shift;
        if (!(byte & MORE))
            return true;
    }
    return false;
}

static bool read_count(struct parser *parser)
{
    parser->packet->has_count = true;
    return read_number(parser, &parser->packet->count);
}

static uint64_t read_short_address(struct parser *parser, bool thumb)
{
    const unsigned shift = thumb ? 1 : 2;
    const uint8_t first = aux_cursor_u8(&parser->cursor);
    uint64_t bits = (uint64_t)(first & ~MORE) << shift | thumb;
    if (first & MORE)
        bits |= (uint64_t)aux_cursor_u8(&parser->cursor) << (shift + 7);
    return replace_low_bits(parser->history->addresses[0], bits, shift + (first & MORE ? 15 : 7));
}

static uint64_t read_long_address(struct parser *parser, bool thumb, unsigned size)
{
    const uint64_t bytes = aux_cursor_uint(&parser->cursor, size);
    const uint64_t low = thumb ? (bytes & 0x7f) << 1 | (bytes & 0xff00) | AUX_ETM_THUMB
                               : (bytes & 0x7f) << 2 | (bytes & 0x7f00) << 1;
    return replace_low_bits(parser->history->addresses[0], bytes >> 16 << 16 | low, 8 * size);
}

static bool read_address(struct parser *parser, uint8_t header)
{
    const enum address_form form = address_forms[header];
    struct aux_etm_packet *packet = parser->packet;
    if (form == NO_FORM)
        return false;
    if (form <= MATCH_2)
        packet->address = parser->history->addresses[form - MATCH_0];
    else if (form <= SHORT_IS1)
        packet->address = read_short_address(parser, form == SHORT_IS1);
    else if (form <= LONG_32_IS1)
        packet->address = read_long_address(parser, form == LONG_32_IS1, 4);
    else
        packet->address = read_long_address(parser, form == LONG_64_IS1, 8);
    packet->has_address = true;
    aux_etm_remember(parser->history, packet->address);
    return true;
}

static bool read_id(struct parser *parser, size_t size, uint32_t *id)
{
    *id = (uint32_t)aux_cursor_uint(&parser->cursor, AUX_MIN(size, sizeof *id));
    return size != 0;
}

static bool read_context(struct parser *parser, bool changed)
{
    struct aux_etm_context *context = &parser->history->context;
    if (changed) {
        context->info = aux_cursor_u8(&parser->cursor);
        if (context->info & AUX_ETM_HAS_VMID &&
            !read_id(parser, parser->config->vmid_size, &context->vmid))
            return false;
        if (context->info & AUX_ETM_HAS_CONTEXT_ID &&
            !read_id(parser, parser->config->context_id_size, &context->id))
            return false;
    }
    parser->packet->context = *context;
    parser->packet->has_context = true;
    return true;
}

/* An Address packet, perhaps with a context. */
static bool read_target(struct parser *parser, uint8_t header)
{
    return header < 0xa0 && read_address(parser, header) &&
           (header >= 0x90 || read_context(parser, true));
}

static bool read_exception(struct parser *parser)
{
    struct aux_etm_packet *packet = parser->packet;
    const uint8_t info = aux_cursor_u8(&parser->cursor);
    packet->exception = info >> 1 & 0x1f;
    if (info & MORE)
        packet->exception |= (uint16_t)((aux_cursor_u8(&parser->cursor) & 0x1f) << 5);
    packet->at_target = info >> 6 & 1;
    if (parser->config->ete && packet->exception == AUX_ETM_FAILED_TRANSACTION)
        packet->type = AUX_ETM_TRANSACTION_FAILURE;
    if (packet->at_target == (info & 1))
        return false;
    const uint8_t header = aux_cursor_u8(&parser->cursor);
    if (header != IGNORE_HEADER)
        return read_target(parser, header);
    /* The address is not known, and counts as 0 for those that follow. */
    aux_etm_remember(parser->history, 0);
    return true;
}

static bool read_trace_info(struct parser *parser)
{
    enum {
        INFO,
        KEY,
        SPEC,
        CYCT,
        WINDOW,
        SECTIONS
    };
    uint32_t present;
    uint32_t sections[SECTIONS] = {0};
    if (!read_number(parser, &present))
        return false;
    for (unsigned i = 0; i < SECTIONS; i++)
        if (present >> i & 1 && !read_number(parser, &sections[i]))
            return false;
    *parser->history = (struct aux_etm_history){.cycle_threshold = sections[CYCT]};
    parser->packet->count = sections[SPEC];
    parser->packet->in_transaction = parser->config->ete && sections[INFO] >> 6 & 1;
    return true;
}

static bool read_timestamp(struct parser *parser, bool has_cycles)
{
    uint64_t bits = 0;
    unsigned width = 0;
    for (bool more = true; more && width < 64;) {
        const uint8_t byte = aux_cursor_u8(&parser->cursor);
        const bool ninth = width == 56;
        bits |= (uint64_t)(ninth ? byte : byte & ~MORE) << width;
        width += ninth ? 8 : 7;
        more = byte & MORE;
    }
    parser->history->timestamp = replace_low_bits(parser->history->timestamp, bits, width);
    parser->packet->value = parser->history->timestamp;
    return !has_cycles || read_count(parser);
}

/* `value` is 0 where the count is not known. */
static bool read_cycle_count(struct parser *parser, uint8_t header)
{
    const struct aux_etm_config *config = parser->config;
    struct aux_etm_packet *packet = parser->packet;
    uint32_t cycles = 0;
    if (header >= 0x10) { /* Format 3 */
        cycles = header & 3;
        packet->count = (header >> 2 & 3U) + 1;
    } else if (header < 0x0e) { /* Format 2 */
        const uint8_t byte = aux_cursor_u8(&parser->cursor);
        cycles = byte & 0xf;
        packet->count = (byte >> 4) + (header & 1 ? config->max_speculation - 15 : 1);
    } else {
        if (config->cycle_counts_commit && !read_number(parser, &packet->count))
            return false;
        if (header & 1)
            return true;
        if (!read_number(parser, &cycles))
            return false;
    }
    packet->count = config->cycle_counts_commit ? packet->count : 0;
    packet->value = (uint64_t)cycles + parser->history->cycle_threshold;
    return true;
}

/* A Mispredict, or a Cancel of format 2 or 3, which mispredicts too. */
static void read_short_resolution(struct aux_etm_packet *packet, uint8_t header)
{
    static const struct aux_etm_atoms atoms[4] = {{0, 0}, {1, 1}, {3, 2}, {0, 1}};
    packet->type = header < 0x34 ? AUX_ETM_MISPREDICT : AUX_ETM_CANCEL;
    packet->mispredicts = true;
    packet->atoms = atoms[header & (header < 0x38 ? 3 : 1)];
    packet->count = header < 0x38 ? header >= 0x34 : (header >> 1 & 3U) + 2;
}

static bool read_q(struct parser *parser, uint8_t header)
{
    if (!parser->config->has_q_elements)
        return false;
    return header == 0xaf ||
           ((header == 0xac || read_address(parser, header)) && read_count(parser));
}

static enum aux_etm_packet_type read_zeros(struct aux_cursor *cursor)
{
    const struct aux_bytes bytes = cursor->bytes;
    size_t zeros = 1;
    while (zeros < bytes.size && !bytes.data[zeros])
        zeros++;
    if (zeros == bytes.size) {
        cursor->position = zeros;
        return AUX_ETM_PADDING;
    }
    const uint8_t last = bytes.data[zeros];
    cursor->position = zeros + 1;
    if (zeros == 1 && (last == 0x03 || last == 0x05))
        return last == 0x03 ? AUX_ETM_DISCARD : AUX_ETM_OVERFLOW;
    if (last != 0x80 || cursor->position < AUX_ETM_ASYNC_SIZE)
        return AUX_ETM_BAD;
    if (cursor->position == AUX_ETM_ASYNC_SIZE)
        return AUX_ETM_ASYNC;
    cursor->position -= AUX_ETM_ASYNC_SIZE;
    return AUX_ETM_PADDING;
}

static enum aux_etm_packet_type type_of(uint8_t header, bool ete)
{
    static const struct {
        uint8_t first, last, type;
        bool only_ete;
    } ranges[] = {
        {0x90, 0x9f, AUX_ETM_ADDRESS, false},
        {0x0c, 0x1f, AUX_ETM_CYCLE_COUNT, false},
        {0x2d, 0x2d, AUX_ETM_COMMIT, false},
        {0x2e, 0x3f, AUX_ETM_CANCEL, false},
        {0x02, 0x03, AUX_ETM_TIMESTAMP, false},
        {0x82, 0x86, AUX_ETM_ADDRESS, false},
        {0x80, 0x81, AUX_ETM_CONTEXT, false},
        {0x06, 0x06, AUX_ETM_EXCEPTION, false},
        {0x07, 0x07, AUX_ETM_EXCEPTION_RETURN, false},
        {0x04, 0x04, AUX_ETM_TRACE_ON, false},
        {0x01, 0x01, AUX_ETM_TRACE_INFO, false},
        {0x70, 0x70, AUX_ETM_IGNORE, false},
        {0x71, 0x7f, AUX_ETM_EVENT, false},
        {0x88, 0x88, AUX_ETM_TIMESTAMP_MARKER, false},
        {0xa0, 0xaf, AUX_ETM_Q, false},
        {0xb0, 0xbf, AUX_ETM_SOURCE_ADDRESS, true},
        {0x09, 0x09, AUX_ETM_INSTRUMENTATION, true},
        {0x0a, 0x0a, AUX_ETM_TRANSACTION_START, true},
        {0x0b, 0x0b, AUX_ETM_TRANSACTION_COMMIT, true},
    };
    for (size_t i = 0; i < AUX_COUNT(ranges); i++)
        if (header >= ranges[i].first && header <= ranges[i].last)
            return ete || !ranges[i].only_ete ? ranges[i].type : AUX_ETM_BAD;
    return AUX_ETM_BAD;
}

static bool read_payload(struct parser *parser, uint8_t header)
{
    struct aux_etm_packet *packet = parser->packet;
    switch (packet->type) {
    case AUX_ETM_ADDRESS:
        return read_target(parser, header);
    case AUX_ETM_SOURCE_ADDRESS:
        return read_address(parser, header);
    case AUX_ETM_CONTEXT:
        return read_context(parser, header & 1);
    case AUX_ETM_EXCEPTION:
        return read_exception(parser);
    case AUX_ETM_Q:
        return read_q(parser, header);
    case AUX_ETM_TRACE_INFO:
        return read_trace_info(parser);
    case AUX_ETM_TIMESTAMP:
        return read_timestamp(parser, header & 1);
    case AUX_ETM_CYCLE_COUNT:
        return read_cycle_count(parser, header);
    case AUX_ETM_COMMIT:
        return read_count(parser);
    case AUX_ETM_CANCEL:
        packet->mispredicts = header & 1;
        if (header < 0x30)
            return read_count(parser);
        read_short_resolution(packet, header);
        return true;
    case AUX_ETM_EVENT:
        packet->value = header & 0xf;
        return true;
    case AUX_ETM_INSTRUMENTATION:
        packet->level = aux_cursor_u8(&parser->cursor) & AUX_ETM_LEVEL;
        packet->value = aux_cursor_u64(&parser->cursor);
        return true;
    default:
        return packet->type != AUX_ETM_BAD;
    }
}

void aux_etm_read(struct aux_etm_reader *reader, struct aux_etm_packet *packet)
{
    *packet = (struct aux_etm_packet){.start = reader->at, .type = AUX_ETM_END};
    if (reader->at == reader->end)
        return;
    const uint8_t header = *reader->at;
    if (header >= AUX_ETM_FIRST_ATOM_HEADER) {
        packet->type = AUX_ETM_ATOMS;
        packet->atoms = aux_etm_atoms_of(header);
        reader->at++;
        return;
    }
    struct parser parser = {
        .config = reader->config,
        .cursor = {.bytes = {reader->at, (size_t)(reader->end - reader->at)}, .position = 1},
        .history = &reader->history,
        .packet = packet,
    };
    packet->type =
        (uint8_t)(header ? type_of(header, reader->config->ete) : read_zeros(&parser.cursor));
    const bool sound = read_payload(&parser, header);
    if (parser.cursor.overrun) {
        *packet = (struct aux_etm_packet){.start = reader->at, .type = AUX_ETM_CUT};
    } else if (!sound) {
        *packet = (struct aux_etm_packet){.start = reader->at++, .type = AUX_ETM_BAD};
    } else {
        reader->at += parser.cursor.position;
    }
}
