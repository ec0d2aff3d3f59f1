/*
 * A listing keeps no tree from one packet to the next. So each packet gets a new one, which is
 * first told the address and the instruction set so far, by an A-sync and an I-sync of our own
 * making.
 */
#include "decode/etm/opencsd/tree.h"

#include <inttypes.h>

enum {
    I_SYNC_HEADER = 0x08,
    LONGEST_PACKET = 32,
};

/* The words of the state. */
enum {
    IS_SYNCED,
    HAS_ADDRESS,
    ADDRESS, /* With the Thumb bit. */
    TIMESTAMP,
};

struct listing {
    const struct aux_etm3 *source;
    uint64_t *state;
    struct aux_text *text;
    size_t start, size; /* Of the packet, among the bytes fed. Its size is 0 until it is found. */
};

static void on_packet(void *self, const struct aux_etm3_packet *packet)
{
    struct listing *listing = self;
    uint64_t *state = listing->state;
    if (listing->size || packet->offset < listing->start)
        return;
    listing->size = AUX_MAX(packet->size, 1);
    state[HAS_ADDRESS] |= packet->type == AUX_ETM3_I_SYNC;
    if (packet->type == AUX_ETM3_I_SYNC || packet->type == AUX_ETM3_BRANCH)
        state[ADDRESS] = packet->address | (packet->isa == AUX_ISA_T32);
    if (packet->type != AUX_ETM3_TIMESTAMP) {
        aux_etm3_describe_packet(listing->source, packet, listing->text);
        return;
    }
    const uint64_t kept = packet->timestamp_bits < 64 ? UINT64_MAX << packet->timestamp_bits : 0;
    state[TIMESTAMP] = (state[TIMESTAMP] & kept) | (packet->timestamp & ~kept);
    aux_text_printf(listing->text, "TIMESTAMP : %#" PRIx64,
                    aux_etm3_ticks(listing->source, state[TIMESTAMP]));
}

/* The two protocols have the fields of an I-sync in opposite orders. */
static void prime(struct aux_etm3_tree *tree, const uint64_t *state)
{
    aux_etm3_tree_feed(tree,
                       (struct aux_bytes){(const uint8_t *)AUX_ETM3_A_SYNC, AUX_ETM3_A_SYNC_SIZE});
    if (!state[HAS_ADDRESS])
        return;
    uint8_t i_sync[10] = {I_SYNC_HEADER};
    const size_t rest = 1 + aux_etm3_context_id_size(tree->source);
    const uint32_t address = htole32((uint32_t)state[ADDRESS]);
    memcpy(i_sync + 1 + (tree->source->is_ptm ? 0 : rest), &address, sizeof address);
    aux_etm3_tree_feed(tree, (struct aux_bytes){i_sync, 1 + sizeof address + rest});
}

size_t aux_etm3_list_packet(const struct aux_decoder *decoder, struct aux_bytes bytes,
                            uint64_t *state, struct aux_text *text)
{
    if (!state[IS_SYNCED]) {
        const uint8_t *end = bytes.data + bytes.size;
        const uint8_t *sync = decoder->format->find_sync(decoder, bytes.data, end, end);
        if (sync != bytes.data) {
            aux_text_add(text, "NOTSYNC : Before the first A-sync");
            return (size_t)((sync ? sync : end) - bytes.data);
        }
        state[IS_SYNCED] = true;
    }
    struct listing listing = {aux_etm3_of(decoder), state, text, .start = SIZE_MAX};
    struct aux_etm3_tree tree;
    if (!aux_etm3_tree_init(&tree, listing.source,
                            (struct aux_etm3_listener){.self = &listing, .packet = on_packet})) {
        text->failed = true;
        return bytes.size;
    }
    prime(&tree, state);
    listing.start = tree.fed;
    const size_t most = AUX_MIN(bytes.size, LONGEST_PACKET);
    for (size_t i = 0; i < most && !listing.size; i++)
        aux_etm3_tree_feed(&tree, (struct aux_bytes){bytes.data + i, 1});
    if (!listing.size)
        aux_etm3_tree_finish(&tree);
    text->failed |= tree.out_of_memory;
    aux_etm3_tree_deinit(&tree);
    return listing.size ? AUX_MIN(listing.size, most) : most;
}
