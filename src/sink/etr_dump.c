#include "sink/barrier.h"
#include "sink/chain.h"
#include "sink/dump.h"
#include "sink/etr.h"

#include <inttypes.h>

const uint8_t aux_barrier_frame[AUX_FRAME_SIZE] = {0xff, 0xff, 0xff, 0x7f, 0xff, 0xff, 0xff, 0x7f,
                                                   0xff, 0xff, 0xff, 0x7f, 0xff, 0xff, 0xff, 0x7f};

static struct aux_error *check_geometry(const struct aux_etr_output *output, uint64_t alignment)
{
    if (output->size && (output->base | output->size) % alignment == 0)
        return NULL;
    return aux_error_create(AUX_ERROR_INPUT,
                            "the ETR buffer of %#" PRIx64 " bytes at %#" PRIx64
                            " is empty, or not aligned to %" PRIu64 " bytes",
                            output->size, output->base, alignment);
}

static struct aux_error *walk_sg(struct aux_chain *chain, const struct aux_etr_output *output)
{
    chain->title = "scatter-gather";
    chain->entry_size = AUX_SG_ENTRY_SIZE;
    AUX_TRY(aux_chain_enter(chain, output->base));
    for (uint64_t type = 0; type != AUX_SG_LAST;) {
        AUX_TRY(aux_chain_load(chain, AUX_SG_RESERVED));
        type = chain->entry & AUX_SG_TYPE;
        if (!type)
            return aux_chain_refuse(chain, "has the reserved type 0");
        const uint64_t address = aux_sg_address(chain->entry);
        AUX_TRY(type == AUX_SG_LINK ? aux_chain_enter(chain, address)
                                    : aux_chain_add(chain, address, AUX_SINK_PAGE));
    }
    return NULL;
}

static struct aux_error *load_catu(struct aux_chain *chain)
{
    AUX_TRY(aux_chain_load(chain, AUX_CATU_RESERVED));
    return chain->entry & AUX_CATU_VALID ? NULL : aux_chain_refuse(chain, "is not valid");
}

static struct aux_error *walk_catu(struct aux_chain *chain, const struct aux_etr_output *output)
{
    chain->title = "CATU";
    chain->entry_size = AUX_CATU_ENTRY_SIZE;
    AUX_TRY(check_geometry(output, AUX_SINK_PAGE));
    AUX_TRY(aux_chain_enter(chain, output->catu_table));
    chain->index = output->base / AUX_SINK_PAGE % AUX_CATU_PAGES;
    while (chain->size < output->size) {
        if (chain->index == AUX_CATU_PAGES) {
            chain->index = AUX_CATU_NEXT;
            AUX_TRY(load_catu(chain));
            AUX_TRY(aux_chain_enter(chain, aux_catu_address(chain->entry)));
        }
        AUX_TRY(load_catu(chain));
        AUX_TRY(aux_chain_add(chain, aux_catu_address(chain->entry), AUX_SINK_PAGE));
    }
    return NULL;
}

static struct aux_error *gather(struct aux_chain *chain, const struct aux_etr_output *output)
{
    if (output->kind == AUX_SINK_ETR_SG)
        return walk_sg(chain, output);
    if (output->kind == AUX_SINK_ETR_CATU)
        return walk_catu(chain, output);
    AUX_TRY(check_geometry(output, sizeof(uint32_t)));
    return aux_chain_add_whole(chain, output->base, output->size);
}

/* At least the buffer's size, if the write pointer is not in the buffer. */
static uint64_t write_offset(const struct aux_chain *chain, const struct aux_etr_output *output)
{
    if (output->kind != AUX_SINK_ETR_SG)
        return output->write_pointer - output->base;
    uint64_t offset = 0;
    AUX_EACH (region, &chain->regions) {
        if (output->write_pointer - region->address < region->size)
            return offset + (output->write_pointer - region->address);
        offset += region->size;
    }
    return offset;
}

static struct aux_error *unroll(const struct aux_chain *chain, const struct aux_etr_output *output,
                                struct aux_ranges *ranges)
{
    const uint64_t offset = write_offset(chain, output);
    if (offset >= chain->size)
        return aux_error_create(AUX_ERROR_INPUT,
                                "the ETR's write pointer %#" PRIx64 " is not in its buffer",
                                output->write_pointer);
    if (output->full)
        AUX_TRY_ALLOC(AUX_PUSH(ranges, (struct aux_bytes){aux_barrier_frame, AUX_FRAME_SIZE}));
    return aux_chain_unroll(chain, offset, output->full, ranges);
}

struct aux_error *aux_etr_output_read(const struct aux_memory *memory,
                                      const struct aux_etr_output *output,
                                      struct aux_ranges *ranges)
{
    struct aux_chain chain = {.memory = memory};
    struct aux_error *error = gather(&chain, output);
    if (!error)
        error = unroll(&chain, output, ranges);
    aux_chain_deinit(&chain);
    return error;
}
