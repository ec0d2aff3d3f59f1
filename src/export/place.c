#include "export/place.h"

#include "export/fields.h"

#include <inttypes.h>

const char aux_unknown_name[] = "[unknown]";

struct aux_whereabouts aux_whereabouts_of(const struct aux_view *view, uint64_t ip,
                                          bool with_symbol)
{
    const struct aux_mapping *mapping = ip ? aux_view_find(view, ip) : NULL;
    if (!mapping)
        return (struct aux_whereabouts){0};
    struct aux_whereabouts place = {.region = mapping->region,
                                    .file_offset =
                                        ip - mapping->start + mapping->region->file_offset};
    struct aux_symbol symbol;
    if (with_symbol && aux_binary_symbol(place.region->binary, place.file_offset, &symbol)) {
        place.symbol = symbol.name;
        place.symbol_offset = place.file_offset - symbol.file_offset;
    }
    return place;
}

void aux_text_symbol(struct aux_text *text, const struct aux_whereabouts *place, bool with_offset)
{
    aux_text_escape(text, place->symbol ? place->symbol : aux_unknown_name);
    if (place->symbol && with_offset)
        aux_text_printf(text, "+0x%" PRIx64, place->symbol_offset);
}

void aux_text_dso(struct aux_text *text, uint64_t fields, const struct aux_whereabouts *place)
{
    if (!(fields & AUX_FIELD_DSO))
        return;
    aux_text_add(text, " (");
    aux_text_escape(text, aux_dso_name(place));
    if (fields & AUX_FIELD_DSOFF && place->region && place->region->name[0] != '[')
        aux_text_printf(text, "+0x%" PRIx64, place->file_offset);
    aux_text_add(text, ")");
}

void aux_text_place(struct aux_text *text, uint64_t fields, const struct aux_whereabouts *place)
{
    if (fields & AUX_FIELD_SYM) {
        aux_text_add(text, " ");
        aux_text_symbol(text, place, fields & AUX_FIELD_SYMOFF);
    }
    aux_text_dso(text, fields, place);
}

void aux_text_source_line(struct aux_text *text, uint64_t fields, const char *prefix,
                          const struct aux_whereabouts *place)
{
    if (!(fields & AUX_FIELD_SRCLINE) || !place->region)
        return;
    aux_text_add(text, prefix);
    const char *file;
    unsigned line;
    if (aux_binary_source_line(place->region->binary, place->file_offset, &file, &line)) {
        aux_text_escape(text, basename(file));
        aux_text_printf(text, ":%u", line);
    } else {
        aux_text_escape(text, basename(place->region->name));
        aux_text_printf(text, "[%" PRIx64 "]", place->file_offset);
    }
}
