/* The layouts are in the Linux Standard Base, "Exception Frames", and the Itanium C++ ABI. */
#include "machine/unwind.h"

#include "base/cursor.h"
#include "machine/elf.h"

/* DW_EH_PE_*: how a number is stored, and what it counts from. */
enum {
    FORM_WORD = 0x00,
    FORM_ULEB = 0x01,
    FORM_2 = 0x02,
    FORM_4 = 0x03,
    FORM_8 = 0x04,
    FORM_MASK = 0x07,
    SIGNED = 0x08,
    FROM_ITSELF = 0x10,
    FROM_HEADER = 0x30,
    FROM_MASK = 0x70,
    OMITTED = 0xff,
};

enum {
    LONGEST_AUGMENTATION = 16 /* "zPLRSBG" has all the letters that there are. */
};

struct reader {
    struct aux_cursor cursor;
    uint64_t address; /* Of the cursor's first byte. */
    size_t word_size;
};

/* What a CIE says of the FDEs that name it. */
struct cie {
    uint64_t address;
    uint8_t code_encoding, lsda_encoding;
};

struct fde {
    uint64_t start, size, lsda;
};

static bool address_of(const struct aux_elf *elf, uint64_t file_offset, uint64_t *address)
{
    GElf_Phdr load;
    for (size_t i = 0; aux_elf_program_header(elf, i, &load); i++) {
        if (load.p_type == PT_LOAD && file_offset - load.p_offset < load.p_filesz) {
            *address = file_offset - load.p_offset + load.p_vaddr;
            return true;
        }
    }
    return false;
}

/* Reads from `address` to the end of the file. If nothing is loaded there, it has overrun. */
static struct reader reader_at(const struct aux_elf *elf, uint64_t address)
{
    struct reader reader = {.cursor = aux_cursor_over(elf->bytes),
                            .word_size = elf->header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4};
    GElf_Phdr load;
    for (size_t i = 0; aux_elf_program_header(elf, i, &load); i++) {
        if (load.p_type == PT_LOAD && address - load.p_vaddr < load.p_filesz) {
            reader.address = load.p_vaddr - load.p_offset;
            aux_cursor_take(&reader.cursor, address - reader.address);
            return reader;
        }
    }
    reader.cursor.overrun = true;
    return reader;
}

static uint64_t here(const struct reader *reader)
{
    return reader->address + reader->cursor.position;
}

static uint64_t extend_sign(uint64_t value, size_t bits)
{
    return bits < 64 && value >> (bits - 1) ? value | UINT64_MAX << bits : value;
}

static uint64_t read_leb(struct aux_cursor *cursor, bool is_signed)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        const uint8_t byte = aux_cursor_u8(cursor);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return is_signed ? extend_sign(value, shift + 7) : value;
    }
    cursor->overrun = true;
    return 0;
}

static uint64_t read_number(struct reader *reader, unsigned encoding)
{
    const unsigned form = encoding & FORM_MASK;
    if (form == FORM_ULEB)
        return read_leb(&reader->cursor, encoding & SIGNED);
    if (form > FORM_8) {
        reader->cursor.overrun = true;
        return 0;
    }
    const size_t size = form == FORM_WORD ? reader->word_size : (size_t)1 << (form - 1);
    const uint64_t value = aux_cursor_uint(&reader->cursor, size);
    return encoding & SIGNED ? extend_sign(value, 8 * size) : value;
}

/* 0 stays 0, whatever it counts from. */
static uint64_t read_pointer(struct reader *reader, unsigned encoding)
{
    const uint64_t base = (encoding & FROM_MASK) == FROM_ITSELF ? here(reader) : 0;
    const uint64_t value = encoding == OMITTED ? 0 : read_number(reader, encoding);
    return value ? base + value : 0;
}

static bool read_cie(const struct aux_elf *elf, uint64_t address, struct cie *cie)
{
    struct reader reader = reader_at(elf, address);
    struct aux_cursor *cursor = &reader.cursor;
    *cie = (struct cie){.address = address, .lsda_encoding = OMITTED};
    aux_cursor_take(cursor, 8); /* Its length and id. */
    const uint8_t version = aux_cursor_u8(cursor);
    struct aux_cursor letters = *cursor;
    letters.bytes.size = AUX_MIN(letters.bytes.size, letters.position + LONGEST_AUGMENTATION);
    const char *letter = aux_cursor_string(&letters);
    if (*letter != 'z')
        return !*letter && !letters.overrun;
    cursor->position = letters.position;
    read_leb(cursor, false); /* The two alignments, the return column and the length of the rest. */
    read_leb(cursor, true);
    version == 1 ? aux_cursor_u8(cursor) : read_leb(cursor, false);
    read_leb(cursor, false);
    while (*++letter) {
        if (*letter == 'R')
            cie->code_encoding = aux_cursor_u8(cursor);
        else if (*letter == 'L')
            cie->lsda_encoding = aux_cursor_u8(cursor);
        else if (*letter == 'P')
            read_pointer(&reader, aux_cursor_u8(cursor));
    }
    return !cursor->overrun;
}

/* Reads a record after its length. False for a CIE. `cie` is the last one used, or all zeros. */
static bool read_fde(const struct aux_elf *elf, struct reader reader, struct cie *cie,
                     struct fde *fde)
{
    const uint64_t field = here(&reader);
    const uint32_t back = aux_cursor_u32(&reader.cursor);
    if (!back || (field - back != cie->address && !read_cie(elf, field - back, cie)))
        return false;
    fde->start = read_pointer(&reader, cie->code_encoding);
    fde->size = read_number(&reader, cie->code_encoding);
    fde->lsda = 0;
    if (cie->lsda_encoding != OMITTED && read_leb(&reader.cursor, false))
        fde->lsda = read_pointer(&reader, cie->lsda_encoding);
    return !reader.cursor.overrun;
}

/* Finds the sorted table of .eh_frame_hdr, in the one form that linkers write. */
static bool find_index(const struct aux_elf *elf, uint64_t *header, struct aux_bytes *table)
{
    GElf_Phdr segment;
    for (size_t i = 0; aux_elf_program_header(elf, i, &segment); i++) {
        if (segment.p_type != PT_GNU_EH_FRAME)
            continue;
        struct reader reader = reader_at(elf, *header = segment.p_vaddr);
        const uint8_t version = aux_cursor_u8(&reader.cursor);
        const uint8_t frames_encoding = aux_cursor_u8(&reader.cursor);
        const uint8_t count_encoding = aux_cursor_u8(&reader.cursor);
        const uint8_t table_encoding = aux_cursor_u8(&reader.cursor);
        read_pointer(&reader, frames_encoding);
        const uint64_t count = read_pointer(&reader, count_encoding);
        *table = aux_cursor_take_array(&reader.cursor, count, 8);
        return version == 1 && table_encoding == (FROM_HEADER | SIGNED | FORM_4) && table->size;
    }
    return false;
}

static uint64_t index_field(uint64_t header, struct aux_bytes table, size_t row, size_t column)
{
    return header + extend_sign(aux_load_le(table.data + 8 * row + 4 * column, 4), 32);
}

static bool search_index(const struct aux_elf *elf, uint64_t header, struct aux_bytes table,
                         uint64_t address, struct fde *fde)
{
    size_t row = 0;
    for (size_t end = table.size / 8; end - row > 1;) {
        const size_t middle = row + (end - row) / 2;
        if (index_field(header, table, middle, 0) <= address)
            row = middle;
        else
            end = middle;
    }
    const struct reader reader = reader_at(elf, index_field(header, table, row, 1) + 4);
    return read_fde(elf, reader, &(struct cie){0}, fde) && address - fde->start < fde->size;
}

/* A static program has no index. */
static bool search_section(const struct aux_elf *elf, uint64_t address, struct fde *fde)
{
    struct aux_elf_section section;
    if (!aux_elf_section_named(elf, ".eh_frame", &section))
        return false;
    struct reader reader = reader_at(elf, section.header.sh_addr);
    struct cie cie = {0};
    while (here(&reader) - section.header.sh_addr < section.bytes.size && !reader.cursor.overrun) {
        const uint32_t length = aux_cursor_u32(&reader.cursor);
        if (length && read_fde(elf, reader, &cie, fde) && address - fde->start < fde->size)
            return true;
        aux_cursor_take(&reader.cursor, length);
    }
    return false;
}

static void read_lsda(const struct aux_elf *elf, const struct fde *fde,
                      struct aux_unwind_entry *entry)
{
    struct reader reader = reader_at(elf, fde->lsda);
    const uint64_t pads = read_pointer(&reader, aux_cursor_u8(&reader.cursor));
    entry->pad_base = pads ? pads - fde->start : 0;
    if (aux_cursor_u8(&reader.cursor) != OMITTED)
        read_leb(&reader.cursor, false); /* Where the types are. */
    entry->encoding = aux_cursor_u8(&reader.cursor);
    entry->call_sites = aux_cursor_take(&reader.cursor, read_leb(&reader.cursor, false));
}

static bool find_entry(const struct aux_elf *elf, uint64_t file_offset,
                       struct aux_unwind_entry *entry)
{
    uint64_t address, header;
    struct aux_bytes table;
    struct fde fde;
    if (!address_of(elf, file_offset, &address) ||
        !(find_index(elf, &header, &table) ? search_index(elf, header, table, address, &fde)
                                           : search_section(elf, address, &fde)))
        return false;
    if (address - fde.start > file_offset || fde.size > elf->bytes.size)
        return false;
    *entry = (struct aux_unwind_entry){.file_offset = file_offset - (address - fde.start),
                                       .size = fde.size};
    if (fde.lsda)
        read_lsda(elf, &fde, entry);
    return true;
}

bool aux_unwind_find(struct aux_bytes file, uint64_t file_offset, struct aux_unwind_entry *entry)
{
    struct aux_elf elf;
    if (!aux_elf_init(&elf, file))
        return false;
    const bool found = find_entry(&elf, file_offset, entry);
    aux_elf_deinit(&elf);
    return found;
}

uint64_t aux_unwind_landing_pad(const struct aux_unwind_entry *entry, uint64_t at)
{
    struct reader reader = {.cursor = aux_cursor_over(entry->call_sites), .word_size = 8};
    while (aux_cursor_left(&reader.cursor) && !reader.cursor.overrun) {
        const uint64_t start = read_number(&reader, entry->encoding);
        const uint64_t size = read_number(&reader, entry->encoding);
        const uint64_t pad = read_number(&reader, entry->encoding);
        read_leb(&reader.cursor, false); /* Its action. */
        if (at - start < size)
            return pad ? entry->pad_base + pad : 0;
    }
    return 0;
}

bool aux_unwind_is_outermost(struct aux_bytes file, uint64_t file_offset)
{
    struct aux_elf elf;
    if (!aux_elf_init(&elf, file))
        return false;
    uint64_t address;
    const bool is_entry = address_of(&elf, file_offset, &address) &&
                          address == aux_elf_code_address(&elf, elf.header.e_entry);
    aux_elf_deinit(&elf);
    return is_entry;
}
