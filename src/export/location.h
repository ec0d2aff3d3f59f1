/* The names of the symbol and the binary at each address, cached for one worker. */
#pragma once

#include "base/text.h"
#include "machine/machine.h"

#define AUX_NO_SYMBOL UINT32_MAX

enum {
    AUX_LOCATION_BITS = 16
};

/* A part of the cache's text. */
struct aux_excerpt {
    uint32_t start, length;
};

struct aux_location {
    uint64_t ip;
    uint32_t view;
    uint32_t offset; /* In the symbol, or AUX_NO_SYMBOL if there is none. */
    struct aux_excerpt symbol, binary;
};

struct aux_locations {
    struct aux_location *slots;
    bool with_symbols;
    struct aux_text text;      /* Each name once, escaped. */
    struct aux_table excerpts; /* By the address of the name. */
    struct aux_arena arena;
};

/* False when memory runs out. */
AUX_MUST_USE bool aux_locations_init(struct aux_locations *locations, bool with_symbols);
/* Also takes one that is all zeros. */
void aux_locations_deinit(struct aux_locations *locations);

const struct aux_location *aux_locations_fill(struct aux_locations *locations,
                                              const struct aux_view *view, uint64_t ip);

/* Starts to fetch the slot of an address that is soon to be located. */
static inline void aux_locations_prefetch(const struct aux_locations *locations, uint64_t ip)
{
    __builtin_prefetch(&locations->slots[aux_hash(ip, AUX_LOCATION_BITS)]);
}

/* Valid until the next call. If memory runs out, names are empty and `text.failed` is set. */
static inline const struct aux_location *aux_locate(struct aux_locations *locations,
                                                    const struct aux_view *view, uint64_t ip)
{
    const struct aux_location *slot = &locations->slots[aux_hash(ip, AUX_LOCATION_BITS)];
    return AUX_LIKELY(slot->ip == ip && slot->view == view->id)
               ? slot
               : aux_locations_fill(locations, view, ip);
}
