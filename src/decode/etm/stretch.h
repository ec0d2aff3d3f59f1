/*
 * The fast paths read a stretch at a time: some Atom packets, and the Address packet after them if
 * there is one. Most trace is nothing else. Bounds are checked once for each stretch, its atoms are
 * gathered into one word, and an address is expanded by a table with no branch.
 */
#pragma once

#include "decode/etm/packet.h"

enum {
    AUX_ETM_MAX_PACKET_ATOMS = 24,
    /* Reading a stretch touches no more bytes than this. */
    AUX_ETM_STRETCH_SIZE = 64,
};

/* Reads no further than an A-sync, whose first byte is no atom. */
static AUX_ALWAYS_INLINE struct aux_etm_atoms aux_etm_gather_atoms(const uint8_t **at)
{
    struct aux_etm_atoms all = {0};
    while (**at >= AUX_ETM_FIRST_ATOM_HEADER && all.count <= 64 - AUX_ETM_MAX_PACKET_ATOMS) {
        const struct aux_etm_atoms more = aux_etm_atoms_of(*(*at)++);
        all.bits |= more.bits << all.count;
        all.count += more.count;
    }
    return all;
}

/* An Address packet of A64, with no context. */
struct aux_etm_address_form {
    uint64_t kept;  /* The bits that come from the history, */
    uint64_t whole; /* those that lie in the payload as they are, */
    uint32_t low;   /* and those that lie there seven to a byte. */
    uint8_t entry;  /* Of the history. */
    uint8_t size;   /* 0 for any other packet. */
};

/* By the low half of a header 0x9N, and then the top bit of the next byte. */
extern const struct aux_etm_address_form aux_etm_address_forms[16][2];

/* The size of the packet at `at` if it is of that kind and ends by `end`. Else 0. */
static AUX_ALWAYS_INLINE unsigned aux_etm_peek_address(const uint8_t *at, const uint8_t *end,
                                                       const struct aux_etm_history *history,
                                                       uint64_t *address)
{
    if (*at >> 4 != 9)
        return 0;
    const struct aux_etm_address_form *form = &aux_etm_address_forms[*at & 0xf][at[1] >> 7];
    const uint64_t payload = aux_load_le(at + 1, 8);
    *address = (history->addresses[form->entry] & form->kept) | (payload & form->whole) |
               (((payload & 0x7f) << 2 | (payload & 0xff00) << 1) & form->low);
    return at + form->size <= end && !(*address & AUX_ETM_THUMB) ? form->size : 0;
}
