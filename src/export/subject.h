/* The one ELF file that an export of edges is about, and how it is chosen. */
#pragma once

#include "analyse/edges.h"
#include "base/text.h"
#include "machine/elf.h"

/* All zeros is one that can be deinitialised. */
struct aux_subject {
    const struct aux_edges *edges;
    uint32_t index; /* Among their binaries. */
    const struct aux_binary_edges *counts;
    struct aux_binary *binary;
    struct aux_elf elf;
    struct aux_load_segments code; /* Never empty. */
    struct aux_text *remarks;      /* Lines for the user. */
};

/*
 * Takes the file that `name` means: by its recorded path, its name, or the path of a file with the
 * same build id. With no name, takes the only program that ran, and says so in `remarks`.
 */
AUX_MUST_USE struct aux_error *aux_subject_init(struct aux_subject *subject,
                                                const struct aux_edges *edges,
                                                struct aux_catalog *catalog, const char *name,
                                                struct aux_text *remarks);
void aux_subject_deinit(struct aux_subject *subject);

/* The address that the linker gave to the code at `offset`. */
uint64_t aux_subject_address(const struct aux_subject *subject, uint64_t offset);
