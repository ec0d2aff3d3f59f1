#include "machine/catalog.h"

void aux_catalog_deinit(struct aux_catalog *catalog)
{
    AUX_EACH (binary, &catalog->binaries)
        aux_binary_destroy(*binary);
    free(catalog->binaries.items);
    aux_table_deinit(&catalog->binary_table);
    aux_table_deinit(&catalog->region_table);
    aux_arena_deinit(&catalog->arena);
}

/* In both tables, an object whose hash is taken by another moves on to the next key. */

static bool is_same_binary(const struct aux_wanted_file *a, const struct aux_wanted_file *b)
{
    return a->kind == b->kind && a->owner == b->owner && a->start == b->start &&
           a->size == b->size && strcmp(a->path, b->path) == 0 &&
           aux_build_id_equal(&a->build_id, &b->build_id) &&
           (a->map_path && b->map_path ? strcmp(a->map_path, b->map_path) == 0
                                       : a->map_path == b->map_path);
}

static uint64_t hash_binary(const struct aux_wanted_file *wanted)
{
    const char *map = wanted->map_path ? wanted->map_path : "";
    const uint64_t identity[] = {aux_hash_file(wanted->path, wanted->owner, &wanted->build_id),
                                 aux_hash_bytes(map, strlen(map)), wanted->kind, wanted->start,
                                 wanted->size};
    return aux_hash_bytes(identity, sizeof identity);
}

struct aux_binary *aux_catalog_binary(struct aux_catalog *catalog,
                                      const struct aux_wanted_file *wanted)
{
    uint64_t key = hash_binary(wanted);
    struct aux_binary *binary;
    for (; (binary = aux_table_get(&catalog->binary_table, key)); key++)
        if (is_same_binary(aux_binary_wanted(binary), wanted))
            return binary;

    if (!AUX_RESERVE(&catalog->binaries, 1))
        return NULL;
    struct aux_wanted_file own = *wanted;
    own.shortage = &catalog->shortage;
    binary = aux_binary_create(&own);
    if (!binary)
        return NULL;
    catalog->binaries.items[catalog->binaries.count++] = binary;
    return aux_table_put(&catalog->binary_table, key, binary) ? binary : NULL;
}

static bool is_same_region(const struct aux_region *a, const struct aux_region *b)
{
    return a->binary == b->binary && a->file_offset == b->file_offset && a->size == b->size &&
           a->name == b->name && a->version.site == b->version.site &&
           a->version.done == b->version.done;
}

const struct aux_region *aux_catalog_region(struct aux_catalog *catalog, struct aux_region wanted)
{
    if (!wanted.name)
        wanted.name = aux_binary_name(wanted.binary);
    const uint64_t identity[] = {
        (uintptr_t)wanted.binary,       wanted.file_offset, wanted.size, (uintptr_t)wanted.name,
        (uintptr_t)wanted.version.site, wanted.version.done};
    uint64_t key = aux_hash_bytes(identity, sizeof identity);
    struct aux_region *region;
    for (; (region = aux_table_get(&catalog->region_table, key)); key++)
        if (is_same_region(region, &wanted))
            return region;

    region = aux_arena_alloc(&catalog->arena, sizeof *region);
    if (!region)
        return NULL;
    *region = wanted;
    region->index = catalog->region_count++;
    return aux_table_put(&catalog->region_table, key, region) ? region : NULL;
}
