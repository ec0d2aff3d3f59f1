#include "sink/chain.h"
#include "sink/dump.h"
#include "sink/topa.h"

#include <inttypes.h>

/* Where in the buffer the next byte would have gone. */
struct cut {
    bool found;
    uint64_t offset;
    bool circular; /* The bytes after it are older trace, if they were ever written. */
};

static struct aux_error *check_entry(const struct aux_chain *chain)
{
    if (!chain->entry)
        return aux_chain_refuse(chain, "is empty, and no END or STOP comes before it");
    if (!(chain->entry & AUX_TOPA_END))
        return NULL;
    if (chain->entry & (AUX_TOPA_INT | AUX_TOPA_STOP))
        return aux_chain_refuse(chain, "has INT or STOP together with END");
    return chain->index ? NULL : aux_chain_refuse(chain, "is an END, which no table starts with");
}

/* Notes the cut if the registers point at the current entry. */
static struct aux_error *find_cut(const struct aux_chain *chain, const struct aux_pt_output *output,
                                  struct cut *cut)
{
    if (chain->table != output->base ||
        chain->index != (uint32_t)output->mask_ptrs >> AUX_PT_INDEX_SHIFT)
        return NULL;
    const uint64_t offset = output->mask_ptrs >> AUX_PT_OFFSET_SHIFT;
    const uint64_t size = chain->entry & AUX_TOPA_END ? 0 : aux_topa_region_size(chain->entry);
    /* After a STOP, the offset equals the size. */
    if (offset > size)
        return aux_chain_refuse(
            chain, "gives %#" PRIx64 " bytes, but the output offset is %#" PRIx64, size, offset);
    cut->found = true;
    cut->offset = chain->size + offset;
    return NULL;
}

/* A ring has a STOP wherever its reader is. Only one with nothing after it ends the buffer. */
static bool has_stopped_for_good(const struct aux_chain *chain)
{
    uint64_t next;
    return chain->entry & AUX_TOPA_STOP &&
           (!aux_memory_load(chain->memory, chain->table + chain->index * AUX_TOPA_ENTRY_SIZE,
                             AUX_TOPA_ENTRY_SIZE, &next) ||
            !next);
}

static struct aux_error *walk_tables(struct aux_chain *chain, const struct aux_pt_output *output,
                                     struct cut *cut)
{
    const uint64_t start = output->has_start ? output->start : output->base;
    AUX_TRY(aux_chain_enter(chain, start));
    while (!(cut->found && output->has_start) && !has_stopped_for_good(chain)) {
        AUX_TRY(aux_chain_load(chain, AUX_TOPA_RESERVED));
        AUX_TRY(check_entry(chain));
        AUX_TRY(find_cut(chain, output, cut));
        const uint64_t address = chain->entry & AUX_TOPA_ADDRESS;
        if (!(chain->entry & AUX_TOPA_END)) {
            AUX_TRY(aux_chain_add(chain, address, aux_topa_region_size(chain->entry)));
        } else if (address != start) {
            AUX_TRY(aux_chain_enter(chain, address));
        } else {
            cut->circular = true;
            break;
        }
    }
    if (cut->found)
        return NULL;
    return aux_error_create(AUX_ERROR_INPUT,
                            "the registers point at entry %" PRIu32
                            " of the ToPA table at %#" PRIx64 ", which the chain from %#" PRIx64
                            " does not reach",
                            (uint32_t)output->mask_ptrs >> AUX_PT_INDEX_SHIFT, output->base, start);
}

static struct aux_error *take_single_range(struct aux_chain *chain,
                                           const struct aux_pt_output *output, struct cut *cut)
{
    const uint64_t mask = (uint32_t)output->mask_ptrs | AUX_PT_LOWER_MASK;
    *cut = (struct cut){true, output->mask_ptrs >> AUX_PT_OFFSET_SHIFT, true};
    const char *fault = NULL;
    if (mask & (mask + 1))
        fault = "the mask is not contiguous";
    else if (output->base & mask)
        fault = "the base is not aligned to the size";
    else if (cut->offset > mask)
        fault = "the output offset is past the end";
    else if (output->has_start && output->start != output->base)
        fault = "it can start only at its base";
    if (fault)
        return aux_error_create(AUX_ERROR_INPUT,
                                "in the single range at %#" PRIx64 " with mask %#" PRIx64 ", %s",
                                output->base, mask, fault);
    return aux_chain_add_whole(chain, output->base, mask + 1);
}

static size_t leading_zeros(struct aux_bytes bytes)
{
    static const uint8_t zeros[256];
    size_t count = 0;
    while (bytes.size - count >= sizeof zeros &&
           memcmp(bytes.data + count, zeros, sizeof zeros) == 0)
        count += sizeof zeros;
    while (count < bytes.size && !bytes.data[count])
        count++;
    return count;
}

static void drop_leading_zeros(struct aux_ranges *ranges)
{
    size_t kept = 0;
    AUX_EACH (range, ranges) {
        const size_t zeros = kept ? 0 : leading_zeros(*range);
        if (zeros < range->size)
            ranges->items[kept++] = (struct aux_bytes){range->data + zeros, range->size - zeros};
    }
    ranges->count = kept;
}

struct aux_error *aux_pt_output_read(const struct aux_memory *memory,
                                     const struct aux_pt_output *output, struct aux_ranges *ranges)
{
    struct aux_chain chain = {.memory = memory, .title = "ToPA", .entry_size = AUX_TOPA_ENTRY_SIZE};
    struct cut cut = {0};
    struct aux_error *error = output->single_range ? take_single_range(&chain, output, &cut)
                                                   : walk_tables(&chain, output, &cut);
    if (!error)
        error = aux_chain_unroll(&chain, cut.offset, cut.circular && !output->has_start, ranges);
    aux_chain_deinit(&chain);
    drop_leading_zeros(ranges);
    return error;
}
