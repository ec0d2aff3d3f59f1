#include "export/location.h"

#include "export/fields.h"

enum {
    MAX_TEXT = 1 << 20 /* Past this, the cache starts again. */
};

void aux_locations_deinit(struct aux_locations *locations)
{
    aux_text_deinit(&locations->text);
    aux_table_deinit(&locations->excerpts);
    aux_arena_deinit(&locations->arena);
}

static void start_again(struct aux_locations *locations)
{
    const unsigned fields = locations->fields;
    aux_locations_deinit(locations);
    memset(locations, 0, sizeof *locations);
    locations->fields = fields;
}

static struct aux_excerpt excerpt_of(struct aux_locations *locations, const char *before,
                                     const char *name, const char *after)
{
    struct aux_excerpt *excerpt = aux_table_get(&locations->excerpts, (uintptr_t)name);
    if (excerpt)
        return *excerpt;
    struct aux_text *text = &locations->text;
    const size_t start = text->count;
    aux_text_add(text, before);
    aux_text_escape(text, name);
    aux_text_add(text, after);
    excerpt = aux_arena_alloc(&locations->arena, sizeof *excerpt);
    if (!excerpt || !aux_table_put(&locations->excerpts, (uintptr_t)name, excerpt)) {
        text->failed = true;
        return (struct aux_excerpt){0};
    }
    *excerpt = (struct aux_excerpt){(uint32_t)start, (uint32_t)(text->count - start)};
    return *excerpt;
}

static void find_symbol(struct aux_locations *locations, const struct aux_mapping *mapping,
                        struct aux_location *location)
{
    static const char unknown[] = "[unknown]";
    const uint64_t offset =
        mapping ? location->ip - mapping->start + mapping->region->file_offset : 0;
    struct aux_symbol symbol;
    const bool found = mapping && aux_binary_symbol(mapping->region->binary, offset, &symbol);
    location->symbol = excerpt_of(locations, " ", found ? symbol.name : unknown, "");
    if (found && locations->fields & AUX_FIELD_SYMOFF)
        location->offset = (uint32_t)(offset - symbol.file_offset);
}

static const char *binary_name(const struct aux_mapping *mapping)
{
    static const char unknown[] = "[unknown]";
    /* The record of the kernel's mapping has a symbol after this name. */
    static const char kernel[] = "[kernel.kallsyms]";
    const char *path = mapping ? aux_binary_path(mapping->region->binary) : unknown;
    return strncmp(path, kernel, strlen(kernel)) == 0 ? kernel : path;
}

const struct aux_location *aux_locations_fill(struct aux_locations *locations,
                                              const struct aux_view *view, uint64_t ip)
{
    if (locations->text.count > MAX_TEXT && !locations->text.failed)
        start_again(locations);
    struct aux_location *location = &locations->slots[aux_hash(ip, AUX_LOCATION_BITS)];
    *location = (struct aux_location){.ip = ip, .view = view->id, .offset = AUX_NO_OFFSET};
    const struct aux_mapping *mapping = ip ? aux_view_find(view, ip) : NULL;
    if (locations->fields & AUX_FIELD_SYM)
        find_symbol(locations, mapping, location);
    if (locations->fields & AUX_FIELD_DSO)
        location->binary = excerpt_of(locations, " (", binary_name(mapping), ")");
    return location;
}
