/* Edge counts in terms of the source: how often each line, function and branch of a binary ran. */
#pragma once

#include "analyse/edges.h"
#include "machine/outline.h"

struct aux_covered_line {
    struct aux_source_place place;
    uint64_t count;
};

struct aux_covered_function {
    struct aux_source_place place;
    const char *name;
    uint64_t calls; /* Of all its copies, inlined or not. */
};

/* A conditional branch instruction. */
struct aux_covered_branch {
    struct aux_source_place place;
    uint64_t offset, count, taken;
};

/* Each list is by file first. Then lines are by number, functions by name, and branches by line. */
struct aux_coverage {
    AUX_VEC(struct aux_covered_line) lines;
    AUX_VEC(struct aux_covered_function) functions;
    AUX_VEC(struct aux_covered_branch) branches;
    struct aux_outline outline; /* Holds the paths. */
};

/*
 * Fills `coverage`, which starts as all zeros and must be deinitialised even on failure. It has no
 * lines if the binary has no DWARF. Something of the binary must have run.
 */
AUX_MUST_USE struct aux_error *aux_coverage_compute(struct aux_coverage *coverage,
                                                    const struct aux_binary_edges *counts,
                                                    struct aux_binary *binary);
void aux_coverage_deinit(struct aux_coverage *coverage);
