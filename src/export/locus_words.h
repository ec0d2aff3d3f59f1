/* How reports name a place in code, in text and in JSON. */
#pragma once

#include "analyse/locus.h"
#include "export/json.h"
#include "export/source_text.h"

/* The innermost function, inlined or not. */
const char *aux_locus_name(const struct aux_locus *locus);
/* "cache.c:60", or else "main+0x1c", "ls+0x4f10" or the address. */
void aux_text_locus_line(struct aux_text *text, const struct aux_locus *locus);
/* "cache.c:60 in main". Without a line, the same as above. */
void aux_text_locus(struct aux_text *text, const struct aux_locus *locus);
/* As aux_text_source(), for its line. */
bool aux_text_locus_source(struct aux_text *text, struct aux_sources *sources,
                           const struct aux_locus *locus);

/* {address, function, inlined, binary, file_offset, file, line}, or null. */
json_t *aux_json_locus(const struct aux_locus *locus);
