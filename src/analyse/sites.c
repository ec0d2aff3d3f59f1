#include "analyse/sites.h"

struct aux_site_place {
    const struct aux_binary *binary; /* NULL if nothing is mapped. */
    uint64_t offset;                 /* In that, or else the address. */
    struct aux_whence whence;
    uint32_t site;
};

void aux_sites_deinit(struct aux_sites *sites)
{
    free(sites->places.items);
    aux_table_deinit(&sites->by_code);
    aux_arena_deinit(&sites->arena);
}

uint32_t aux_site_find(struct aux_sites *sites, const struct aux_view *view, uint64_t address)
{
    if (!address)
        return AUX_NO_SITE;
    const struct aux_mapping *mapping = aux_view_find(view, address);
    const struct aux_binary *binary = mapping ? mapping->region->binary : NULL;
    const uint64_t offset =
        mapping ? address - mapping->start + mapping->region->file_offset : address;
    uint64_t key = aux_hash((uintptr_t)binary, 64) + offset;
    struct aux_site_place *place;
    for (; (place = aux_table_get(&sites->by_code, key)); key++)
        if (place->binary == binary && place->offset == offset)
            return place->site;

    place = aux_arena_alloc(&sites->arena, sizeof *place);
    if (!place || !AUX_PUSH(&sites->places, place) || !aux_table_put(&sites->by_code, key, place)) {
        sites->out_of_memory = true;
        return AUX_NO_SITE;
    }
    *place = (struct aux_site_place){
        binary, offset, {.view = *view, .address = address}, (uint32_t)sites->places.count};
    return place->site;
}

struct aux_whence aux_site_whence(const struct aux_sites *sites, uint32_t site)
{
    return site == AUX_NO_SITE ? (struct aux_whence){0} : sites->places.items[site - 1]->whence;
}
