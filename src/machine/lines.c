#include "machine/lines.h"

#include "machine/die.h"
#include "machine/dwarf_links.h"
#include "machine/elf.h"
#include "machine/inlines.h"
#include "machine/outline.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <pthread.h>

struct unit_range {
    uint64_t start, end;
    Dwarf_Die unit;
};

struct aux_lines {
    struct aux_load_segments segments;
    AUX_VEC(struct unit_range) ranges; /* By address. Not every compiler writes .debug_aranges. */
    struct aux_elf elf;
    uint8_t *copy;
    Dwarf *dwarf;
    struct aux_inlines inlines;
    struct aux_shortage *shortage;
    pthread_mutex_t lock; /* libdw fills its caches as it is asked. */
};

static bool has_compressed_section(const struct aux_elf *elf)
{
    struct aux_elf_section section;
    for (size_t i = 1; aux_elf_section_at(elf, i, &section); i++)
        if (section.header.sh_flags & SHF_COMPRESSED || strncmp(section.name, ".zdebug", 7) == 0)
            return true;
    return false;
}

/* libelf rewrites the header of a section that it inflates, so such a file needs a copy. */
static bool open_dwarf(struct aux_lines *lines, struct aux_bytes bytes)
{
    if (!AUX_SUCCEEDS(lines->shortage, aux_elf_init(&lines->elf, bytes)))
        return false;
    if (has_compressed_section(&lines->elf)) {
        aux_elf_deinit(&lines->elf);
        free(lines->copy);
        lines->copy = malloc(bytes.size);
        if (!aux_allocated(lines->shortage, lines->copy))
            return false;
        bytes.data = memcpy(lines->copy, bytes.data, bytes.size);
        if (!AUX_SUCCEEDS(lines->shortage, aux_elf_init(&lines->elf, bytes)))
            return false;
    }
    errno = 0;
    lines->dwarf = dwarf_begin_elf(lines->elf.handle, DWARF_C_READ, NULL);
    /* libdw goes on without a section that it could not inflate. */
    aux_succeeded(lines->shortage, lines->dwarf && !lines->copy);
    if (lines->dwarf && !aux_dwarf_is_safe(lines->dwarf)) {
        dwarf_end(lines->dwarf);
        lines->dwarf = NULL;
    }
    if (!lines->dwarf)
        aux_elf_deinit(&lines->elf);
    return lines->dwarf;
}

static int by_start(const void *a, const void *b)
{
    return AUX_COMPARE(((const struct unit_range *)a)->start,
                       ((const struct unit_range *)b)->start);
}

static bool list_units(struct aux_lines *lines)
{
    Dwarf_CU *unit = NULL;
    Dwarf_Die root;
    size_t count = 0;
    while (AUX_SUCCEEDS(lines->shortage,
                        dwarf_get_units(lines->dwarf, unit, &unit, NULL, NULL, &root, NULL) == 0)) {
        Dwarf_Addr base, start, end;
        for (ptrdiff_t next = 0;
             (next = aux_die_range(&root, next, &base, &start, &end, &count)) > 0;)
            if (start < end && !AUX_PUSH(&lines->ranges, (struct unit_range){start, end, root}))
                return false;
    }
    AUX_SORT(&lines->ranges, by_start);
    return true;
}

struct aux_lines *aux_lines_create(struct aux_bytes binary, struct aux_bytes debug,
                                   struct aux_shortage *shortage)
{
    struct aux_elf elf;
    if (!AUX_SUCCEEDS(shortage, aux_elf_init(&elf, binary)))
        return NULL;
    struct aux_lines *lines = malloc(sizeof *lines);
    if (lines)
        *lines = (struct aux_lines){
            .inlines.shortage = shortage, .shortage = shortage, .lock = PTHREAD_MUTEX_INITIALIZER};
    const bool ready =
        aux_allocated(shortage, lines && aux_elf_segments(&elf, 0, &lines->segments)) &&
        (open_dwarf(lines, debug) || open_dwarf(lines, binary)) &&
        aux_allocated(shortage, list_units(lines));
    aux_elf_deinit(&elf);
    if (ready)
        return lines;
    aux_lines_destroy(lines);
    return NULL;
}

void aux_lines_destroy(struct aux_lines *lines)
{
    if (!lines)
        return;
    if (lines->dwarf) {
        dwarf_end(lines->dwarf);
        aux_elf_deinit(&lines->elf);
    }
    pthread_mutex_destroy(&lines->lock);
    aux_inlines_deinit(&lines->inlines);
    free(lines->copy);
    free(lines->ranges.items);
    free(lines->segments.items);
    free(lines);
}

/* The unit that has the code at `file_offset`, or NULL, and the code's address. */
static Dwarf_Die *unit_at(const struct aux_lines *lines, uint64_t file_offset, uint64_t *address)
{
    if (!aux_elf_address_of(&lines->segments, file_offset, address))
        return NULL;
    const size_t rank = AUX_RANK(&lines->ranges, start, *address);
    struct unit_range *range = rank ? &lines->ranges.items[rank - 1] : NULL;
    return range && *address < range->end ? &range->unit : NULL;
}

bool aux_lines_find(struct aux_lines *lines, uint64_t file_offset, const char **file,
                    unsigned *line)
{
    uint64_t address;
    Dwarf_Die *unit = unit_at(lines, file_offset, &address);
    if (!unit)
        return false;
    pthread_mutex_lock(&lines->lock);
    errno = 0;
    Dwarf_Line *row = dwarf_getsrc_die(unit, address);
    aux_succeeded(lines->shortage, row);
    int number = 0;
    *file = row && dwarf_lineno(row, &number) == 0 ? aux_dwarf_name(dwarf_linesrc(row, NULL, NULL))
                                                   : NULL;
    pthread_mutex_unlock(&lines->lock);
    *line = (unsigned)number;
    return *file;
}

size_t aux_lines_find_frames(struct aux_lines *lines, uint64_t file_offset,
                             struct aux_source_frame frames[AUX_MAX_SOURCE_FRAMES])
{
    uint64_t address;
    Dwarf_Die *unit = unit_at(lines, file_offset, &address);
    frames[0] = (struct aux_source_frame){0};
    if (!unit || !aux_lines_find(lines, file_offset, &frames[0].file, &frames[0].line))
        return 0;
    pthread_mutex_lock(&lines->lock);
    const size_t count = aux_inlines_find(&lines->inlines, unit, address, frames);
    pthread_mutex_unlock(&lines->lock);
    return count;
}

size_t aux_lines_name_frames(struct aux_lines *lines, uint64_t file_offset,
                             struct aux_source_frame frames[AUX_MAX_SOURCE_FRAMES], uint64_t *size)
{
    uint64_t address;
    Dwarf_Die *unit = unit_at(lines, file_offset, &address);
    if (!unit)
        return 0;
    pthread_mutex_lock(&lines->lock);
    const size_t count = aux_inlines_name(&lines->inlines, unit, address, frames, size);
    pthread_mutex_unlock(&lines->lock);
    return count;
}

const char *aux_lines_folder(struct aux_lines *lines, uint64_t file_offset)
{
    Dwarf_Die *unit = unit_at(lines, file_offset, &(uint64_t){0});
    if (!unit)
        return NULL;
    pthread_mutex_lock(&lines->lock);
    const char *folder = aux_die_string(unit, DW_AT_comp_dir);
    pthread_mutex_unlock(&lines->lock);
    return folder;
}

bool aux_lines_outline(struct aux_lines *lines, const struct aux_load_segments *code,
                       struct aux_outline *outline)
{
    pthread_mutex_lock(&lines->lock);
    const bool read = aux_outline_read(outline, lines->dwarf, code);
    pthread_mutex_unlock(&lines->lock);
    return read;
}
