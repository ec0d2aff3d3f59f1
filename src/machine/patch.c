#include "machine/patch.h"

void aux_patches_deinit(struct aux_patches *patches)
{
    AUX_EACH (entry, &patches->sites)
        free(entry->site->pokes.items);
    free(patches->sites.items);
    aux_table_deinit(&patches->site_of_start);
    aux_arena_deinit(&patches->arena);
}

static struct aux_patch_site *site_at(struct aux_patches *patches, uint64_t start)
{
    struct aux_patch_site *site = aux_table_get(&patches->site_of_start, start);
    if (site)
        return site;
    site = aux_arena_alloc(&patches->arena, sizeof *site);
    if (!site)
        return NULL;
    *site = (struct aux_patch_site){.start = start, .end = start + AUX_SITE_SIZE};
    return AUX_PUSH(&patches->sites, (struct aux_site_entry){site->end, site}) &&
                   aux_table_put(&patches->site_of_start, start, site)
               ? site
               : NULL;
}

static bool keep(struct aux_patches *patches, struct aux_bytes *bytes)
{
    if (!bytes->size)
        return true;
    uint8_t *copy = aux_arena_alloc(&patches->arena, bytes->size);
    if (copy)
        bytes->data = memcpy(copy, bytes->data, bytes->size);
    return copy;
}

bool aux_patches_add(struct aux_patches *patches, uint32_t epoch, uint64_t address,
                     struct aux_bytes before, struct aux_bytes after)
{
    const uint64_t size = AUX_MAX(before.size, after.size);
    if (address > UINT64_MAX - AUX_SITE_SIZE - size)
        return true; /* No code lies in the last bytes of memory. */
    struct aux_poke poke = {address, before, after, epoch};
    if (!keep(patches, &poke.before) || !keep(patches, &poke.after))
        return false;
    const uint64_t first = address - AUX_MIN(address, AUX_SITE_OVERHANG);
    for (uint64_t at = first - first % AUX_SITE_SIZE; at < address + size; at += AUX_SITE_SIZE) {
        struct aux_patch_site *site = site_at(patches, at);
        if (!site || !AUX_PUSH(&site->pokes, poke))
            return false;
    }
    return true;
}

static int by_end(const void *a, const void *b)
{
    return AUX_COMPARE(((const struct aux_site_entry *)a)->end,
                       ((const struct aux_site_entry *)b)->end);
}

void aux_patches_sort(struct aux_patches *patches)
{
    if (patches->sorted < patches->sites.count)
        AUX_SORT(&patches->sites, by_end);
    patches->sorted = patches->sites.count;
}

const struct aux_patch_site *aux_patches_next(const struct aux_patches *patches, uint64_t address)
{
    const size_t index = AUX_RANK(&patches->sites, end, address);
    return index < patches->sites.count ? patches->sites.items[index].site : NULL;
}

/* Writes `bytes`, which start `offset` bytes into `code`, modulo 2^64, as far as they overlap. */
static void overlay(uint8_t *code, size_t size, uint64_t offset, struct aux_bytes bytes)
{
    const size_t skipped = offset < size ? 0 : -offset, at = offset + skipped;
    if (skipped < bytes.size)
        memcpy(code + at, bytes.data + skipped, AUX_MIN(bytes.size - skipped, size - at));
}

void aux_patch_code(const struct aux_code_version *version, uint8_t *code, size_t size)
{
    const struct aux_poke *pokes = version->site->pokes.items;
    for (size_t i = version->site->pokes.count; i-- > version->done;) {
        /* New code has no earlier bytes. It counts from the start, as a new mapping does. */
        overlay(code, size, pokes[i].address - version->address, pokes[i].after);
        overlay(code, size, pokes[i].address - version->address, pokes[i].before);
    }
    for (size_t i = 0; i < version->done; i++)
        overlay(code, size, pokes[i].address - version->address, pokes[i].after);
}
