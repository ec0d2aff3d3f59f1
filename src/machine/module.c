#include "machine/module.h"

#include "base/arena.h"
#include "base/file.h"
#include "base/table.h"
#include "machine/elf.h"

#include <limits.h>

enum {
    INVALID_IN_64_BIT_MODE = 0x06,
    A64_REACH = 1 << 27, /* Of B and BL, in bytes either way. */
    MOST_IMPORTS = 1 << 13,
    A64_OFFSET_MASK = (1 << 26) - 1,
};

struct linker {
    const struct aux_elf *elf;
    struct aux_kernel *kernel;
    size_t text_index;
    uint64_t address;
    uint8_t *code;
    size_t size;
    struct aux_table imports; /* uint64_t addresses by symbol index, for each takes a search. */
    struct aux_arena arena;
};

struct aux_load_segment aux_module_text(struct aux_bytes file)
{
    struct aux_elf elf;
    if (!aux_elf_init(&elf, file))
        return (struct aux_load_segment){0};
    struct aux_elf_section text;
    const bool found = aux_elf_section_named(&elf, ".text", &text);
    aux_elf_deinit(&elf);
    return found ? (struct aux_load_segment){0, text.header.sh_offset, text.bytes.size}
                 : (struct aux_load_segment){0};
}

/* 0 if it is not known. */
static uint64_t resolve(struct linker *linker, const struct aux_elf_symtab *symtab, size_t index)
{
    GElf_Sym symbol;
    const char *name = aux_elf_symbol(symtab, index, &symbol);
    if (name && symbol.st_shndx == linker->text_index)
        return linker->address + symbol.st_value;
    if (!name || symbol.st_shndx != SHN_UNDEF)
        return 0;
    uint64_t *address = aux_table_get(&linker->imports, index);
    if (address)
        return *address;
    if (linker->imports.count == MOST_IMPORTS)
        return 0;
    address = aux_arena_alloc(&linker->arena, sizeof *address);
    if (!aux_allocated(aux_kernel_facts(linker->kernel)->shortage,
                       address && aux_table_put(&linker->imports, index, address)))
        return 0;
    *address = aux_kernel_address(linker->kernel, name);
    return *address;
}

/* The length of the opcode before `offset`, if that is where a branch has its displacement. */
static size_t branch_opcode_size(const uint8_t *code, size_t offset)
{
    if (offset >= 1 && (code[offset - 1] == 0xe8 || code[offset - 1] == 0xe9))
        return 1;
    return offset >= 2 && code[offset - 2] == 0x0f && (code[offset - 1] & 0xf0) == 0x80 ? 2 : 0;
}

/* The kernel sends a branch that cannot reach its target through a stub, which the file lacks. */
static void relocate_a64(struct linker *linker, const struct aux_elf_symtab *symtab,
                         const GElf_Rela *rela)
{
    const uint64_t type = GELF_R_TYPE(rela->r_info), at = rela->r_offset;
    if (type != R_AARCH64_CALL26 && type != R_AARCH64_JUMP26)
        return;
    const uint64_t target = resolve(linker, symtab, GELF_R_SYM(rela->r_info));
    const uint64_t distance = target + (uint64_t)rela->r_addend - linker->address - at;
    const uint32_t opcode =
        (uint32_t)aux_load_le(linker->code + at, 4) & ~(uint32_t)A64_OFFSET_MASK;
    const uint32_t word = target && distance + A64_REACH < 2 * A64_REACH
                              ? htole32(opcode | (distance / 4 & A64_OFFSET_MASK))
                              : UINT32_MAX;
    memcpy(linker->code + at, &word, sizeof word);
}

static void relocate_x86(struct linker *linker, const struct aux_elf_symtab *symtab,
                         const GElf_Rela *rela)
{
    const uint64_t type = GELF_R_TYPE(rela->r_info), at = rela->r_offset;
    if (type != R_X86_64_PC32 && type != R_X86_64_PLT32)
        return;
    const size_t opcode_size = branch_opcode_size(linker->code, at);
    if (!opcode_size)
        return;
    const uint64_t target = resolve(linker, symtab, GELF_R_SYM(rela->r_info));
    const uint32_t displacement =
        htole32((uint32_t)(target + (uint64_t)rela->r_addend - linker->address - at));
    if (target)
        memcpy(linker->code + at, &displacement, sizeof displacement);
    else
        linker->code[at - opcode_size] = INVALID_IN_64_BIT_MODE;
}

static void relocate_all(struct linker *linker)
{
    struct aux_elf_section relocations, symbols;
    if (!aux_elf_section_named(linker->elf, ".rela.text", &relocations) ||
        !aux_elf_section_at(linker->elf, relocations.header.sh_link, &symbols))
        return;
    const struct aux_elf_symtab symtab = aux_elf_symtab(linker->elf, &symbols);
    Elf_Data *entries = elf_getdata(relocations.handle, NULL);
    GElf_Rela rela;
    for (int i = 0; i < INT_MAX && gelf_getrela(entries, i, &rela); i++) {
        if (rela.r_offset > linker->size || linker->size - rela.r_offset < sizeof(uint32_t))
            continue;
        if (linker->elf->header.e_machine == EM_AARCH64)
            relocate_a64(linker, &symtab, &rela);
        else
            relocate_x86(linker, &symtab, &rela);
    }
}

struct aux_bytes aux_module_link(struct aux_bytes file, uint64_t address, struct aux_kernel *kernel)
{
    struct aux_elf elf;
    if (!aux_elf_init(&elf, file))
        return (struct aux_bytes){0};
    struct linker linker = {.elf = &elf, .kernel = kernel, .address = address};
    struct aux_elf_section text;
    if ((elf.header.e_machine == EM_X86_64 || elf.header.e_machine == EM_AARCH64) &&
        aux_elf_section_named(&elf, ".text", &text))
        linker.code = aux_memory_map(text.bytes.size);
    if (linker.code) {
        linker.size = text.bytes.size;
        linker.text_index = elf_ndxscn(text.handle);
        memcpy(linker.code, text.bytes.data, linker.size);
        relocate_all(&linker);
    }
    aux_table_deinit(&linker.imports);
    aux_arena_deinit(&linker.arena);
    aux_elf_deinit(&elf);
    return (struct aux_bytes){linker.code, linker.size};
}
