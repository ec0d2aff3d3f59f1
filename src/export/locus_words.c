#include "export/locus_words.h"

#include <inttypes.h>

const char *aux_locus_name(const struct aux_locus *locus)
{
    return locus->source.inlined ? locus->source.inlined : locus->function;
}

static bool has_line(const struct aux_locus *locus)
{
    return locus->source.file && locus->source.line;
}

void aux_text_locus_line(struct aux_text *text, const struct aux_locus *locus)
{
    if (has_line(locus)) {
        aux_text_escape(text, basename(locus->source.file));
        aux_text_printf(text, ":%u", locus->source.line);
    } else if (locus->has_symbol) {
        aux_text_escape(text, locus->function);
        aux_text_printf(text, "+0x%" PRIx64, locus->symbol_offset);
    } else if (locus->binary) {
        aux_text_escape(text, basename(aux_binary_name(locus->binary)));
        aux_text_printf(text, "+0x%" PRIx64, locus->file_offset);
    } else {
        aux_text_printf(text, "0x%" PRIx64, locus->address);
    }
}

void aux_text_locus(struct aux_text *text, const struct aux_locus *locus)
{
    aux_text_locus_line(text, locus);
    if (has_line(locus)) {
        aux_text_add(text, " in ");
        aux_text_escape(text, aux_locus_name(locus));
    }
}

bool aux_text_locus_source(struct aux_text *text, struct aux_sources *sources,
                           const struct aux_locus *locus)
{
    return has_line(locus) &&
           aux_text_source(text, sources,
                           aux_binary_source_folder(locus->binary, locus->file_offset),
                           locus->source.file, locus->source.line);
}

json_t *aux_json_locus(const struct aux_locus *locus)
{
    if (!locus->address)
        return json_null();
    return json_pack(
        "{so so so so so so so}", "address", aux_json_address(locus->address), "function",
        aux_json_name(locus->function), "inlined", aux_json_name(locus->source.inlined), "binary",
        aux_json_name(locus->binary ? aux_binary_name(locus->binary) : NULL), "file_offset",
        locus->binary ? json_sprintf("0x%" PRIx64, locus->file_offset) : json_null(), "file",
        aux_json_name(has_line(locus) ? locus->source.file : NULL), "line",
        aux_json_number(has_line(locus), locus->source.line));
}
