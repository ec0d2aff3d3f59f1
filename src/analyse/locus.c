#include "analyse/locus.h"

#include <string.h>

static uint64_t offset_in(const struct aux_mapping *mapping, uint64_t address)
{
    return address - mapping->start + mapping->region->file_offset;
}

size_t aux_whence_frames(const struct aux_whence *whence,
                         struct aux_source_frame frames[AUX_MAX_SOURCE_FRAMES])
{
    const uint64_t meant = whence->address - whence->is_after;
    const struct aux_mapping *mapping = aux_view_find(&whence->view, meant);
    return mapping ? aux_binary_source_frames(mapping->region->binary, offset_in(mapping, meant),
                                              frames)
                   : 0;
}

bool aux_locus_find(struct aux_scopes *scopes, const struct aux_whence *whence,
                    struct aux_locus *locus)
{
    *locus = (struct aux_locus){.address = whence->address};
    if (!whence->address)
        return true;
    const uint64_t meant = whence->address - whence->is_after;
    const struct aux_scope *scope = aux_scopes_find_address(scopes, &whence->view, meant).scope;
    if (!scope)
        return false;
    locus->function = scope->function->name;
    const struct aux_mapping *mapping = aux_view_find(&whence->view, meant);
    if (!mapping)
        return true;

    locus->binary = mapping->region->binary;
    locus->file_offset = offset_in(mapping, whence->address);
    struct aux_symbol symbol;
    /* A cold part has the name of its function, and is at no offset from that. */
    locus->has_symbol = aux_binary_symbol(locus->binary, offset_in(mapping, meant), &symbol) &&
                        strcmp(symbol.name, locus->function) == 0;
    locus->symbol_offset = locus->has_symbol ? locus->file_offset - symbol.file_offset : 0;
    struct aux_source_frame frames[AUX_MAX_SOURCE_FRAMES];
    if (aux_whence_frames(whence, frames))
        locus->source = frames[0];
    return true;
}
