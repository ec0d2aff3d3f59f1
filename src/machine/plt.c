#include "machine/plt.h"

#include "base/cursor.h"
#include "machine/plt_arm.h"

#include <limits.h>

struct reader {
    struct aux_plt *plt;
    const struct aux_elf *elf;
    const struct aux_load_segments *segments;
    bool is_i386;
    uint32_t irelative; /* The type of an ifunc's relocation. */
    uint64_t got;       /* What position-independent i386 code keeps in EBX. */
};

/* Takes the bytes of `code` if they come next. */
static bool take_code(struct aux_cursor *cursor, const char *code)
{
    const size_t size = strlen(code);
    if (size > aux_cursor_left(cursor) ||
        memcmp(cursor->bytes.data + cursor->position, code, size) != 0)
        return false;
    cursor->position += size;
    return true;
}

/* Finds the GOT slot of the indirect jump that starts a stub. False if `code` is something else. */
static bool decode_slot(const struct reader *reader, struct aux_bytes code, uint64_t address,
                        uint64_t *slot)
{
    struct aux_cursor cursor = aux_cursor_over(code);
    take_code(&cursor, reader->is_i386 ? "\xf3\x0f\x1e\xfb" : "\xf3\x0f\x1e\xfa"); /* endbr */
    take_code(&cursor, "\xf2");                                                    /* bnd */

    const bool from_ebx = reader->is_i386 && take_code(&cursor, "\xff\xa3"); /* jmp *disp32(%ebx) */
    if (!from_ebx && !take_code(&cursor, "\xff\x25"))                        /* jmp *disp32 */
        return false;
    const uint32_t displacement = aux_cursor_u32(&cursor);
    if (reader->is_i386)
        *slot = (uint32_t)(displacement + (from_ebx ? reader->got : 0));
    else
        *slot = address + cursor.position + (uint64_t)(int32_t)displacement;
    return !cursor.overrun;
}

/* Linkers do not all set sh_entsize, and on i386 it is traditionally 4. */
static size_t stub_size(const GElf_Shdr *header)
{
    if (header->sh_entsize == 8 || header->sh_entsize == 16)
        return header->sh_entsize;
    return header->sh_addralign == 8 ? 8 : 16;
}

/* Reads what lies `at` bytes into the section. Its `slot` is 0 if that is no stub. */
static struct aux_plt_stub read_stub(const struct reader *reader,
                                     const struct aux_elf_section *section, size_t at)
{
    const struct aux_bytes code = {section->bytes.data + at, section->bytes.size - at};
    const uint64_t address = section->header.sh_addr + at;
    struct aux_plt_stub stub = {.file_offset = section->header.sh_offset + at};
    if (reader->elf->header.e_machine == EM_AARCH64) {
        stub.size = aux_plt_read_a64(code, address, &stub.slot);
    } else if (reader->elf->header.e_machine == EM_ARM) {
        stub.size = aux_plt_read_a32(code, address, &stub.slot);
    } else {
        stub.size = stub_size(&section->header);
        if (stub.size > code.size ||
            !decode_slot(reader, (struct aux_bytes){code.data, stub.size}, address, &stub.slot))
            stub.slot = 0;
    }
    return stub;
}

static bool read_stubs(const struct reader *reader, const char *name)
{
    struct aux_elf_section section;
    if (!aux_elf_section_named(reader->elf, name, &section))
        return true;
    size_t first_stub = section.bytes.size;
    struct aux_plt_stub stub;
    for (size_t at = 0; at < section.bytes.size; at += stub.size) {
        stub = read_stub(reader, &section, at);
        if (!stub.slot)
            continue;
        if (!AUX_PUSH(&reader->plt->stubs, stub))
            return false;
        first_stub = AUX_MIN(first_stub, at);
    }
    if (strcmp(name, ".plt") == 0) {
        reader->plt->header_offset = section.header.sh_offset;
        reader->plt->header_size = first_stub;
    }
    return true;
}

/* A relocation without an addend leaves it in the slot. Zero if the file does not hold that. */
static uint32_t implicit_addend(const struct reader *reader, uint64_t slot)
{
    uint64_t offset;
    if (!aux_elf_offset_of(reader->segments, slot, &offset))
        return 0;
    struct aux_cursor cursor = aux_cursor_over(reader->elf->bytes);
    aux_cursor_take(&cursor, offset);
    return aux_cursor_u32(&cursor);
}

static bool read_relocation(Elf_Data *table, int index, GElf_Rela *relocation)
{
    if (table->d_type == ELF_T_RELA)
        return gelf_getrela(table, index, relocation);
    GElf_Rel plain;
    if (!gelf_getrel(table, index, &plain))
        return false;
    *relocation = (GElf_Rela){.r_offset = plain.r_offset, .r_info = plain.r_info};
    return true;
}

static void bind_stub(const struct reader *reader, const struct aux_elf_symtab *symtab,
                      const GElf_Rela *relocation)
{
    const size_t index = GELF_R_SYM(relocation->r_info);
    const bool ifunc = GELF_R_TYPE(relocation->r_info) == reader->irelative;
    if (!index && !ifunc)
        return;
    const size_t rank = AUX_RANK(&reader->plt->stubs, slot, relocation->r_offset);
    struct aux_plt_stub *stub = rank ? &reader->plt->stubs.items[rank - 1] : NULL;
    if (!stub || stub->slot != relocation->r_offset)
        return;

    if (ifunc) {
        const uint64_t addend = relocation->r_addend ? (uint64_t)relocation->r_addend
                                                     : implicit_addend(reader, stub->slot);
        stub->resolver = aux_elf_code_address(reader->elf, addend);
    } else {
        GElf_Sym symbol;
        const char *name = aux_elf_symbol(symtab, index, &symbol);
        stub->target = name && *name ? name : NULL;
    }
}

static void bind_stubs(const struct reader *reader, const char *name)
{
    struct aux_elf_section section, linked;
    if (!aux_elf_section_named(reader->elf, name, &section))
        return;
    struct aux_elf_symtab symtab = {0};
    if (aux_elf_section_at(reader->elf, section.header.sh_link, &linked))
        symtab = aux_elf_symtab(reader->elf, &linked);

    Elf_Data *table = elf_getdata(section.handle, NULL);
    GElf_Rela relocation;
    for (int i = 0; table && i < INT_MAX && read_relocation(table, i, &relocation); i++)
        bind_stub(reader, &symtab, &relocation);
}

static int compare_slots(const void *left, const void *right)
{
    const struct aux_plt_stub *a = left, *b = right;
    return AUX_COMPARE(a->slot, b->slot);
}

/* 0 for a machine whose stubs we do not know. */
static uint32_t irelative_type(unsigned machine)
{
    switch (machine) {
    case EM_X86_64:
        return R_X86_64_IRELATIVE;
    case EM_386:
        return R_386_IRELATIVE;
    case EM_AARCH64:
        return R_AARCH64_IRELATIVE;
    case EM_ARM:
        return R_ARM_IRELATIVE;
    default:
        return 0;
    }
}

bool aux_plt_read(struct aux_plt *plt, const struct aux_elf *elf,
                  const struct aux_load_segments *segments)
{
    static const char *const stub_sections[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
    static const char *const relocation_sections[] = {".rela.plt", ".rela.dyn", ".rela.iplt",
                                                      ".rel.plt",  ".rel.dyn",  ".rel.iplt"};

    struct reader reader = {plt, elf, segments, .is_i386 = elf->header.e_machine == EM_386,
                            .irelative = irelative_type(elf->header.e_machine)};
    if (!reader.irelative)
        return true;
    struct aux_elf_section got;
    if (aux_elf_section_named(elf, ".got.plt", &got) || aux_elf_section_named(elf, ".got", &got))
        reader.got = got.header.sh_addr;

    for (size_t i = 0; i < AUX_COUNT(stub_sections); i++)
        if (!read_stubs(&reader, stub_sections[i]))
            return false;
    AUX_SORT(&plt->stubs, compare_slots);
    for (size_t i = 0; i < AUX_COUNT(relocation_sections); i++)
        bind_stubs(&reader, relocation_sections[i]);
    return true;
}

void aux_plt_deinit(struct aux_plt *plt)
{
    free(plt->stubs.items);
}
