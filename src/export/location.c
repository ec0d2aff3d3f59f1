#include "export/location.h"

#include "export/fields.h"

#include <inttypes.h>

void aux_locations_deinit(struct aux_locations *locations)
{
    aux_text_deinit(&locations->text);
}

static void add_symbol(struct aux_text *text, const struct aux_mapping *mapping, uint64_t ip,
                       bool with_offset)
{
    const uint64_t offset = mapping ? ip - mapping->start + mapping->region->file_offset : 0;
    struct aux_symbol symbol;
    if (!mapping || !aux_binary_symbol(mapping->region->binary, offset, &symbol)) {
        aux_text_add(text, " [unknown]");
        return;
    }
    aux_text_add(text, " ");
    aux_text_escape(text, symbol.name);
    if (with_offset)
        aux_text_printf(text, "+0x%" PRIx64, offset - symbol.file_offset);
}

static void add_binary(struct aux_text *text, const struct aux_mapping *mapping)
{
    /* The record of the kernel's mapping has a symbol after this name. */
    static const char kernel[] = "[kernel.kallsyms]";
    const char *path = mapping ? aux_binary_path(mapping->region->binary) : "[unknown]";
    aux_text_add(text, " (");
    aux_text_escape(text, strncmp(path, kernel, strlen(kernel)) == 0 ? kernel : path);
    aux_text_add(text, ")");
}

struct aux_location aux_locations_fill(struct aux_locations *locations, const struct aux_view *view,
                                       uint64_t ip)
{
    struct aux_text *text = &locations->text;
    const size_t start = text->count;
    const struct aux_mapping *mapping = ip ? aux_view_find(view, ip) : NULL;
    if (locations->fields & AUX_FIELD_SYM)
        add_symbol(text, mapping, ip, locations->fields & AUX_FIELD_SYMOFF);
    if (locations->fields & AUX_FIELD_DSO)
        add_binary(text, mapping);
    const struct aux_location location = {ip, view->id, (uint32_t)start,
                                          (uint32_t)(text->count - start)};
    locations->slots[aux_hash(ip, AUX_LOCATION_BITS)] = location;
    return location;
}
