/* The text after an address, " symbol+0x1c (binary)", cached for one worker. */
#pragma once

#include "base/text.h"
#include "machine/machine.h"

enum {
    AUX_LOCATION_BITS = 14,
    AUX_LOCATION_MAX_TEXT = 2 << 20,
};

struct aux_location {
    uint64_t ip;
    uint32_t view;
    uint32_t start, length; /* In the cache's text. */
};

/* All zeros, and then `fields`, is an empty cache. */
struct aux_locations {
    unsigned fields;
    struct aux_text text;
    struct aux_location slots[1 << AUX_LOCATION_BITS];
};

void aux_locations_deinit(struct aux_locations *locations);

/* Empties the cache if it has grown large. Until then, every location that it gave stays valid. */
static inline void aux_locations_trim(struct aux_locations *locations)
{
    if (AUX_LIKELY(locations->text.count < AUX_LOCATION_MAX_TEXT))
        return;
    locations->text.count = 0;
    memset(locations->slots, 0, sizeof locations->slots);
}

struct aux_location aux_locations_fill(struct aux_locations *locations, const struct aux_view *view,
                                       uint64_t ip);

/* If memory runs out, the location is empty and `text.failed` is set. */
static inline struct aux_location aux_locate(struct aux_locations *locations,
                                             const struct aux_view *view, uint64_t ip)
{
    const struct aux_location *slot = &locations->slots[aux_hash(ip, AUX_LOCATION_BITS)];
    return AUX_LIKELY(slot->ip == ip && slot->view == view->id)
               ? *slot
               : aux_locations_fill(locations, view, ip);
}
