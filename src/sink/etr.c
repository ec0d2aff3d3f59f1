#include "sink/etr.h"

#include "sink/dump.h"
#include "sink/layout.h"

enum {
    SG_PAGES_PER_TABLE = AUX_SINK_PAGE / AUX_SG_ENTRY_SIZE - 1, /* The last entry is a link. */
    CATU_INPUT_ADDRESS = 1 << 20, /* Where the ring starts for the ETR. Any megabyte would do. */
};

static void build_sg(struct aux_window window, const struct aux_sink_setup *setup)
{
    const uint64_t pages = setup->size / AUX_SINK_PAGE;
    uint64_t at = setup->tables;
    for (uint64_t page = 0; page < pages; page++, at += AUX_SG_ENTRY_SIZE) {
        const uint64_t type = page + 1 == pages ? AUX_SG_LAST : AUX_SG_NORMAL;
        const uint64_t next = at + AUX_SG_ENTRY_SIZE;
        if (next % AUX_SINK_PAGE == 0 && type != AUX_SG_LAST) {
            aux_window_store(window, at, AUX_SG_ENTRY_SIZE, aux_sg_entry(next, AUX_SG_LINK));
            at = next;
        }
        aux_window_store(window, at, AUX_SG_ENTRY_SIZE,
                         aux_sg_entry(aux_setup_page(setup, page), type));
    }
}

static uint64_t sg_entry(struct aux_window window, uint64_t table, uint64_t index)
{
    return aux_window_load(window, table + index * AUX_SG_ENTRY_SIZE, AUX_SG_ENTRY_SIZE);
}

static void load_sg(struct aux_window window, struct aux_sink_region *region)
{
    uint64_t entry = sg_entry(window, region->table, region->index);
    if ((entry & AUX_SG_TYPE) == AUX_SG_LINK) {
        region->table = aux_sg_address(entry);
        region->index = 0;
        entry = sg_entry(window, region->table, 0);
    }
    region->address = aux_sg_address(entry);
    region->size = AUX_SINK_PAGE;
}

const struct aux_sink_layout aux_etr_sg_layout = {SG_PAGES_PER_TABLE, build_sg, load_sg};

static void store_catu(struct aux_window window, uint64_t table, uint64_t index, uint64_t address)
{
    aux_window_store(window, table + index * AUX_CATU_ENTRY_SIZE, AUX_CATU_ENTRY_SIZE,
                     address | AUX_CATU_VALID);
}

static void build_catu(struct aux_window window, const struct aux_sink_setup *setup)
{
    for (uint64_t page = 0; page < setup->size / AUX_SINK_PAGE; page++) {
        const uint64_t table = setup->tables + page / AUX_CATU_PAGES * AUX_SINK_PAGE;
        if (page && page % AUX_CATU_PAGES == 0) {
            store_catu(window, table - AUX_SINK_PAGE, AUX_CATU_NEXT, table);
            store_catu(window, table, AUX_CATU_PREVIOUS, table - AUX_SINK_PAGE);
        }
        store_catu(window, table, page % AUX_CATU_PAGES, aux_setup_page(setup, page));
    }
}

static uint64_t catu_target(struct aux_window window, uint64_t table, uint64_t index)
{
    return aux_catu_address(
        aux_window_load(window, table + index * AUX_CATU_ENTRY_SIZE, AUX_CATU_ENTRY_SIZE));
}

static void load_catu(struct aux_window window, struct aux_sink_region *region)
{
    if (region->index == AUX_CATU_PAGES) {
        region->table = catu_target(window, region->table, AUX_CATU_NEXT);
        region->index = 0;
    }
    region->address = catu_target(window, region->table, region->index);
    region->size = AUX_SINK_PAGE;
}

const struct aux_sink_layout aux_catu_layout = {AUX_CATU_PAGES, build_catu, load_catu};

struct aux_etr_output aux_sink_etr_output(const struct aux_sink *sink, struct aux_window window)
{
    const uint64_t head = aux_sink_head(sink, window);
    const struct aux_sink_region region = aux_sink_locate(sink, window, head);
    struct aux_etr_output output = {.kind = sink->kind,
                                    .base = sink->base,
                                    .size = sink->size,
                                    .write_pointer = region.address + (head - region.position),
                                    .full = head >= sink->size};
    if (sink->kind == AUX_SINK_ETR_CATU) {
        output.catu_table = sink->base;
        output.base = CATU_INPUT_ADDRESS;
        output.write_pointer = CATU_INPUT_ADDRESS + head % sink->size;
    }
    return output;
}
