/* What is at an address, and the columns that say so. */
#pragma once

#include "base/text.h"
#include "machine/machine.h"

struct aux_whereabouts {
    const struct aux_region *region; /* NULL if nothing is mapped there. */
    uint64_t file_offset;
    const char *symbol; /* NULL if there is none, or it was not asked for. */
    uint64_t symbol_offset;
};

extern const char aux_unknown_name[];

struct aux_whereabouts aux_whereabouts_of(const struct aux_view *view, uint64_t ip,
                                          bool with_symbol);

static inline const char *aux_dso_name(const struct aux_whereabouts *place)
{
    return place->region ? place->region->name : aux_unknown_name;
}

void aux_text_symbol(struct aux_text *text, const struct aux_whereabouts *place, bool with_offset);
/* " (binary)", if `fields` has it. */
void aux_text_dso(struct aux_text *text, uint64_t fields, const struct aux_whereabouts *place);
/* " symbol+0x1c (binary)", as far as `fields` has them. */
void aux_text_place(struct aux_text *text, uint64_t fields, const struct aux_whereabouts *place);
/* `prefix` and "file.c:12", if `fields` has srcline and something is mapped there. */
void aux_text_source_line(struct aux_text *text, uint64_t fields, const char *prefix,
                          const struct aux_whereabouts *place);
