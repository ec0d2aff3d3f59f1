#include "sink/topa.h"

#include "sink/dump.h"
#include "sink/layout.h"

enum {
    REGIONS_PER_TABLE = AUX_SINK_PAGE / AUX_TOPA_ENTRY_SIZE - 1, /* The last entry is an END. */
    DEFAULT_REGIONS = 8,
};

static uint64_t entry_address(uint64_t table, uint64_t index)
{
    return table + index * AUX_TOPA_ENTRY_SIZE;
}

static uint64_t load_entry(struct aux_window window, uint64_t address)
{
    return aux_window_load(window, address, AUX_TOPA_ENTRY_SIZE);
}

static void store_entry(struct aux_window window, uint64_t address, uint64_t entry)
{
    aux_window_store(window, address, AUX_TOPA_ENTRY_SIZE, entry);
}

/* The largest region, as a power of two of pages, that is contiguous and aligned to its size. */
static uint64_t region_order(const struct aux_sink_setup *setup, uint64_t page)
{
    const uint64_t wanted = setup->max_region ? setup->max_region : setup->size / DEFAULT_REGIONS;
    const uint64_t address = aux_setup_page(setup, page);
    uint64_t most = AUX_MIN(wanted, setup->size - page * AUX_SINK_PAGE);
    most = AUX_MIN(most, AUX_TOPA_MAX_REGION);
    most = AUX_MIN(most, address & -address);

    uint64_t run = 1;
    while (run < most / AUX_SINK_PAGE &&
           aux_setup_page(setup, page + run) == address + run * AUX_SINK_PAGE)
        run++;
    return (uint64_t)(63 - __builtin_clzll(run));
}

static void build(struct aux_window window, const struct aux_sink_setup *setup)
{
    uint64_t table = setup->tables, index = 0;
    for (uint64_t page = 0; page < setup->size / AUX_SINK_PAGE;) {
        if (index == REGIONS_PER_TABLE) {
            store_entry(window, entry_address(table, index),
                        (table + AUX_SINK_PAGE) | AUX_TOPA_END);
            table += AUX_SINK_PAGE;
            index = 0;
        }
        const uint64_t order = region_order(setup, page);
        store_entry(window, entry_address(table, index++),
                    aux_setup_page(setup, page) | order << AUX_TOPA_SIZE_SHIFT);
        page += UINT64_C(1) << order;
    }
    store_entry(window, entry_address(table, index), setup->tables | AUX_TOPA_END);
}

static void load(struct aux_window window, struct aux_sink_region *region)
{
    uint64_t entry = load_entry(window, entry_address(region->table, region->index));
    if (entry & AUX_TOPA_END) {
        region->table = entry & AUX_TOPA_ADDRESS;
        region->index = 0;
        entry = load_entry(window, region->table);
    }
    region->address = entry & AUX_TOPA_ADDRESS;
    region->size = aux_topa_region_size(entry);
}

const struct aux_sink_layout aux_topa_layout = {REGIONS_PER_TABLE, build, load};

static void mark(struct aux_window window, uint64_t address, uint64_t marks)
{
    if (address)
        store_entry(window, address, load_entry(window, address) | marks);
}

static void unmark(struct aux_window window, uint64_t address)
{
    const uint64_t marks = AUX_TOPA_INT | AUX_TOPA_STOP;
    if (address)
        store_entry(window, address, load_entry(window, address) & ~marks);
}

void aux_topa_place_marks(struct aux_sink *sink, struct aux_window window)
{
    unmark(window, sink->stop_entry);
    unmark(window, sink->int_entry);
    sink->stop_entry = sink->int_entry = 0;

    const uint64_t limit = sink->stop, wakeup = sink->wakeup;
    struct aux_sink_region region = sink->region;
    sink->stop = sink->wakeup = aux_sink_head(sink, window);
    for (; aux_region_end(&region) <= limit; aux_sink_advance(sink, window, &region)) {
        sink->stop = aux_region_end(&region);
        sink->stop_entry = entry_address(region.table, region.index);
        if (region.position < wakeup) {
            sink->wakeup = sink->stop;
            sink->int_entry = sink->stop_entry;
        }
    }
    mark(window, sink->int_entry, AUX_TOPA_INT);
    mark(window, sink->stop_entry, AUX_TOPA_INT | AUX_TOPA_STOP);
}

void aux_topa_clear_marks(struct aux_sink *sink, struct aux_window window)
{
    for (struct aux_sink_region region = aux_sink_locate(sink, window, 0);
         region.position < sink->size; aux_sink_advance(sink, window, &region))
        unmark(window, entry_address(region.table, region.index));
    sink->stop_entry = sink->int_entry = 0;
}

struct aux_pt_output aux_sink_pt_output(const struct aux_sink *sink, struct aux_window window)
{
    const uint64_t head = aux_sink_head(sink, window);
    const struct aux_sink_region region = aux_sink_locate(sink, window, head);
    const bool single_range = sink->kind == AUX_SINK_SINGLE_RANGE;
    const uint64_t mask = single_range ? sink->size - 1 : region.index << AUX_PT_INDEX_SHIFT;
    return (struct aux_pt_output){
        .base = region.table,
        .mask_ptrs = (head - region.position) << AUX_PT_OFFSET_SHIFT | mask | AUX_PT_LOWER_MASK,
        .single_range = single_range,
        .has_start = head < sink->size,
        .start = sink->base,
    };
}
