#include "sink/sink.h"

#include "sink/layout.h"
#include "sink/topa.h"

#include <inttypes.h>

/* The most that a single range's mask, or an ETR's size register, can span. */
#define MAX_RING_SIZE (UINT64_C(1) << 32)

/* NULL for the kinds that are one plain range. */
static const struct aux_sink_layout *const layouts[] = {
    [AUX_SINK_TOPA] = &aux_topa_layout,
    [AUX_SINK_ETR_SG] = &aux_etr_sg_layout,
    [AUX_SINK_ETR_CATU] = &aux_catu_layout,
};

static _Atomic uint64_t *word_at(struct aux_window window, uint64_t address)
{
    return (_Atomic uint64_t *)(window.data + address);
}

uint64_t aux_sink_head(const struct aux_sink *sink, struct aux_window window)
{
    return atomic_load_explicit(word_at(window, sink->head), memory_order_acquire);
}

uint64_t aux_sink_oldest(struct aux_sink *sink)
{
    /* Unlike a load, this cannot be done before the caller's copy. */
    const uint64_t claimed = atomic_fetch_add(&sink->claimed, 0);
    return claimed > sink->size ? claimed - sink->size : 0;
}

/* The first region of the lap that starts at `position`. */
static struct aux_sink_region first_region(const struct aux_sink *sink, struct aux_window window,
                                           uint64_t position)
{
    struct aux_sink_region region = {
        .table = sink->base, .address = sink->base, .size = sink->size, .position = position};
    if (layouts[sink->kind])
        layouts[sink->kind]->load(window, &region);
    return region;
}

void aux_sink_advance(const struct aux_sink *sink, struct aux_window window,
                      struct aux_sink_region *region)
{
    region->position += region->size;
    region->index++;
    if (region->position % sink->size == 0)
        *region = first_region(sink, window, region->position);
    else
        layouts[sink->kind]->load(window, region);
}

struct aux_sink_region aux_sink_locate(const struct aux_sink *sink, struct aux_window window,
                                       uint64_t position)
{
    struct aux_sink_region region = first_region(sink, window, position - position % sink->size);
    while (aux_region_end(&region) <= position)
        aux_sink_advance(sink, window, &region);
    return region;
}

/* Works out where to interrupt and where to stop, from where the reader is now. */
static void arm(struct aux_sink *sink, struct aux_window window)
{
    if (sink->snapshot) {
        sink->stop = sink->wakeup = UINT64_MAX;
        return;
    }
    const bool topa = sink->kind == AUX_SINK_TOPA;
    const uint64_t head = aux_sink_head(sink, window);
    uint64_t tail = atomic_load_explicit(word_at(window, sink->tail), memory_order_acquire);
    tail = AUX_MIN(tail, head);
    /* ToPA interrupts at the end of a region, so a watermark inside this one is still to come. */
    const uint64_t passed = topa ? AUX_MAX(sink->region.position, tail) : head;
    const uint64_t wakeup = passed + sink->watermark - (passed - tail) % sink->watermark;
    sink->stop = AUX_MAX(tail + sink->size, head);
    sink->wakeup = AUX_MIN(wakeup, sink->stop);
    if (topa)
        aux_topa_place_marks(sink, window);
}

void aux_sink_resume(struct aux_sink *sink, struct aux_window window)
{
    sink->region = aux_sink_locate(sink, window, aux_sink_head(sink, window));
    if (sink->kind == AUX_SINK_TOPA)
        aux_topa_clear_marks(sink, window);
    arm(sink, window);
}

bool aux_sink_fits(struct aux_sink *sink, struct aux_window window, uint64_t size)
{
    const uint64_t head = aux_sink_head(sink, window);
    if (sink->stop - head < size)
        arm(sink, window);
    return sink->stop - head >= size;
}

struct aux_sink_room aux_sink_room(struct aux_sink *sink, struct aux_window window, size_t wanted)
{
    const uint64_t head = aux_sink_head(sink, window);
    if (head == sink->stop)
        arm(sink, window);
    const struct aux_sink_region *region = &sink->region;
    const uint64_t end = AUX_MIN(aux_region_end(region), sink->stop);
    const size_t size = AUX_MIN(wanted, end - head);
    /* Unlike a store, an exchange cannot be seen after the caller's bytes. */
    if (head + size > atomic_load_explicit(&sink->claimed, memory_order_relaxed))
        atomic_exchange(&sink->claimed, head + size);
    return (struct aux_sink_room){window.data + region->address + (head - region->position), size};
}

bool aux_sink_commit(struct aux_sink *sink, struct aux_window window, size_t size)
{
    const uint64_t head = aux_sink_head(sink, window) + size;
    atomic_store_explicit(word_at(window, sink->head), head, memory_order_release);
    if (head == aux_region_end(&sink->region))
        aux_sink_advance(sink, window, &sink->region);
    if (!size || head < sink->wakeup)
        return false;
    arm(sink, window);
    return true;
}

size_t aux_sink_write(struct aux_sink *sink, struct aux_window window, const void *data,
                      size_t size, bool *wake)
{
    size_t written = 0;
    while (written < size) {
        const struct aux_sink_room room = aux_sink_room(sink, window, size - written);
        if (!room.size)
            break;
        memcpy(room.data, (const uint8_t *)data + written, room.size);
        written += room.size;
        if (aux_sink_commit(sink, window, room.size))
            *wake = true;
    }
    return written;
}

uint64_t aux_sink_table_size(enum aux_sink_kind kind, uint64_t size)
{
    if (!layouts[kind])
        return 0;
    const uint64_t span = layouts[kind]->pages_per_table * AUX_SINK_PAGE;
    return (size + span - 1) / span * AUX_SINK_PAGE;
}

static struct aux_error *check_place(struct aux_window window, const char *what, uint64_t address,
                                     uint64_t size, uint64_t alignment)
{
    if (address % alignment || address > window.size || size > window.size - address)
        return aux_error_create(AUX_ERROR_USAGE,
                                "the sink's %s at %#" PRIx64 " must be aligned to %" PRIu64
                                " bytes, and within its memory",
                                what, address, alignment);
    return NULL;
}

/* Address 0 is kept free, so that an entry of all zeros is an unused one. */
static struct aux_error *check_pages(struct aux_window window, const char *what, uint64_t address,
                                     uint64_t size)
{
    if (!address)
        return aux_error_create(AUX_ERROR_USAGE, "the sink's %s cannot be at address 0", what);
    return check_place(window, what, address, size, AUX_SINK_PAGE);
}

static struct aux_error *check_shape(const struct aux_sink_setup *setup)
{
    const uint64_t size = setup->size;
    const char *rule = NULL;
    if (!size || size % AUX_SINK_PAGE || size > MAX_RING_SIZE)
        rule = "a ring is whole pages, up to 4 GiB";
    else if (setup->pages && !layouts[setup->kind])
        rule = "scattered pages need tables";
    else if (setup->kind == AUX_SINK_TOPA && !setup->snapshot && size == AUX_SINK_PAGE)
        rule = "ToPA stops between regions, so it needs two pages";
    else if (setup->kind == AUX_SINK_SINGLE_RANGE && !setup->snapshot)
        rule = "a single range cannot stop, so it is for snapshots only";
    else if (setup->kind == AUX_SINK_SINGLE_RANGE && (size | setup->data) & (size - 1))
        rule = "a single range is a power of two, aligned to its size";
    return rule ? aux_error_create(AUX_ERROR_USAGE, "cannot make a sink of %" PRIu64 " bytes: %s",
                                   size, rule)
                : NULL;
}

static struct aux_error *check_setup(struct aux_window window, const struct aux_sink_setup *setup)
{
    AUX_TRY(check_shape(setup));
    AUX_TRY(check_place(window, "head", setup->head, sizeof(uint64_t), sizeof(uint64_t)));
    AUX_TRY(check_place(window, "tail", setup->tail, sizeof(uint64_t), sizeof(uint64_t)));
    for (uint64_t page = 0; page < setup->size / AUX_SINK_PAGE; page++)
        AUX_TRY(check_pages(window, "page", aux_setup_page(setup, page), AUX_SINK_PAGE));
    const uint64_t table_size = aux_sink_table_size(setup->kind, setup->size);
    return table_size ? check_pages(window, "tables", setup->tables, table_size) : NULL;
}

struct aux_error *aux_sink_init(struct aux_sink *sink, struct aux_window window,
                                const struct aux_sink_setup *setup)
{
    AUX_TRY(check_setup(window, setup));
    const struct aux_sink_layout *layout = layouts[setup->kind];
    *sink = (struct aux_sink){
        .kind = setup->kind,
        .snapshot = setup->snapshot,
        .size = setup->size,
        .watermark = setup->watermark ? AUX_MIN(setup->watermark, setup->size) : setup->size / 2,
        .base = layout ? setup->tables : setup->data,
        .head = setup->head,
        .tail = setup->tail,
    };
    if (layout) {
        memset(window.data + setup->tables, 0, aux_sink_table_size(setup->kind, setup->size));
        layout->build(window, setup);
    }
    atomic_store(word_at(window, sink->head), 0);
    atomic_store(word_at(window, sink->tail), 0);
    aux_sink_resume(sink, window);
    return NULL;
}
