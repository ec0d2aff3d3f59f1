#include "export/location.h"

#include "export/place.h"

enum {
    MAX_TEXT = 4 << 20 /* Past this, the cache starts again. */
};

static const size_t SLOTS_SIZE = sizeof(struct aux_location) << AUX_LOCATION_BITS;

bool aux_locations_init(struct aux_locations *locations, bool with_symbols)
{
    *locations = (struct aux_locations){.slots = aux_alloc_scattered(SLOTS_SIZE),
                                        .with_symbols = with_symbols};
    if (locations->slots)
        memset(locations->slots, 0, SLOTS_SIZE);
    return locations->slots;
}

static void drop_names(struct aux_locations *locations)
{
    aux_text_deinit(&locations->text);
    aux_table_deinit(&locations->excerpts);
    aux_arena_deinit(&locations->arena);
}

void aux_locations_deinit(struct aux_locations *locations)
{
    drop_names(locations);
    free(locations->slots);
}

static void start_again(struct aux_locations *locations)
{
    drop_names(locations);
    *locations = (struct aux_locations){.slots = memset(locations->slots, 0, SLOTS_SIZE),
                                        .with_symbols = locations->with_symbols};
}

static struct aux_excerpt excerpt_of(struct aux_locations *locations, const char *name)
{
    struct aux_excerpt *excerpt = aux_table_get(&locations->excerpts, (uintptr_t)name);
    if (excerpt)
        return *excerpt;
    struct aux_text *text = &locations->text;
    const size_t start = text->count;
    aux_text_escape(text, name);
    excerpt = aux_arena_alloc(&locations->arena, sizeof *excerpt);
    if (!excerpt || !aux_table_put(&locations->excerpts, (uintptr_t)name, excerpt)) {
        text->failed = true;
        return (struct aux_excerpt){0};
    }
    *excerpt = (struct aux_excerpt){(uint32_t)start, (uint32_t)(text->count - start)};
    return *excerpt;
}

const struct aux_location *aux_locations_fill(struct aux_locations *locations,
                                              const struct aux_view *view, uint64_t ip)
{
    if (locations->text.count > MAX_TEXT && !locations->text.failed)
        start_again(locations);
    struct aux_location *location = &locations->slots[aux_hash(ip, AUX_LOCATION_BITS)];
    const struct aux_whereabouts place = aux_whereabouts_of(view, ip, locations->with_symbols);
    *location = (struct aux_location){
        .ip = ip,
        .view = view->id,
        .offset = place.symbol ? (uint32_t)place.symbol_offset : AUX_NO_SYMBOL,
        .symbol = excerpt_of(locations, place.symbol ? place.symbol : aux_unknown_name),
        .binary = excerpt_of(locations, aux_dso_name(&place)),
    };
    return location;
}
