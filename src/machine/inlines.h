/* The functions that DWARF says are inlined at an address. One thread at a time. */
#pragma once

#include "base/arena.h"
#include "base/table.h"
#include "machine/binary.h"

#include <elfutils/libdw.h>

/* All zeros is one that has read nothing. */
struct aux_inlines {
    struct aux_table units;     /* The functions of each unit that was asked about, by its DIE. */
    struct aux_table functions; /* The same for the calls that are inlined in each function. */
    struct aux_table names;     /* Of the functions that are inlined, by their DIEs. */
    size_t ranges_read;
    struct aux_shortage *shortage;
    struct aux_arena arena;
};

void aux_inlines_deinit(struct aux_inlines *inlines);

/*
 * Completes the frames, of which the first has its file and line, and returns how many there are.
 * What is damaged, or finds no memory, reads as not inlined.
 */
size_t aux_inlines_find(struct aux_inlines *inlines, Dwarf_Die *unit, uint64_t address,
                        struct aux_source_frame frames[AUX_MAX_SOURCE_FRAMES]);
/* The same with no files or lines. They hold for `size` bytes, or to the function's end. */
size_t aux_inlines_name(struct aux_inlines *inlines, Dwarf_Die *unit, uint64_t address,
                        struct aux_source_frame frames[AUX_MAX_SOURCE_FRAMES], uint64_t *size);
