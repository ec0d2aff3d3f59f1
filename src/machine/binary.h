/* The files that hold a trace's code. Each is looked for once, when it is first needed. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "base/vec.h"
#include "data/build_id.h"

/* Where to look. Either may be NULL. The strings outlive the binaries. */
struct aux_search_path {
    const char *symfs;       /* A root to look under, in place of "/". */
    const char *buildid_dir; /* perf's cache, usually ~/.debug. */
    bool guest_code;         /* A guest runs its hypervisor's code, at the same addresses. */
};

enum aux_binary_status {
    AUX_BINARY_FOUND,
    AUX_BINARY_MISSING,
    AUX_BINARY_MISMATCHED, /* Only a file with another build id was found. */
    AUX_BINARY_ANONYMOUS,  /* Memory that no file backs, such as a JIT's. */
    AUX_BINARY_KERNEL,     /* The kernel or a module, whose code we do not read. */
};

struct aux_binary_file {
    enum aux_binary_status status;
    struct aux_bytes bytes; /* The whole file, if it was found. */
    const char *path;       /* Where it was found. */
    const char *problem;    /* If it was not: one sentence with its name, the cause and the cure. */
};

struct aux_symbol {
    const char *name; /* Demangled. Valid for as long as the binary. */
    uint64_t file_offset, size;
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

/* A binary as a recording names it. `build_id` may be empty. NULL when memory runs out. */
struct aux_binary *aux_binary_create(const char *path, const struct aux_build_id *build_id,
                                     bool kernel, const struct aux_search_path *search);
void aux_binary_destroy(struct aux_binary *binary);

/* The path and build id that the recording gives. */
const char *aux_binary_path(const struct aux_binary *binary);
const struct aux_build_id *aux_binary_build_id(const struct aux_binary *binary);

/* What perf calls it. To print a dso, take the `name` of a region. */
const char *aux_binary_name(const struct aux_binary *binary);
/* Whether it stands for memory that no file backs. */
bool aux_binary_is_anonymous(const struct aux_binary *binary);

/* Finds and maps the file. Any thread may call this. NULL when memory runs out. */
const struct aux_binary_file *aux_binary_file(struct aux_binary *binary);

/* Finds the symbol that holds `file_offset`. Any thread may call this. */
bool aux_binary_symbol(struct aux_binary *binary, uint64_t file_offset, struct aux_symbol *symbol);

/* The line of source behind `file_offset`. `file` lasts as long as the binary. Any thread may ask.
 */
bool aux_binary_source_line(struct aux_binary *binary, uint64_t file_offset, const char **file,
                            unsigned *line);

/* An ELF file's executable segments. Any other file is one segment at address 0. */
AUX_MUST_USE struct aux_error *aux_binary_segments(struct aux_binary *binary,
                                                   struct aux_load_segments *segments);
