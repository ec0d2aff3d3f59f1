#include "decode/pt/scan.h"

#include "decode/pt/errata.h"

enum {
    READ_AHEAD = 9, /* A header, and the longest IP. */
    STRETCH = 336,  /* Bytes that are sized at a time. Three of them nearly make a run. */
};

static uint8_t *put_tnt(uint8_t *token, const struct aux_pt_packet *tnt)
{
    for (unsigned left = tnt->count; left > 0; left--)
        *token++ = tnt->payload >> (left - 1) & 1;
    return token;
}

/* The shapes come from the packet reader itself, so the two cannot disagree. */
void aux_pt_shapes_init(struct aux_pt_shapes *shapes, bool clock)
{
    *shapes = (struct aux_pt_shapes){.sizes[0] = 1};
    for (unsigned header = 1; header < AUX_COUNT(shapes->sizes); header++) {
        const uint8_t bytes[READ_AHEAD] = {(uint8_t)header};
        struct aux_pt_reader reader = {.at = bytes, .end = bytes + sizeof bytes};
        struct aux_pt_packet packet;
        aux_pt_read(&reader, &packet);

        const bool is_tip = packet.type == AUX_PT_TIP && packet.count;
        uint8_t *const tokens = shapes->tokens[header];
        uint8_t *end = tokens;
        if (packet.type == AUX_PT_TNT)
            end = put_tnt(tokens, &packet);
        else if (is_tip)
            *end++ = AUX_PT_TOKEN_TIP;
        else if (packet.type == AUX_PT_CYC)
            shapes->is_long_cyc[header] = reader.at > bytes + 1;
        else if (packet.type != AUX_PT_MTC)
            continue;
        shapes->token_count[header] = (uint8_t)(end - tokens);
        shapes->is_tnt[header] = packet.type == AUX_PT_TNT;
        shapes->is_tip[header] = is_tip;
        shapes->is_timing[header] = clock && aux_pt_is_timing(packet.type);
        shapes->sizes[header] = (uint8_t)(reader.at - bytes);
    }
}

/* How far the run has got in each of its lists. */
struct scanner {
    const uint8_t *at;
    size_t tokens, tips, timings;
    size_t tnt; /* The first token of the last TNT. */
};

/* Long TNTs and long CYCs. `at` becomes NULL for a packet that cannot be part of a run. */
static AUX_COLD struct scanner scan_rare(struct scanner scanner, const struct aux_pt_shapes *shapes,
                                         const struct aux_pt_reader *base, struct aux_pt_run *run,
                                         bool timed)
{
    struct aux_pt_reader reader = {.at = scanner.at, .end = base->end};
    struct aux_pt_packet packet;
    aux_pt_read(&reader, &packet);
    if (packet.type == AUX_PT_TNT) {
        scanner.tnt = scanner.tokens;
        put_tnt(run->tokens + scanner.tokens, &packet);
        for (unsigned i = 0; i < packet.count; i++)
            run->moments[scanner.tokens++] = (uint16_t)scanner.timings;
    } else if (timed && packet.type == AUX_PT_CYC && shapes->is_timing[*scanner.at]) {
        run->timings[scanner.timings++] = scanner.at;
    }
    scanner.at = packet.type == AUX_PT_TNT || packet.type == AUX_PT_CYC ? reader.at : NULL;
    return scanner;
}

typedef int8_t byte_vector __attribute__((vector_size(16)));

/*
 * The size of the packet that each byte would start, or 0 for one that is rare or ends the run.
 * Finding the next packet is then one load, where scan_packet(), its twin, takes two in a row.
 */
static AUX_ALWAYS_INLINE byte_vector sizes_at(const uint8_t *at)
{
    byte_vector header;
    byte_vector second;
    memcpy(&header, at, sizeof header);
    memcpy(&second, at + 1, sizeof second);
    const byte_vector one = (((header & 1) == 0) & (header != 2)) | ((header & 7) == 3);
    const byte_vector two = (header == 0x59) | (((header & 7) == 7) & ((second & 1) == 0));
    return (one & 1) | (two & 2) | ((header == 0x2d) & 3) | ((header == 0x4d) & 5) |
           (((header == 0x6d) | (header == (int8_t)0x8d)) & 7) | ((header == (int8_t)0xcd) & 9);
}

/* Every packet writes to every list, and then keeps as much of that as it should. */
static AUX_ALWAYS_INLINE void take_packet(struct scanner *scanner,
                                          const struct aux_pt_shapes *shapes, const uint8_t *at,
                                          struct aux_pt_run *run, bool timed)
{
    const uint8_t header = *at;
    const struct scanner next = {scanner->at, scanner->tokens + shapes->token_count[header],
                                 scanner->tips + shapes->is_tip[header],
                                 timed ? scanner->timings + shapes->is_timing[header] : 0,
                                 shapes->is_tnt[header] ? scanner->tokens : scanner->tnt};
    memcpy(run->tokens + scanner->tokens, shapes->tokens[header], sizeof *shapes->tokens);
    run->tips[scanner->tips] = at;
    run->tip_tnts[scanner->tips] = (uint16_t)scanner->tnt;
    if (timed) {
        const uint64_t four = scanner->timings * UINT64_C(0x0001000100010001);
        memcpy(run->moments + scanner->tokens, &four, sizeof four);
        memcpy(run->moments + scanner->tokens + 4, &four, sizeof four);
        run->tip_moments[scanner->tips] = (uint16_t)scanner->timings;
        run->timings[scanner->timings] = at;
    } else {
        run->tip_tokens[scanner->tips] = (uint16_t)scanner->tokens;
    }
    *scanner = next;
}

static AUX_ALWAYS_INLINE bool scan_packet(struct scanner *scanner,
                                          const struct aux_pt_shapes *shapes,
                                          const struct aux_pt_reader *reader,
                                          struct aux_pt_run *run, bool timed)
{
    const uint8_t *const at = scanner->at;
    const size_t size = shapes->sizes[*at];
    if (AUX_UNLIKELY(!size || shapes->is_long_cyc[*at] & at[1])) {
        const struct scanner after = scan_rare(*scanner, shapes, reader, run, timed);
        if (after.at)
            *scanner = after;
        return after.at;
    }
    take_packet(scanner, shapes, at, run, timed);
    scanner->at += size;
    return true;
}

/* Erratum SKD007 hides an OVF in what scans as two CYCs. */
static bool may_hide_overflow(const uint8_t *begin, const uint8_t *end)
{
    for (const uint8_t *at = begin; (at = memmem(at, (size_t)(end - at), "\x02\xf3", 2)); at++)
        if (at > begin && (at[-1] & 7) == 7)
            return true;
    return false;
}

static AUX_ALWAYS_INLINE void scan(const struct aux_pt_shapes *shapes,
                                   const struct aux_pt_reader *reader, const uint8_t *limit,
                                   struct aux_pt_run *run, bool timed)
{
    const ptrdiff_t size = timed ? AUX_PT_TIMED_RUN_BYTES : AUX_PT_RUN_BYTES;
    const uint8_t *const begin = reader->at;
    const ptrdiff_t room = AUX_MAX(AUX_MIN(reader->end - begin, limit - begin - READ_AHEAD), 0);
    const uint8_t *const enough = begin + AUX_MIN(room, size);
    const uint8_t *const most = begin + AUX_MIN(room, size + AUX_PT_RUN_OVERHANG);

    struct scanner scanner = {.at = begin};
    while (enough - scanner.at >= STRETCH) {
        const uint8_t *const first = scanner.at;
        uint8_t sizes[STRETCH];
        for (size_t i = 0; i < STRETCH; i += sizeof(byte_vector)) {
            const byte_vector some = sizes_at(first + i);
            memcpy(sizes + i, &some, sizeof some);
        }
        size_t i = 0;
        for (size_t step; i < STRETCH && (step = sizes[i]); i += step)
            take_packet(&scanner, shapes, first + i, run, timed);
        scanner.at = first + i;
        if (i < STRETCH)
            break;
    }
    bool more = true;
    while (more && scanner.at < enough)
        more = scan_packet(&scanner, shapes, reader, run, timed);
    /* Go on to the next TNT, so as not to part the last one from the TIPs that it deferred. */
    while (more && scanner.at < most && !aux_pt_is_short_tnt(*scanner.at) && *scanner.at != 2)
        more = scan_packet(&scanner, shapes, reader, run, timed);

    run->tokens[scanner.tokens] = AUX_PT_TOKEN_END;
    run->moments[scanner.tokens] = (uint16_t)scanner.timings;
    run->token_count = scanner.tokens;
    run->tip_count = scanner.tips;
    run->timing_count = scanner.timings;
    run->end = scanner.at;
    run->sound =
        scanner.at <= reader->end && !(reader->errata & AUX_PT_SKD007 &&
                                       may_hide_overflow(begin, AUX_MIN(scanner.at + 1, limit)));
}

void aux_pt_scan(const struct aux_pt_shapes *shapes, const struct aux_pt_reader *reader,
                 const uint8_t *limit, struct aux_pt_run *run)
{
    scan(shapes, reader, limit, run, false);
}

void aux_pt_scan_timed(const struct aux_pt_shapes *shapes, const struct aux_pt_reader *reader,
                       const uint8_t *limit, struct aux_pt_run *run)
{
    scan(shapes, reader, limit, run, true);
}
