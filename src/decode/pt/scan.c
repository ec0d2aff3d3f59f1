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
void aux_pt_shapes_init(struct aux_pt_shapes *shapes)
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
        shapes->sizes[header] = (uint8_t)(reader.at - bytes);
    }
}

struct scanner {
    const uint8_t *at;
    uint8_t *token;
    const uint8_t **tip;
};

/* The rare packets that can be part of a run. `at` becomes NULL for any other. */
static AUX_COLD struct scanner scan_rare(struct scanner scanner, const struct aux_pt_reader *base)
{
    struct aux_pt_reader reader = {.at = scanner.at, .end = base->end};
    struct aux_pt_packet packet;
    aux_pt_read(&reader, &packet);
    if (packet.type == AUX_PT_TNT)
        scanner.token = put_tnt(scanner.token, &packet);
    scanner.at = packet.type == AUX_PT_TNT || packet.type == AUX_PT_CYC ? reader.at : NULL;
    return scanner;
}

/* Every packet writes eight tokens and a TIP, and then keeps as many as it has. */
static AUX_ALWAYS_INLINE bool scan_packet(struct scanner *scanner,
                                          const struct aux_pt_shapes *shapes,
                                          const struct aux_pt_reader *reader)
{
    const uint8_t *const at = scanner->at;
    const size_t size = shapes->sizes[*at];
    const struct aux_pt_shape *shape = &shapes->of[*at];
    if (AUX_UNLIKELY(!size || shape->is_long_cyc & at[1])) {
        const struct scanner after = scan_rare(*scanner, reader);
        if (after.at)
            *scanner = after;
        return after.at;
    }
    const size_t token_count = shape->token_count;
    const size_t is_tip = shape->is_tip;
    memcpy(scanner->token, shape->tokens, sizeof shape->tokens);
    scanner->token += token_count;
    *scanner->tip = at;
    scanner->tip += is_tip;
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

void aux_pt_scan(const struct aux_pt_shapes *shapes, const struct aux_pt_reader *reader,
                 const uint8_t *limit, struct aux_pt_run *run)
{
    const uint8_t *const begin = reader->at;
    const ptrdiff_t room = AUX_MAX(AUX_MIN(reader->end - begin, limit - begin - READ_AHEAD), 0);
    const uint8_t *const enough = begin + AUX_MIN(room, AUX_PT_RUN_BYTES);
    const uint8_t *const most = begin + AUX_MIN(room, AUX_PT_RUN_MAX_BYTES);

    struct scanner scanner = {begin, run->tokens, run->tips};
    bool more = true;
    while (more && scanner.at < enough)
        more = scan_packet(&scanner, shapes, reader);
    /* Go on to the next TNT, so as not to part the last one from the TIPs that it deferred. */
    while (more && scanner.at < most && !aux_pt_is_short_tnt(*scanner.at) && *scanner.at != 2)
        more = scan_packet(&scanner, shapes, reader);

    *scanner.token = AUX_PT_TOKEN_END;
    run->tip_count = (size_t)(scanner.tip - run->tips);
    run->end = scanner.at;
    run->sound =
        scanner.at <= reader->end && !(reader->errata & AUX_PT_SKD007 &&
                                       may_hide_overflow(begin, AUX_MIN(scanner.at + 1, limit)));
}
