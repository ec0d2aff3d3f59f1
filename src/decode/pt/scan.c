#include "decode/pt/scan.h"

#include "decode/pt/errata.h"

enum {
    READ_AHEAD = 9 /* A header, and the longest IP. */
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
    for (unsigned header = 1; header < AUX_COUNT(shapes->of); header++) {
        const uint8_t bytes[READ_AHEAD] = {(uint8_t)header};
        struct aux_pt_reader reader = {.at = bytes, .end = bytes + sizeof bytes};
        struct aux_pt_packet packet;
        aux_pt_read(&reader, &packet);

        struct aux_pt_shape *shape = &shapes->of[header];
        if (packet.type == AUX_PT_TNT)
            shape->token_count = (uint8_t)(put_tnt(shape->tokens, &packet) - shape->tokens);
        else if (packet.type == AUX_PT_TIP && packet.count)
            *shape = (struct aux_pt_shape){{AUX_PT_TOKEN_TIP}, .token_count = 1, .is_tip = 1};
        else if (packet.type == AUX_PT_CYC)
            shape->is_long_cyc = reader.at > bytes + 1;
        else if (packet.type != AUX_PT_MTC)
            continue;
        shape->is_tnt = packet.type == AUX_PT_TNT;
        shape->is_timing = clock && aux_pt_is_timing(packet.type);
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
    } else if (timed && packet.type == AUX_PT_CYC && shapes->of[*scanner.at].is_timing) {
        run->timings[scanner.timings++] = scanner.at;
    }
    scanner.at = packet.type == AUX_PT_TNT || packet.type == AUX_PT_CYC ? reader.at : NULL;
    return scanner;
}

/* Every packet writes to every list, and then keeps as much of that as it should. */
static AUX_ALWAYS_INLINE bool scan_packet(struct scanner *scanner,
                                          const struct aux_pt_shapes *shapes,
                                          const struct aux_pt_reader *reader,
                                          struct aux_pt_run *run, bool timed)
{
    const uint8_t *const at = scanner->at;
    const size_t size = shapes->sizes[*at];
    const struct aux_pt_shape *shape = &shapes->of[*at];
    if (AUX_UNLIKELY(!size || shape->is_long_cyc & at[1])) {
        const struct scanner after = scan_rare(*scanner, shapes, reader, run, timed);
        if (after.at)
            *scanner = after;
        return after.at;
    }
    const struct scanner next = {at + size, scanner->tokens + shape->token_count,
                                 scanner->tips + shape->is_tip,
                                 timed ? scanner->timings + shape->is_timing : 0,
                                 shape->is_tnt ? scanner->tokens : scanner->tnt};
    memcpy(run->tokens + scanner->tokens, shape->tokens, sizeof shape->tokens);
    run->tips[scanner->tips] = at;
    run->tip_tnts[scanner->tips] = (uint16_t)scanner->tnt;
    if (timed) {
        const uint64_t four = scanner->timings * UINT64_C(0x0001000100010001);
        memcpy(run->moments + scanner->tokens, &four, sizeof four);
        memcpy(run->moments + scanner->tokens + 4, &four, sizeof four);
        run->tip_moments[scanner->tips] = (uint16_t)scanner->timings;
        run->timings[scanner->timings] = at;
    }
    *scanner = next;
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
