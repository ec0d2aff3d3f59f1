/*
 * What .eh_frame says of a function: its bounds and its landing pads. Stripping keeps both.
 * Whatever is damaged reads as absent.
 */
#pragma once

#include "base/bytes.h"

#include <stdbool.h>

/* A function, or a part that the compiler split from one. It points into the file. */
struct aux_unwind_entry {
    uint64_t file_offset, size;
    struct aux_bytes call_sites; /* The table in its LSDA. Empty if it has no landing pads. */
    uint64_t pad_base;           /* From its start to what the table's pads count from. */
    uint8_t encoding;            /* Of the table's numbers. */
};

/* Finds the entry that holds `file_offset` of an ELF file. It keeps nothing, so cache the result.
 */
bool aux_unwind_find(struct aux_bytes file, uint64_t file_offset, struct aux_unwind_entry *entry);

/* Where an exception lands that passes `at`. Both count from the entry's start. 0 for nowhere. */
uint64_t aux_unwind_landing_pad(const struct aux_unwind_entry *entry, uint64_t at);

/* Whether a program that runs this ELF file starts at `file_offset`. */
bool aux_unwind_is_outermost(struct aux_bytes file, uint64_t file_offset);
