#include "sink/chain.h"

#include "sink/sink.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

void aux_chain_deinit(struct aux_chain *chain)
{
    aux_table_deinit(&chain->tables_seen);
    free(chain->regions.items);
}

struct aux_error *aux_chain_refuse(const struct aux_chain *chain, const char *format, ...)
{
    char fault[160];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault, sizeof fault, format, arguments);
    va_end(arguments);
    return aux_error_create(AUX_ERROR_INPUT,
                            "entry %" PRIu64 " of the %s table at %#" PRIx64 " (%#" PRIx64 ") %s",
                            chain->index, chain->title, chain->table, chain->entry, fault);
}

static struct aux_error *check_first(const struct aux_chain *chain, uint64_t table)
{
    if (table % AUX_SINK_PAGE == 0)
        return NULL;
    return aux_error_create(AUX_ERROR_INPUT, "the %s table at %#" PRIx64 " is not aligned to 4 KiB",
                            chain->title, table);
}

static struct aux_error *check_link(const struct aux_chain *chain, uint64_t table)
{
    if (!aux_memory_holds(chain->memory, table, chain->entry_size))
        return aux_chain_refuse(chain, "links to %#" PRIx64 ", outside the image", table);
    if (aux_table_get(&chain->tables_seen, table))
        return aux_chain_refuse(
            chain, "links back to the table at %#" PRIx64 ", in a cycle with no way out", table);
    if (chain->tables_seen.count == AUX_CHAIN_MAX_REGIONS)
        return aux_chain_refuse(chain, "makes the chain too long: over %d tables",
                                AUX_CHAIN_MAX_REGIONS);
    return NULL;
}

struct aux_error *aux_chain_enter(struct aux_chain *chain, uint64_t table)
{
    AUX_TRY(chain->tables_seen.count ? check_link(chain, table) : check_first(chain, table));
    AUX_TRY_ALLOC(aux_table_put(&chain->tables_seen, table, chain));
    chain->table = table;
    chain->index = 0;
    return NULL;
}

struct aux_error *aux_chain_load(struct aux_chain *chain, uint64_t reserved)
{
    if (!aux_memory_load(chain->memory, chain->table + chain->index * chain->entry_size,
                         chain->entry_size, &chain->entry))
        return aux_error_create(AUX_ERROR_INPUT,
                                "entry %" PRIu64 " of the %s table at %#" PRIx64
                                " is outside the image",
                                chain->index, chain->title, chain->table);
    if (chain->entry & reserved)
        return aux_chain_refuse(chain, "has the reserved bits %#" PRIx64 " set",
                                chain->entry & reserved);
    return NULL;
}

static struct aux_error *push_region(struct aux_chain *chain, uint64_t address, uint64_t size)
{
    AUX_TRY_ALLOC(AUX_PUSH(&chain->regions, (struct aux_chain_region){address, size}));
    chain->size += size;
    chain->index++;
    return NULL;
}

struct aux_error *aux_chain_add(struct aux_chain *chain, uint64_t address, uint64_t size)
{
    if (address % size)
        return aux_chain_refuse(
            chain, "gives a region of %#" PRIx64 " bytes that is not aligned to its size", size);
    if (!aux_memory_holds(chain->memory, address, size))
        return aux_chain_refuse(
            chain, "gives %#" PRIx64 " bytes at %#" PRIx64 ", outside the image", size, address);
    if (size > chain->memory->size - chain->size)
        return aux_chain_refuse(chain, "makes the chain too long: larger than the whole image");
    if (chain->regions.count == AUX_CHAIN_MAX_REGIONS)
        return aux_chain_refuse(chain, "makes the chain too long: over %d regions",
                                AUX_CHAIN_MAX_REGIONS);
    return push_region(chain, address, size);
}

struct aux_error *aux_chain_add_whole(struct aux_chain *chain, uint64_t address, uint64_t size)
{
    if (size > chain->memory->size || !aux_memory_holds(chain->memory, address, size))
        return aux_error_create(
            AUX_ERROR_INPUT,
            "the buffer of %#" PRIx64 " bytes at %#" PRIx64 " is outside the image", size, address);
    return push_region(chain, address, size);
}

static bool append_between(const struct aux_chain *chain, uint64_t from, uint64_t to,
                           struct aux_ranges *ranges)
{
    uint64_t offset = 0;
    AUX_EACH (region, &chain->regions) {
        const uint64_t begin = AUX_MAX(from, offset), end = AUX_MIN(to, offset + region->size);
        if (begin < end && !aux_memory_append(chain->memory, region->address + (begin - offset),
                                              end - begin, ranges))
            return false;
        offset += region->size;
    }
    return true;
}

struct aux_error *aux_chain_unroll(const struct aux_chain *chain, uint64_t offset, bool wrapped,
                                   struct aux_ranges *ranges)
{
    AUX_TRY_ALLOC(!wrapped || append_between(chain, offset, chain->size, ranges));
    AUX_TRY_ALLOC(append_between(chain, 0, offset, ranges));
    return NULL;
}
