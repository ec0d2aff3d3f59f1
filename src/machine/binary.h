/* The files that hold a trace's code. Each is looked for once, when it is first needed. */
#pragma once

#include "machine/pack.h"

struct aux_symbol {
    const char *name; /* Demangled. Valid for as long as the binary. */
    uint64_t file_offset, size;
};

enum aux_code_kind {
    AUX_CODE_FUNCTION,
    AUX_CODE_RESOLVER, /* Of an IFUNC. */
    AUX_CODE_STUB,     /* In the PLT, under the name of its target. */
};

/* One of the names of some code. */
struct aux_code_symbol {
    const char *linkage_name;
    uint64_t file_offset;
    enum aux_code_kind kind;
};

/* Gives false to stop the visit, which then gives false too. */
typedef bool aux_code_symbol_visitor(void *self, const struct aux_code_symbol *symbol);

enum {
    AUX_MAX_SOURCE_FRAMES = 32,
    AUX_LONGEST_NAME = 64 << 10, /* Every line of output may repeat one. */
};

/* A place in the source of a function. The strings last as long as the binary. */
struct aux_source_frame {
    const char *inlined; /* The function's name. NULL for the one that the symbol names. */
    const char *file;    /* NULL if it is not known. */
    unsigned line;
};

/* A part of a file that a loader would map as code. */
struct aux_load_segment {
    uint64_t address, file_offset, size;
};

struct aux_load_segments {
    struct aux_load_segment *items;
    size_t count, capacity;
};

struct aux_binary;
struct aux_outline;

/* Copies the strings. NULL when memory runs out. */
struct aux_binary *aux_binary_create(const struct aux_wanted_file *wanted);
void aux_binary_destroy(struct aux_binary *binary);

const struct aux_wanted_file *aux_binary_wanted(const struct aux_binary *binary);
/* The path and build id that the recording gives. */
const char *aux_binary_path(const struct aux_binary *binary);
const struct aux_build_id *aux_binary_build_id(const struct aux_binary *binary);

/* What perf calls it. To print a dso, take the `name` of a region. */
const char *aux_binary_name(const struct aux_binary *binary);
/* Whether it stands for memory that no file backs. */
bool aux_binary_is_anonymous(const struct aux_binary *binary);

/* Finds and maps the file. Any thread may call this. NULL when memory runs out. */
const struct aux_binary_file *aux_binary_file(struct aux_binary *binary);
/* Whether a file of it that is mapped has lost pages. No other thread may be using it. */
bool aux_binary_has_shrunk(const struct aux_binary *binary);

/* Finds the symbol that holds `file_offset`. Any thread may call this. */
bool aux_binary_symbol(struct aux_binary *binary, uint64_t file_offset, struct aux_symbol *symbol);

/* Whether it is an ELF file with no symtab, and no debug file that has one. */
bool aux_binary_is_stripped(struct aux_binary *binary);

/* Whether the symbols of a 32-bit Arm file say that the code at `file_offset` is T32. */
bool aux_binary_is_thumb(struct aux_binary *binary, uint64_t file_offset);

/* The line of source behind `file_offset`. `file` lasts as long as the binary. Any thread may ask.
 */
bool aux_binary_source_line(struct aux_binary *binary, uint64_t file_offset, const char **file,
                            unsigned *line);

/*
 * The same, and then the call of each function that is inlined there, innermost first. Returns how
 * many: 0 without DWARF. The last is in the function that was not inlined.
 */
size_t aux_binary_source_frames(struct aux_binary *binary, uint64_t file_offset,
                                struct aux_source_frame frames[AUX_MAX_SOURCE_FRAMES]);
/* The same, but need read no line table, nor give files and lines. They hold for `size` bytes. */
size_t aux_binary_inlined_frames(struct aux_binary *binary, uint64_t file_offset,
                                 struct aux_source_frame frames[AUX_MAX_SOURCE_FRAMES],
                                 uint64_t *size);

/* Where the compiler ran, and so where a relative `file` starts. NULL if that is not known. */
const char *aux_binary_source_folder(struct aux_binary *binary, uint64_t file_offset);
/* Fills an empty outline, which stays empty if the binary has no DWARF. */
AUX_MUST_USE struct aux_error *aux_binary_outline(struct aux_binary *binary,
                                                  struct aux_outline *outline);

/* Visits every name of every function, aliases too, in no order. */
bool aux_binary_visit_code_symbols(struct aux_binary *binary, aux_code_symbol_visitor *visit,
                                   void *self);

/* Finds its files, and appends those that no kernel holds. False when memory runs out. */
AUX_MUST_USE bool aux_binary_list_files(struct aux_binary *binary, struct aux_members *members);

/* An ELF file's executable segments. Any other file is one segment at address 0. */
AUX_MUST_USE struct aux_error *aux_binary_segments(struct aux_binary *binary,
                                                   struct aux_load_segments *segments);
