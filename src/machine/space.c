#include "machine/space.h"

void aux_space_deinit(struct aux_space *space)
{
    for (size_t i = 0; i < AUX_LAYER_COUNT; i++) {
        free(space->layers[i].live.items);
        free(space->layers[i].dead.items);
        free(space->layers[i].index.items);
    }
    free(space->epochs.items);
    aux_patches_deinit(&space->patches);
}

static uint32_t present_epoch(const struct aux_space *space)
{
    return (uint32_t)space->epochs.count;
}

/* Live mappings do not overlap, so they are sorted by their ends too. */
static size_t first_ending_after(const struct aux_layer *layer, uint64_t address)
{
    return AUX_RANK(&layer->live, end, address);
}

static bool insert(struct aux_layer *layer, uint32_t epoch, uint64_t start,
                   const struct aux_region *region)
{
    if (!region || !AUX_RESERVE(&layer->live, 1))
        return false;
    const size_t index = first_ending_after(layer, start);
    struct aux_mapping *slot = &layer->live.items[index];
    memmove(slot + 1, slot, (layer->live.count++ - index) * sizeof *slot);
    *slot = (struct aux_mapping){.start = start,
                                 .end = start + region->size,
                                 .region = region,
                                 .born = epoch,
                                 .died = AUX_ANY_EPOCH};
    layer->stale = true;
    return true;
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
    return start >= end ||
           insert(layer, dead->died, start, aux_catalog_region(catalog, part_of(dead, start, end)));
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
    const size_t first = first_ending_after(layer, start);
    size_t past = first;
    while (past < layer->live.count && layer->live.items[past].start < end)
        past++;
    if (past == first)
        return true;

    if (!start_epoch(space, time))
        return false;
    layer->stale = true;
    struct aux_mapping *live = layer->live.items;
    for (size_t i = first; i < past; i++) {
        live[i].died = present_epoch(space);
        if (!AUX_PUSH(&layer->dead, live[i]))
            return false;
    }
    const struct aux_mapping lowest = live[first];
    const struct aux_mapping highest = live[past - 1];
    memmove(live + first, live + past, (layer->live.count - past) * sizeof *live);
    layer->live.count -= past - first;
    return revive(layer, catalog, &lowest, lowest.start, start) &&
           revive(layer, catalog, &highest, end, highest.end);
}

bool aux_space_map(struct aux_space *space, enum aux_layer_name name, struct aux_catalog *catalog,
                   uint64_t time, uint64_t start, const struct aux_region *region)
{
    /* The kernel reports a mapping again at each mprotect(). */
    struct aux_layer *layer = &space->layers[name];
    const size_t index = first_ending_after(layer, start);
    if (index < layer->live.count && layer->live.items[index].start == start &&
        layer->live.items[index].region == region)
        return true;
    return aux_space_unmap(space, name, catalog, time, start, start + region->size) &&
           insert(layer, present_epoch(space), start, region);
}

bool aux_space_cover(struct aux_space *space, struct aux_catalog *catalog, uint64_t start,
                     const struct aux_region *region)
{
    const bool mapped = aux_space_map(space, AUX_MAPPED, catalog, 0, start, region);
    space->layers[AUX_MAPPED].dead.count = 0;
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

bool aux_space_inherit(struct aux_space *child, const struct aux_space *parent)
{
    for (size_t i = 0; i < AUX_LAYER_COUNT; i++)
        AUX_EACH (mapping, &parent->layers[i].live)
            if (!insert(&child->layers[i], 0, mapping->start, mapping->region))
                return false;
    return true;
}

struct indexer {
    struct aux_mappings *index;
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
    return mapping.region && AUX_PUSH(indexer->index, mapping);
}

static bool list_versions(const struct indexer *indexer, const struct aux_mapping *whole,
                          const struct aux_patch_site *site, uint64_t start, uint64_t end)
{
    struct aux_region part = part_of(whole, start, end);
    const struct aux_poke *pokes = site->pokes.items;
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
               ? AUX_PUSH(indexer->index, *whole)
               : list_part(indexer, whole, at, part_of(whole, at, whole->end), 0, AUX_ANY_EPOCH);
}

static int by_start(const void *a, const void *b)
{
    return AUX_COMPARE(((const struct aux_mapping *)a)->start,
                       ((const struct aux_mapping *)b)->start);
}

static bool index_layer(struct aux_layer *layer, const struct aux_patches *patches,
                        struct aux_catalog *catalog)
{
    const struct indexer indexer = {&layer->index, patches, catalog};
    layer->index.count = 0;
    AUX_EACH (mapping, &layer->live)
        if (!list_mapping(&indexer, mapping))
            return false;
    AUX_EACH (mapping, &layer->dead)
        if (!list_mapping(&indexer, mapping))
            return false;
    if (layer->dead.count)
        AUX_SORT(&layer->index, by_start);
    uint64_t reach = 0;
    AUX_EACH (mapping, &layer->index)
        mapping->reach = reach = AUX_MAX(reach, mapping->end);
    layer->stale = false;
    return true;
}

bool aux_space_freeze(struct aux_space *space, struct aux_catalog *catalog)
{
    for (size_t i = 0; i < AUX_LAYER_COUNT; i++)
        if (space->layers[i].stale && !index_layer(&space->layers[i], &space->patches, catalog))
            return false;
    return true;
}

static const struct aux_mapping *find_in(const struct aux_mappings *index, uint32_t epoch,
                                         uint64_t address)
{
    const struct aux_mapping *best = NULL;
    for (size_t i = AUX_RANK(index, start, address); i > 0; i--) {
        const struct aux_mapping *mapping = &index->items[i - 1];
        if (mapping->reach <= address)
            break;
        if (mapping->end <= address)
            continue;
        if (epoch == AUX_ANY_EPOCH ? !best || mapping->born > best->born
                                   : mapping->died > epoch && (!best || mapping->born < best->born))
            best = mapping;
    }
    return best;
}

/* A generated function hides the memory under it, but not a file that is there in its absence. */
const struct aux_mapping *aux_space_find(const struct aux_space *space, uint32_t epoch,
                                         uint64_t address)
{
    const struct aux_mapping *mapped = find_in(&space->layers[AUX_MAPPED].index, epoch, address);
    const struct aux_mapping *generated =
        find_in(&space->layers[AUX_GENERATED].index, epoch, address);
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
        layer->dead.count ? find_in(&layer->index, AUX_ANY_EPOCH, address) : NULL;
    if (!last)
        return false;
    for (size_t i = AUX_RANK(&layer->index, start, address);
         i > 0 && layer->index.items[i - 1].reach > address; i--) {
        const struct aux_mapping *rival = &layer->index.items[i - 1];
        if (rival->end > address &&
            (rival->died > space->exec_epoch) == (last->died > space->exec_epoch) &&
            are_different_files(rival->region->binary, last->region->binary))
            return true;
    }
    return false;
}
