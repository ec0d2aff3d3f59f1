/*
 * An ELF file in memory, read through libelf. Whatever is damaged reads as absent. Names and bytes
 * point into the file, so they outlive the handle. One thread at a time.
 */
#pragma once

#include "machine/binary.h"

#include <gelf.h>

enum {
    /* Each address is looked for among them all. Linux runs no program with over 1170. */
    AUX_MOST_PROGRAM_HEADERS = 4096
};

struct aux_elf {
    struct aux_bytes bytes, section_names;
    Elf *handle;
    GElf_Ehdr header;
};

struct aux_elf_section {
    Elf_Scn *handle;
    GElf_Shdr header;
    const char *name;
    struct aux_bytes bytes; /* Empty if the file does not hold them all. */
};

struct aux_elf_symtab {
    Elf_Data *entries;
    struct aux_bytes names;
};

bool aux_elf_has_magic(struct aux_bytes bytes);
/* False, with nothing to release, unless `bytes` start with a sound ELF header. See AUX_SUCCEEDS().
 */
AUX_MUST_USE bool aux_elf_init(struct aux_elf *elf, struct aux_bytes bytes);
void aux_elf_deinit(struct aux_elf *elf);

/* Where a pointer to a function leads. On 32-bit Arm, its lowest bit only says that it is T32. */
static inline uint64_t aux_elf_code_address(const struct aux_elf *elf, uint64_t pointer)
{
    return elf->header.e_machine == EM_ARM ? pointer & ~UINT64_C(1) : pointer;
}

/* The build id among some notes, which are padded to `alignment`. Empty if there is none. */
struct aux_build_id aux_notes_build_id(struct aux_bytes notes, uint64_t alignment, bool swapped);
/* Empty if the file has none. */
struct aux_build_id aux_elf_build_id(const struct aux_elf *elf);
bool aux_elf_has_too_many_headers(const struct aux_elf *elf);
/* False past the last. */
bool aux_elf_program_header(const struct aux_elf *elf, size_t index, GElf_Phdr *header);
/* Whether the file holds all its program headers and every byte that they load. */
bool aux_elf_is_whole(const struct aux_elf *elf);

/* Appends the loaded segments that have all the PF_ `flags`. False when memory runs out. */
AUX_MUST_USE bool aux_elf_segments(const struct aux_elf *elf, uint32_t flags,
                                   struct aux_load_segments *segments);
/* False if no byte of the file is loaded at `address`. */
bool aux_elf_offset_of(const struct aux_load_segments *segments, uint64_t address,
                       uint64_t *file_offset);
/* The other way. If it is false, `address` stays as it was. */
bool aux_elf_address_of(const struct aux_load_segments *segments, uint64_t file_offset,
                        uint64_t *address);

bool aux_elf_section_at(const struct aux_elf *elf, size_t index, struct aux_elf_section *section);
bool aux_elf_section_named(const struct aux_elf *elf, const char *name,
                           struct aux_elf_section *section);

/* An empty table unless `section` is a symtab or a dynsym. */
struct aux_elf_symtab aux_elf_symtab(const struct aux_elf *elf,
                                     const struct aux_elf_section *section);
/* Reads a symbol and returns its name, which may be "". NULL past the end of the table. */
const char *aux_elf_symbol(const struct aux_elf_symtab *symtab, size_t index, GElf_Sym *symbol);
