#include "synth/stack_site.h"

#include "synth/stack_code.h"

struct aux_site aux_site_read(const struct aux_view *view, enum aux_isa isa, uint64_t address)
{
    struct aux_site site = {.address = address, .start = address, .view = view->id, .isa = isa};
    const struct aux_mapping *mapping = aux_view_find(view, address);
    const struct aux_binary_file *file = mapping ? aux_binary_file(mapping->region->binary) : NULL;
    if (!file || file->status != AUX_BINARY_FOUND)
        return site;

    const uint64_t offset = address - mapping->start + mapping->region->file_offset;
    struct aux_shortage *shortage = aux_binary_wanted(mapping->region->binary)->shortage;
    struct aux_symbol symbol;
    if (!AUX_SUCCEEDS(shortage, aux_unwind_find(file->bytes, offset, &site.unwind)) &&
        aux_binary_symbol(mapping->region->binary, offset, &symbol))
        site.unwind =
            (struct aux_unwind_entry){.file_offset = symbol.file_offset, .size = symbol.size};
    if (site.unwind.size)
        site.start -= offset - site.unwind.file_offset;
    site.follows_call = aux_stack_follows_call(isa, file->bytes, offset - file->origin);
    site.relays = aux_stack_relays(isa, aux_file_bytes_at(file, offset));
    site.starts_program = AUX_SUCCEEDS(shortage, aux_unwind_is_outermost(file->bytes, offset));
    return site;
}
