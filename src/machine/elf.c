#include "machine/elf.h"

#include <limits.h>
#include <pthread.h>

static bool holds(const struct aux_elf *elf, uint64_t offset, uint64_t size)
{
    return offset <= elf->bytes.size && size <= elf->bytes.size - offset;
}

/* A string table, cut after its last NUL so that every offset in it starts a whole string. */
static struct aux_bytes string_table(const struct aux_elf *elf, size_t index)
{
    struct aux_elf_section section;
    if (!aux_elf_section_at(elf, index, &section) || !section.bytes.size)
        return (struct aux_bytes){0};
    const uint8_t *last = memrchr(section.bytes.data, '\0', section.bytes.size);
    section.bytes.size = last ? (size_t)(last - section.bytes.data) + 1 : 0;
    return section.bytes;
}

static const char *string_at(struct aux_bytes table, size_t offset)
{
    return offset < table.size ? (const char *)table.data + offset : "";
}

static bool program_header(const struct aux_elf *elf, size_t index, GElf_Phdr *header)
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
    size_t names;
    if (elf_getshdrstrndx(elf->handle, &names) == 0)
        elf->section_names = string_table(elf, names);
    return true;
}

void aux_elf_deinit(struct aux_elf *elf)
{
    elf_end(elf->handle);
}

static bool read_build_id_note(const struct aux_elf *elf, uint64_t offset, uint64_t size,
                               uint64_t alignment, struct aux_build_id *id)
{
    if (!holds(elf, offset, size))
        return false;
    Elf_Data *notes = elf_getdata_rawchunk(elf->handle, (int64_t)offset, size,
                                           alignment == 8 ? ELF_T_NHDR8 : ELF_T_NHDR);
    GElf_Nhdr note;
    size_t name, value;
    for (size_t next = 0; (next = gelf_getnote(notes, next, &note, &name, &value));) {
        const char *data = notes->d_buf;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof ELF_NOTE_GNU &&
            memcmp(data + name, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0) {
            id->size = (uint8_t)AUX_MIN(note.n_descsz, AUX_BUILD_ID_MAX);
            memcpy(id->bytes, data + value, id->size);
            return true;
        }
    }
    return false;
}

/* Sections come first, because a debug file can keep program headers that no longer fit it. */
struct aux_build_id aux_elf_build_id(const struct aux_elf *elf)
{
    struct aux_build_id id = {0};
    struct aux_elf_section section;
    for (size_t i = 1; aux_elf_section_at(elf, i, &section); i++)
        if (section.header.sh_type == SHT_NOTE &&
            read_build_id_note(elf, section.header.sh_offset, section.header.sh_size,
                               section.header.sh_addralign, &id))
            return id;
    GElf_Phdr segment;
    for (size_t i = 0; program_header(elf, i, &segment); i++)
        if (segment.p_type == PT_NOTE &&
            read_build_id_note(elf, segment.p_offset, segment.p_filesz, segment.p_align, &id))
            return id;
    return id;
}

bool aux_elf_is_whole(const struct aux_elf *elf)
{
    GElf_Phdr segment;
    size_t count = 0;
    for (; program_header(elf, count, &segment); count++)
        if (segment.p_type == PT_LOAD && segment.p_filesz &&
            !holds(elf, segment.p_offset, segment.p_filesz))
            return false;
    return count >= elf->header.e_phnum;
}

bool aux_elf_segments(const struct aux_elf *elf, uint32_t flags, struct aux_load_segments *segments)
{
    GElf_Phdr header;
    for (size_t i = 0; program_header(elf, i, &header); i++) {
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
