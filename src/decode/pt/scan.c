#include "decode/pt/scan.h"

#include "decode/pt/errata.h"
#include "decode/pt/headers.h"

enum {
    READ_AHEAD = 9 /* A header, and the longest IP. */
};

static void put_tnt(uint8_t *tokens, const struct aux_pt_packet *tnt, bool timed)
{
    for (unsigned i = 0; i < tnt->count; i++)
        tokens[i] =
            (tnt->payload >> (tnt->count - 1 - i) & 1) | (i || timed ? 0 : AUX_PT_TOKEN_FIRST);
}

/* Of the packet that `reader` has just read. It is 0 for one that cannot be part of a run. */
static union aux_pt_mark stride_of(const struct aux_pt_reader *reader,
                                   const struct aux_pt_packet *packet, bool timed, bool clock)
{
    union aux_pt_mark stride = {.bytes = (uint16_t)(reader->at - packet->start)};
    if (packet->type == AUX_PT_TNT) {
        stride.tokens = packet->count;
        if (!timed)
            stride.not_taken = (uint16_t)(packet->count - __builtin_popcountll(packet->payload));
    } else if (packet->type == AUX_PT_TIP && packet->count) {
        stride.tokens = stride.tips = 1;
    } else if (packet->type == AUX_PT_CYC || packet->type == AUX_PT_MTC) {
        stride.timings = timed && clock;
    } else {
        stride.all = 0;
    }
    return stride;
}

/* The shapes come from the packet reader itself, so the two cannot disagree. */
void aux_pt_shapes_init(struct aux_pt_shapes *shapes, bool clock)
{
    *shapes = (struct aux_pt_shapes){.lists_headers = aux_pt_can_list_headers()};
    shapes->strides[false][0].bytes = shapes->strides[true][0].bytes = 1;
    for (unsigned header = 1; header <= UINT8_MAX; header++) {
        const uint8_t bytes[READ_AHEAD] = {(uint8_t)header};
        struct aux_pt_reader reader = {.at = bytes, .end = bytes + sizeof bytes};
        struct aux_pt_packet packet;
        aux_pt_read(&reader, &packet);
        shapes->is_tnt[header] = packet.type == AUX_PT_TNT;
        for (int timed = 0; timed < 2; timed++) {
            shapes->strides[timed][header] = stride_of(&reader, &packet, timed, clock);
            shapes->tokens[timed][header][0] = AUX_PT_TOKEN_TIP;
            if (packet.type == AUX_PT_TNT)
                put_tnt(shapes->tokens[timed][header], &packet, timed);
        }
    }
}

struct scanner {
    union aux_pt_mark at;
    union aux_pt_mark tnt; /* Of the last TNT. */
};

/*
 * Long TNTs and long CYCs. The scanner stays where it is at a packet that ends the run. A TNT with
 * no bits is one, since no token could show that it parts a TNT from the TIPs after it.
 */
static AUX_COLD struct scanner scan_rare(struct scanner scanner, const struct aux_pt_shapes *shapes,
                                         const struct aux_pt_reader *base, struct aux_pt_run *run,
                                         bool timed)
{
    struct aux_pt_reader reader = {.at = aux_pt_run_at(run, scanner.at), .end = base->end};
    struct aux_pt_packet packet;
    aux_pt_read(&reader, &packet);
    if (packet.type == AUX_PT_TNT && packet.count) {
        scanner.tnt = scanner.at;
        put_tnt(run->tokens + scanner.at.tokens, &packet, timed);
        for (unsigned i = 0; timed && i < packet.count; i++)
            run->moments[scanner.at.tokens + i] = scanner.at.timings;
    } else if (packet.type != AUX_PT_CYC) {
        return scanner;
    } else if (timed) {
        run->timings[scanner.at.timings] = scanner.at;
    }
    const bool clock = shapes->strides[true][*packet.start].timings;
    scanner.at.all += stride_of(&reader, &packet, timed, clock).all;
    return scanner;
}

/* Every packet writes to every list, and then keeps as much of that as it should. */
static AUX_ALWAYS_INLINE void take_packet(struct scanner *scanner,
                                          const struct aux_pt_shapes *shapes, size_t header,
                                          struct aux_pt_run *run, bool timed)
{
    const union aux_pt_mark at = scanner->at;
    scanner->at.all += shapes->strides[timed][header].all;
    memcpy(run->tokens + at.tokens, shapes->tokens[timed][header], sizeof **shapes->tokens);
    run->tips[at.tips] = at;
    if (timed) {
        run->tip_tnts[at.tips] = scanner->tnt.tokens;
        scanner->tnt.all = shapes->is_tnt[header] ? at.all : scanner->tnt.all;
        const uint64_t four = at.timings * UINT64_C(0x0001000100010001);
        memcpy(run->moments + at.tokens, &four, sizeof four);
        memcpy(run->moments + at.tokens + 4, &four, sizeof four);
        run->timings[at.timings] = at;
    }
}

/* Takes the common packets in whole blocks of the next `size` bytes, up to the first other. */
static AUX_ALWAYS_INLINE void scan_blocks(struct scanner *scanner,
                                          const struct aux_pt_shapes *shapes, size_t size,
                                          struct aux_pt_run *run, bool timed)
{
    uint8_t headers[AUX_PT_RUN_BYTES];
    const size_t count =
        aux_pt_list_headers(aux_pt_run_at(run, scanner->at), size / AUX_PT_HEADER_BLOCK, headers);
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        take_packet(scanner, shapes, headers[i], run, timed);
}

/* False at a packet that ends the run. */
static AUX_ALWAYS_INLINE bool scan_packet(struct scanner *scanner,
                                          const struct aux_pt_shapes *shapes,
                                          const struct aux_pt_reader *reader,
                                          struct aux_pt_run *run, bool timed)
{
    const union aux_pt_mark before = scanner->at;
    const uint8_t *const at = aux_pt_run_at(run, before);
    const bool is_long_cyc = (at[0] & (at[1] | 6) & 7) == 7;
    if (AUX_LIKELY(shapes->strides[timed][*at].all && !is_long_cyc))
        take_packet(scanner, shapes, *at, run, timed);
    else
        *scanner = scan_rare(*scanner, shapes, reader, run, timed);
    return scanner->at.all != before.all;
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
    const uint8_t *const begin = run->begin = reader->at;
    const ptrdiff_t room = AUX_MAX(AUX_MIN(reader->end - begin, limit - begin - READ_AHEAD), 0);
    const ptrdiff_t enough = AUX_MIN(room, size);
    const ptrdiff_t most = AUX_MIN(room, size + AUX_PT_RUN_OVERHANG);

    struct scanner scanner = {0};
    bool more = true;
    while (more && scanner.at.bytes < enough) {
        if (shapes->lists_headers && enough - scanner.at.bytes >= AUX_PT_HEADER_BLOCK)
            scan_blocks(&scanner, shapes, (size_t)(enough - scanner.at.bytes), run, timed);
        more = scanner.at.bytes >= enough || scan_packet(&scanner, shapes, reader, run, timed);
    }
    /* Go on to the next TNT, so as not to part the last one from the TIPs that it deferred. */
    while (more && scanner.at.bytes < most && !aux_pt_is_short_tnt(begin[scanner.at.bytes]) &&
           begin[scanner.at.bytes] != 2)
        more = scan_packet(&scanner, shapes, reader, run, timed);

    run->total = scanner.at;
    run->tokens[run->total.tokens] = AUX_PT_TOKEN_END;
    if (timed)
        run->moments[run->total.tokens] = run->total.timings;
    const uint8_t *const end = aux_pt_run_end(run);
    run->sound = end <= reader->end && !(reader->errata & AUX_PT_SKD007 &&
                                         may_hide_overflow(begin, AUX_MIN(end + 1, limit)));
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
