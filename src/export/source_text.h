/* The text of the source files that DWARF names, as they are on this computer. */
#pragma once

#include "base/arena.h"
#include "base/table.h"
#include "base/text.h"

/* Where the lines lie in the files that have been quoted. All zeros has none. */
struct aux_sources {
    struct aux_table by_path; /* By a hash, or the next free number. */
    struct aux_arena arena;
    uint64_t size; /* Of all those files. */
};

void aux_sources_deinit(struct aux_sources *sources);

/* Appends the path of `file`, not escaped. A relative one starts at `folder`, unless that is NULL.
 */
void aux_text_source_path(struct aux_text *text, const char *folder, const char *file);
/*
 * Appends a line, escaped and without its indentation. False, with nothing added, if the file
 * cannot be read or the line is blank.
 */
bool aux_text_source(struct aux_text *text, struct aux_sources *sources, const char *folder,
                     const char *file, unsigned line);
