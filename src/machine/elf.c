#include "machine/elf.h"

#include "base/cursor.h"

#include <limits.h>
#include <pthread.h>

enum {
    NAME_STRIDE = 512 << 10,
    MOST_NOTES = 1024, /* In one section or segment, for any number of those can share them. */
};

static bool holds(const struct aux_elf *elf, uint64_t offset, uint64_t size)
{
    return offset <= elf->bytes.size && size <= elf->bytes.size - offset;
}

/*
 * A string table, cut after its last NUL so that every offset in it starts a whole string. Any
 * number of symbols can share a name, so it also ends at a stride with no NUL.
 */
static struct aux_bytes string_table(const struct aux_elf *elf, size_t index)
{
    struct aux_elf_section section;
    if (!aux_elf_section_at(elf, index, &section))
        return (struct aux_bytes){0};
    struct aux_bytes table = {section.bytes.data, 0};
    for (size_t at = 0; at < section.bytes.size; at += NAME_STRIDE) {
        const uint8_t *last =
            memrchr(table.data + at, '\0', AUX_MIN(section.bytes.size - at, NAME_STRIDE));
        if (!last)
            break;
        table.size = (size_t)(last - table.data) + 1;
    }
    return table;
}

static const char *string_at(struct aux_bytes table, size_t offset)
{
    return offset < table.size ? (const char *)table.data + offset : "";
}

bool aux_elf_has_too_many_headers(const struct aux_elf *elf)
{
    return elf->header.e_phnum > AUX_MOST_PROGRAM_HEADERS;
}

bool aux_elf_program_header(const struct aux_elf *elf, size_t index, GElf_Phdr *header)
{
    return index <= INT_MAX && gelf_getphdr(elf->handle, (int)index, header);
}

static void start_libelf(void)
{
    elf_version(EV_CURRENT);
}

bool aux_elf_has_magic(struct aux_bytes bytes)
{
    return bytes.size >= SELFMAG && memcmp(bytes.data, ELFMAG, SELFMAG) == 0;
}

bool aux_elf_init(struct aux_elf *elf, struct aux_bytes bytes)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_libelf);

    if (!aux_elf_has_magic(bytes))
        return false;
    /* libelf writes to the image only when it is asked to change something. */
    *elf = (struct aux_elf){.bytes = bytes, .handle = elf_memory((char *)bytes.data, bytes.size)};
    if (!gelf_getehdr(elf->handle, &elf->header)) {
        aux_elf_deinit(elf);
        return false;
    }
    errno = 0;
    size_t names;
    if (elf_getshdrstrndx(elf->handle, &names) == 0)
        elf->section_names = string_table(elf, names);
    return true;
}

void aux_elf_deinit(struct aux_elf *elf)
{
    elf_end(elf->handle);
}

/* A note is the sizes of its name and its value, its type, and then those two. */
struct aux_build_id aux_notes_build_id(struct aux_bytes notes, uint64_t alignment, bool swapped)
{
    const size_t unit = alignment == 8 ? 8 : 4;
    struct aux_cursor cursor = aux_cursor_over(notes);
    struct aux_build_id id = {0};
    for (size_t count = 0; count < MOST_NOTES && !id.size && !cursor.overrun; count++) {
        uint32_t words[3];
        for (size_t i = 0; i < AUX_COUNT(words); i++)
            words[i] =
                swapped ? __builtin_bswap32(aux_cursor_u32(&cursor)) : aux_cursor_u32(&cursor);
        const struct aux_bytes name = aux_cursor_take(&cursor, words[0]);
        aux_cursor_take(&cursor, -cursor.position % unit);
        const struct aux_bytes value = aux_cursor_take(&cursor, words[1]);
        aux_cursor_take(&cursor, -cursor.position % unit);
        if (value.size && words[2] == NT_GNU_BUILD_ID && name.size == sizeof ELF_NOTE_GNU &&
            memcmp(name.data, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0)
            aux_build_id_set(&id, value, AUX_MIN(value.size, AUX_BUILD_ID_MAX));
    }
    return id;
}

/* Sections come first, because a debug file can keep program headers that no longer fit it. */
struct aux_build_id aux_elf_build_id(const struct aux_elf *elf)
{
    const bool swapped = elf->header.e_ident[EI_DATA] == ELFDATA2MSB;
    struct aux_build_id id = {0};
    struct aux_elf_section section;
    for (size_t i = 1; !id.size && aux_elf_section_at(elf, i, &section); i++)
        if (section.header.sh_type == SHT_NOTE)
            id = aux_notes_build_id(section.bytes, section.header.sh_addralign, swapped);
    GElf_Phdr segment;
    for (size_t i = 0; !id.size && aux_elf_program_header(elf, i, &segment); i++)
        if (segment.p_type == PT_NOTE && holds(elf, segment.p_offset, segment.p_filesz))
            id = aux_notes_build_id(
                (struct aux_bytes){elf->bytes.data + segment.p_offset, segment.p_filesz},
                segment.p_align, swapped);
    return id;
}

bool aux_elf_is_whole(const struct aux_elf *elf)
{
    GElf_Phdr segment;
    size_t count = 0;
    for (; aux_elf_program_header(elf, count, &segment); count++)
        if (segment.p_type == PT_LOAD && segment.p_filesz &&
            !holds(elf, segment.p_offset, segment.p_filesz))
            return false;
    return count >= elf->header.e_phnum;
}

bool aux_elf_segments(const struct aux_elf *elf, uint32_t flags, struct aux_load_segments *segments)
{
    GElf_Phdr header;
    for (size_t i = 0; aux_elf_program_header(elf, i, &header); i++) {
        if (header.p_type != PT_LOAD || (header.p_flags & flags) != flags || !header.p_filesz)
            continue;
        const struct aux_load_segment segment = {header.p_vaddr, header.p_offset, header.p_filesz};
        if (!AUX_PUSH(segments, segment))
            return false;
    }
    return true;
}

bool aux_elf_offset_of(const struct aux_load_segments *segments, uint64_t address,
                       uint64_t *file_offset)
{
    for (size_t i = 0; i < segments->count; i++) {
        const struct aux_load_segment *segment = &segments->items[i];
        if (address - segment->address < segment->size) {
            *file_offset = address - segment->address + segment->file_offset;
            return true;
        }
    }
    return false;
}

bool aux_elf_address_of(const struct aux_load_segments *segments, uint64_t file_offset,
                        uint64_t *address)
{
    for (size_t i = 0; i < segments->count; i++) {
        const struct aux_load_segment *segment = &segments->items[i];
        if (file_offset - segment->file_offset < segment->size) {
            *address = file_offset - segment->file_offset + segment->address;
            return true;
        }
    }
    return false;
}

bool aux_elf_section_at(const struct aux_elf *elf, size_t index, struct aux_elf_section *section)
{
    section->handle = elf_getscn(elf->handle, index);
    const GElf_Shdr *header = gelf_getshdr(section->handle, &section->header);
    if (!header)
        return false;
    section->name = string_at(elf->section_names, header->sh_name);
    section->bytes = (struct aux_bytes){0};
    if (header->sh_type != SHT_NOBITS && holds(elf, header->sh_offset, header->sh_size))
        section->bytes = (struct aux_bytes){elf->bytes.data + header->sh_offset, header->sh_size};
    return true;
}

bool aux_elf_section_named(const struct aux_elf *elf, const char *name,
                           struct aux_elf_section *section)
{
    for (size_t i = 1; aux_elf_section_at(elf, i, section); i++)
        if (strcmp(section->name, name) == 0)
            return true;
    return false;
}

struct aux_elf_symtab aux_elf_symtab(const struct aux_elf *elf,
                                     const struct aux_elf_section *section)
{
    if (section->header.sh_type != SHT_SYMTAB && section->header.sh_type != SHT_DYNSYM)
        return (struct aux_elf_symtab){0};
    return (struct aux_elf_symtab){elf_getdata(section->handle, NULL),
                                   string_table(elf, section->header.sh_link)};
}

const char *aux_elf_symbol(const struct aux_elf_symtab *symtab, size_t index, GElf_Sym *symbol)
{
    if (index > INT_MAX || !gelf_getsym(symtab->entries, (int)index, symbol))
        return NULL;
    return string_at(symtab->names, symbol->st_name);
}
