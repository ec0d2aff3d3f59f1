/* Numbers for places in code, the same in every process that maps them. One thread at a time. */
#pragma once

#include "analyse/locus.h"

enum {
    AUX_NO_SITE = 0, /* Of the address 0, and of all once memory has run out. */
    AUX_SITE_CACHE_BITS = 12,
};

/* All zeros has none. */
struct aux_sites {
    AUX_VEC(struct aux_site_place *) places; /* By number, less one. */
    struct aux_table by_code;
    struct aux_arena arena;
    struct aux_cached_site {
        uint64_t address;
        uint32_t view, site;
    } cache[1 << AUX_SITE_CACHE_BITS];
    bool out_of_memory;
};

void aux_sites_deinit(struct aux_sites *sites);

/* The same as aux_site_number(), without the cache. */
uint32_t aux_site_find(struct aux_sites *sites, const struct aux_view *view, uint64_t address);

static inline uint32_t aux_site_number(struct aux_sites *sites, const struct aux_view *view,
                                       uint64_t address)
{
    struct aux_cached_site *cached = &sites->cache[aux_hash(address, AUX_SITE_CACHE_BITS)];
    if (AUX_UNLIKELY(cached->address != address || cached->view != view->id))
        *cached = (struct aux_cached_site){address, view->id, aux_site_find(sites, view, address)};
    return cached->site;
}

/* Where the site was first seen. */
struct aux_whence aux_site_whence(const struct aux_sites *sites, uint32_t site);

/* One more than the highest number. */
static inline size_t aux_site_count(const struct aux_sites *sites)
{
    return sites->places.count + 1;
}
