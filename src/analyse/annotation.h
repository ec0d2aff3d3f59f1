/* A function's instructions, with their source, how often each ran, and where its branches went. */
#pragma once

#include "analyse/edges.h"
#include "machine/functions.h"

struct aux_annotated_target {
    uint64_t count;
    const char *binary;   /* NULL if the target is not known. */
    const char *function; /* NULL if it has no symbol. */
    uint64_t offset;      /* In the function, or else in the binary. */
};

struct aux_annotated_insn {
    uint64_t address; /* The linker's, or in a kernel the real one. */
    struct aux_bytes bytes;
    enum aux_isa isa;
    enum aux_exit exit;
    uint16_t flags;
    uint64_t count, taken;
    struct aux_source_frame source;
    const char *folder; /* Where a relative `source.file` starts, or NULL. */
    size_t first_target, target_count;
};

/* Its strings and bytes last as long as the binaries. */
struct aux_annotation {
    const char *name, *binary;
    bool is_cold; /* It is a part that the compiler split off, whose name may not say so. */
    uint64_t instructions;                        /* That ran. If none did, none is listed. */
    AUX_VEC(struct aux_annotated_insn) insns;     /* By address. */
    AUX_VEC(struct aux_annotated_target) targets; /* Those of each branch, the commonest first. */
};

struct aux_annotations {
    struct aux_annotation *items;
    size_t count, capacity;
};

/*
 * Appends one for each function, and must be deinitialised even on failure. `catalog` finds the
 * binaries that branches lead to.
 */
AUX_MUST_USE struct aux_error *aux_annotate(struct aux_annotations *annotations,
                                            const struct aux_edges *edges,
                                            struct aux_catalog *catalog,
                                            const struct aux_named_functions *functions);
void aux_annotations_deinit(struct aux_annotations *annotations);
