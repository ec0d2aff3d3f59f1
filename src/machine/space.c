#include "machine/space.h"

void aux_space_deinit(struct aux_space *space)
{
    for (size_t i = 0; i < AUX_LAYER_COUNT; i++) {
        aux_live_deinit(&space->layers[i].live);
        free(space->layers[i].dead.items);
        aux_atlas_deinit(&space->layers[i].atlas);
    }
    free(space->epochs.items);
    aux_patches_deinit(&space->patches);
}

static uint32_t present_epoch(const struct aux_space *space)
{
    return (uint32_t)space->epochs.count;
}

static bool insert(struct aux_layer *layer, struct aux_catalog *catalog, uint32_t epoch,
                   uint64_t start, const struct aux_region *region)
{
    layer->stale = true;
    return region && aux_quota_take(&catalog->quotas, AUX_QUOTA_MAPPINGS, 1) &&
           aux_live_insert(&layer->live, (struct aux_mapping){.start = start,
                                                              .end = start + region->size,
                                                              .region = region,
                                                              .born = epoch,
                                                              .died = AUX_ANY_EPOCH});
}

/* The part of a mapping's region from the address `start` up to `end`. */
static struct aux_region part_of(const struct aux_mapping *mapping, uint64_t start, uint64_t end)
{
    struct aux_region part = *mapping->region;
    part.file_offset += start - mapping->start;
    part.size = end - start;
    return part;
}

/* Brings back the part of a dead mapping from `start` up to `end`, if there is one. */
static bool revive(struct aux_layer *layer, struct aux_catalog *catalog,
                   const struct aux_mapping *dead, uint64_t start, uint64_t end)
{
    return start >= end || insert(layer, catalog, dead->died, start,
                                  aux_catalog_region(catalog, part_of(dead, start, end)));
}

static bool start_epoch(struct aux_space *space, uint64_t time)
{
    if (space->epochs.count)
        time = AUX_MAX(time, AUX_LAST(&space->epochs).time);
    return AUX_PUSH(&space->epochs, (struct aux_epoch){time});
}

bool aux_space_unmap(struct aux_space *space, enum aux_layer_name name, struct aux_catalog *catalog,
                     uint64_t time, uint64_t start, uint64_t end)
{
    struct aux_layer *layer = &space->layers[name];
    const struct aux_mapping *next = aux_live_next(&layer->live, start);
    if (!next || next->start >= end || start == end)
        return true;

    const size_t first = layer->dead.count;
    layer->stale = true;
    if (!start_epoch(space, time) || !aux_live_remove(&layer->live, start, end, &layer->dead))
        return false;
    for (size_t i = first; i < layer->dead.count; i++)
        layer->dead.items[i].died = present_epoch(space);
    const struct aux_mapping lowest = layer->dead.items[first], highest = AUX_LAST(&layer->dead);
    return revive(layer, catalog, &lowest, lowest.start, start) &&
           revive(layer, catalog, &highest, end, highest.end);
}

bool aux_space_map(struct aux_space *space, enum aux_layer_name name, struct aux_catalog *catalog,
                   uint64_t time, uint64_t start, const struct aux_region *region)
{
    /* The kernel reports a mapping again at each mprotect(). */
    struct aux_layer *layer = &space->layers[name];
    const struct aux_mapping *next = aux_live_next(&layer->live, start);
    if (next && next->start == start && next->region == region)
        return true;
    return aux_space_unmap(space, name, catalog, time, start, start + region->size) &&
           insert(layer, catalog, present_epoch(space), start, region);
}

bool aux_space_cover(struct aux_space *space, struct aux_catalog *catalog, uint64_t start,
                     const struct aux_region *region)
{
    const bool mapped = aux_space_map(space, AUX_MAPPED, catalog, 0, start, region);
    struct aux_mappings *dead = &space->layers[AUX_MAPPED].dead;
    catalog->quotas.used[AUX_QUOTA_MAPPINGS] -= dead->count;
    dead->count = 0;
    return mapped;
}

bool aux_space_exec(struct aux_space *space, struct aux_catalog *catalog, uint64_t time)
{
    if (!aux_space_unmap(space, AUX_MAPPED, catalog, time, 0, UINT64_MAX) ||
        !aux_space_unmap(space, AUX_GENERATED, catalog, time, 0, UINT64_MAX))
        return false;
    space->exec_epoch = present_epoch(space);
    return true;
}

bool aux_space_poke(struct aux_space *space, uint64_t time, uint64_t address,
                    struct aux_bytes before, struct aux_bytes after)
{
    for (size_t i = 0; i < AUX_LAYER_COUNT; i++)
        space->layers[i].stale = true;
    return start_epoch(space, time) &&
           aux_patches_add(&space->patches, present_epoch(space), address, before, after);
}

bool aux_space_inherit(struct aux_space *child, const struct aux_space *parent,
                       struct aux_catalog *catalog)
{
    for (size_t i = 0; i < AUX_LAYER_COUNT; i++)
        AUX_EACH (run, &parent->layers[i].live.runs)
            AUX_EACH (mapping, &run->mappings)
                if (!insert(&child->layers[i], catalog, 0, mapping->start, mapping->region))
                    return false;
    return true;
}

struct indexer {
    struct aux_layer *layer;
    const struct aux_patches *patches;
    struct aux_catalog *catalog;
};

/* Lists `part` at `start` for those of the epochs from `born` up to `died` that `whole` lived. */
static bool list_part(const struct indexer *indexer, const struct aux_mapping *whole,
                      uint64_t start, struct aux_region part, uint32_t born, uint32_t died)
{
    struct aux_mapping mapping = {.start = start,
                                  .end = start + part.size,
                                  .born = AUX_MAX(born, whole->born),
                                  .died = AUX_MIN(died, whole->died)};
    if (!part.size || mapping.born >= mapping.died)
        return true;
    mapping.region = aux_catalog_region(indexer->catalog, part);
    return mapping.region && AUX_PUSH(&indexer->layer->atlas.mappings, mapping);
}

static bool list_versions(const struct indexer *indexer, const struct aux_mapping *whole,
                          const struct aux_patch_site *site, uint64_t start, uint64_t end)
{
    struct aux_region part = part_of(whole, start, end);
    const struct aux_poke *pokes = site->pokes.items;
    indexer->layer->versions += (uint32_t)site->pokes.count + 1;
    if (!aux_quota_take(&indexer->catalog->quotas, AUX_QUOTA_VERSIONS, site->pokes.count + 1))
        return false;
    for (size_t done = 0; done <= site->pokes.count; done++) {
        part.version = (struct aux_code_version){site, start, done};
        if (!list_part(indexer, whole, start, part, done ? pokes[done - 1].epoch : 0,
                       done < site->pokes.count ? pokes[done].epoch : AUX_ANY_EPOCH))
            return false;
    }
    return true;
}

/* Blocks link to each other within a region, so each patched site is cut out as its own. */
static bool list_mapping(const struct indexer *indexer, const struct aux_mapping *whole)
{
    uint64_t at = whole->start;
    const struct aux_patch_site *site;
    while (at < whole->end && (site = aux_patches_next(indexer->patches, at)) &&
           site->start < whole->end) {
        const uint64_t start = AUX_MAX(at, site->start), end = AUX_MIN(site->end, whole->end);
        if (!list_part(indexer, whole, at, part_of(whole, at, start), 0, AUX_ANY_EPOCH) ||
            !list_versions(indexer, whole, site, start, end))
            return false;
        at = end;
    }
    return at == whole->start
               ? AUX_PUSH(&indexer->layer->atlas.mappings, *whole)
               : list_part(indexer, whole, at, part_of(whole, at, whole->end), 0, AUX_ANY_EPOCH);
}

static bool list_all(const struct indexer *indexer, const struct aux_mappings *mappings)
{
    AUX_EACH (mapping, mappings)
        if (!list_mapping(indexer, mapping))
            return false;
    return true;
}

static bool index_layer(struct aux_layer *layer, const struct aux_patches *patches,
                        struct aux_catalog *catalog)
{
    const struct indexer indexer = {layer, patches, catalog};
    catalog->quotas.used[AUX_QUOTA_VERSIONS] -= layer->versions;
    layer->versions = 0;
    layer->atlas.mappings.count = 0;
    AUX_EACH (run, &layer->live.runs)
        if (!list_all(&indexer, &run->mappings))
            return false;
    layer->stale = !list_all(&indexer, &layer->dead) || !aux_atlas_index(&layer->atlas);
    return !layer->stale;
}

bool aux_space_freeze(struct aux_space *space, struct aux_catalog *catalog)
{
    aux_patches_sort(&space->patches);
    for (size_t i = 0; i < AUX_LAYER_COUNT; i++)
        if (space->layers[i].stale && !index_layer(&space->layers[i], &space->patches, catalog)) {
            aux_atlas_deinit(&space->layers[i].atlas);
            space->layers[i].atlas = (struct aux_atlas){0};
            return false;
        }
    return true;
}

/* A generated function hides the memory under it, but not a file that is there in its absence. */
const struct aux_mapping *aux_space_find(const struct aux_space *space, uint32_t epoch,
                                         uint64_t address)
{
    const struct aux_mapping *mapped =
        aux_atlas_find(&space->layers[AUX_MAPPED].atlas, epoch, address);
    const struct aux_mapping *generated =
        aux_atlas_find(&space->layers[AUX_GENERATED].atlas, epoch, address);
    if (!generated || !mapped)
        return generated ? generated : mapped;
    const bool present = epoch == AUX_ANY_EPOCH ? generated->died > mapped->born
                                                : generated->born <= AUX_MAX(epoch, mapped->born);
    return present || aux_binary_is_anonymous(mapped->region->binary) ? generated : mapped;
}

/* One record of a file may have a build id where another has none. */
static bool are_different_files(const struct aux_binary *a, const struct aux_binary *b)
{
    if (a == b || aux_binary_is_anonymous(a) || aux_binary_is_anonymous(b))
        return false;
    return strcmp(aux_binary_path(a), aux_binary_path(b)) != 0 ||
           (aux_binary_build_id(a)->size && aux_binary_build_id(b)->size);
}

/* A trace mostly starts at an exec, so what the launcher had mapped is no rival to what follows. */
bool aux_space_is_contested(const struct aux_space *space, uint64_t address)
{
    const struct aux_layer *layer = &space->layers[AUX_MAPPED];
    const struct aux_mapping *last =
        layer->dead.count ? aux_atlas_find(&layer->atlas, AUX_ANY_EPOCH, address) : NULL;
    if (!last)
        return false;
    const struct aux_mappings *all = &layer->atlas.mappings;
    for (size_t i = AUX_RANK(all, start, address); i > 0 && all->items[i - 1].reach > address;
         i--) {
        const struct aux_mapping *rival = &all->items[i - 1];
        if (rival->end > address &&
            (rival->died > space->exec_epoch) == (last->died > space->exec_epoch) &&
            are_different_files(rival->region->binary, last->region->binary))
            return true;
    }
    return false;
}
