#include "decode/etm/fast.h"

#include "decode/etm/elements.h"
#include "decode/etm/stretch.h"

#define MATCH(index)                                                                               \
    {                                                                                              \
        .kept = UINT64_MAX, .entry = (index), .size = 1                                            \
    }
#define SHORT(bits, bytes)                                                                         \
    {                                                                                              \
        .kept = UINT64_MAX << (bits), .low = (1 << (bits)) - 1, .size = (bytes)                    \
    }
#define LONG(mask, bytes)                                                                          \
    {                                                                                              \
        .kept = ~(uint64_t)(mask), .whole = (mask) >> 16 << 16, .low = 0xffff, .size = (bytes)     \
    }

const struct aux_etm_address_form aux_etm_address_forms[16][2] = {
    [0x0] = {MATCH(0), MATCH(0)},
    [0x1] = {MATCH(1), MATCH(1)},
    [0x2] = {MATCH(2), MATCH(2)},
    [0x5] = {SHORT(9, 2), SHORT(17, 3)},
    [0xa] = {LONG(UINT32_MAX, 5), LONG(UINT32_MAX, 5)},
    [0xd] = {LONG(UINT64_MAX, 9), LONG(UINT64_MAX, 9)},
};

/* Unreads the packets that are whole in `rest`, and gives the plain walk what is left of one. */
static void hand_back(struct aux_etm_walker *walker, struct aux_etm_atoms rest)
{
    const uint8_t *packet = walker->reader.at - 1;
    for (; rest.count > aux_etm_atoms_of(*packet).count; packet--)
        rest.count -= aux_etm_atoms_of(*packet).count;
    walker->element_start = packet;
    walker->reader.at = packet + 1;
    aux_etm_on_atoms(walker, rest);
}

void aux_etm_walk_fast(struct aux_etm_walker *walker)
{
    const struct aux_flow *flow = walker->flow;
    const struct aux_segment *segment = &walker->segment;
    if (walker->is_plain)
        return;
    const uint8_t *const stop = AUX_MIN(segment->end, segment->limit - AUX_ETM_STRETCH_SIZE);
    while (walker->state == AUX_ETM_ON && flow->isa == AUX_ISA_A64 && walker->reader.at < stop &&
           *walker->reader.at >= AUX_ETM_FIRST_ATOM_HEADER && !aux_flow_is_full(flow)) {
        const struct aux_etm_atoms rest = aux_needs_only_counts(flow->needs)
                                              ? aux_etm_count(walker, stop)
                                              : aux_etm_follow(walker, stop);
        walker->bearings.has_address = walker->bearings.traced_on = false;
        if (rest.count)
            hand_back(walker, rest);
    }
}
