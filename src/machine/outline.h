/* All the source lines and functions that DWARF knows in one binary, whether they ran or not. */
#pragma once

#include "base/arena.h"
#include "base/vec.h"
#include "machine/binary.h"

#define AUX_NO_BODY UINT32_MAX

/* Paths are whole, and each is held once, so pointers can be compared. */
struct aux_source_place {
    const char *file; /* NULL if it is not known. */
    uint32_t line;
};

struct aux_code_range {
    uint64_t offset, size;
};

/* One copy of a function's code, which may be inlined. Offsets are in the file. */
struct aux_body {
    const char *name; /* The linker's, where DWARF gives it. It lasts as long as the binary. */
    struct aux_source_place declared, called; /* The second only if it is inlined. */
    uint64_t entry;
    uint32_t outer; /* The index of the body that it is inlined into, or AUX_NO_BODY. */
    uint32_t first_range, range_count;
};

/* A row of a line table. Of several at one offset, only the last has a size. */
struct aux_row {
    struct aux_source_place place;
    uint64_t offset;
    uint32_t size;
    uint32_t body;     /* The innermost there, or AUX_NO_BODY. */
    bool is_statement; /* A statement starts here. Other code may have been moved from afar. */
};

/* All zeros is an empty one. */
struct aux_outline {
    AUX_VEC(struct aux_body) bodies;
    AUX_VEC(struct aux_code_range) ranges;
    AUX_VEC(struct aux_row) rows;
    struct aux_arena paths;
};

struct Dwarf;

/* Reads what lies in `code`. What is damaged reads as absent. False when memory runs out. */
AUX_MUST_USE bool aux_outline_read(struct aux_outline *outline, struct Dwarf *dwarf,
                                   const struct aux_load_segments *code);
void aux_outline_deinit(struct aux_outline *outline);
