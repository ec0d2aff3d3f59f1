/* What the writer needs to know of one kind of sink. */
#pragma once

#include "base/bytes.h"
#include "sink/sink.h"

struct aux_sink_layout {
    /* How many pages of the ring one page of tables can give, at the least. 0 if it has none. */
    uint64_t pages_per_table;
    void (*build)(struct aux_window window, const struct aux_sink_setup *setup);
    /* Fills in a region from its table and index, following a link if one is there. */
    void (*load)(struct aux_window window, struct aux_sink_region *region);
};

extern const struct aux_sink_layout aux_topa_layout, aux_etr_sg_layout, aux_catu_layout;

/* Moves on to the region that follows, round the ring. */
void aux_sink_advance(const struct aux_sink *sink, struct aux_window window,
                      struct aux_sink_region *region);
/* The region that holds `position`, found from the tables alone. */
struct aux_sink_region aux_sink_locate(const struct aux_sink *sink, struct aux_window window,
                                       uint64_t position);

static inline uint64_t aux_region_end(const struct aux_sink_region *region)
{
    return region->position + region->size;
}

static inline uint64_t aux_setup_page(const struct aux_sink_setup *setup, uint64_t page)
{
    return setup->pages ? setup->pages[page] : setup->data + page * AUX_SINK_PAGE;
}

static inline uint64_t aux_window_load(struct aux_window window, uint64_t address, size_t size)
{
    return aux_load_le(window.data + address, size);
}

static inline void aux_window_store(struct aux_window window, uint64_t address, size_t size,
                                    uint64_t value)
{
    value = htole64(value);
    memcpy(window.data + address, &value, size);
}
