#include "machine/outline.h"

#include "base/table.h"
#include "base/text.h"
#include "machine/die.h"
#include "machine/dwarf_links.h"
#include "machine/elf.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

/* The body of a row whose code the linker dropped, or merged with another unit's. */
#define DROPPED (AUX_NO_BODY - 1)

struct reader {
    struct aux_outline *outline;
    const struct aux_load_segments *code;
    struct aux_table paths;   /* By their hashes. */
    struct aux_table entries; /* The names of functions, by a hash of name and entry. */
    struct aux_text path;
    size_t ranges_read;
    bool failed;

    /* Of the present unit. */
    const char *folder;
    struct aux_table paths_by_name; /* By the address of libdw's name. */
    AUX_VEC(struct aux_row) rows;
};

void aux_outline_deinit(struct aux_outline *outline)
{
    free(outline->bodies.items);
    free(outline->ranges.items);
    free(outline->rows.items);
    aux_arena_deinit(&outline->paths);
}

/* Appends the parts of `name` without "." and "..", so that each file has one path. */
static void append_parts(struct aux_text *path, const char *name)
{
    for (size_t length; *(name += strspn(name, "/")); name += length) {
        length = strcspn(name, "/");
        const bool up = length == 2 && strncmp(name, "..", 2) == 0;
        const char *slash = path->count ? memrchr(path->items, '/', path->count) : NULL;
        if (up && slash && strcmp(aux_text_string(path) + (slash - path->items), "/..") != 0)
            path->count = (size_t)(slash - path->items);
        else if (length != 1 || *name != '.')
            aux_text_printf(path, "/%.*s", (int)length, name);
    }
}

static char *intern(struct reader *reader, const char *path)
{
    uint64_t key = aux_hash_bytes(path, strlen(path));
    char *kept;
    for (; (kept = aux_table_get(&reader->paths, key)); key++)
        if (strcmp(kept, path) == 0)
            return kept;
    kept = aux_arena_strdup(&reader->outline->paths, path);
    return kept && aux_table_put(&reader->paths, key, kept) ? kept : NULL;
}

static const char *path_of(struct reader *reader, const char *name)
{
    char *path = name ? aux_table_get(&reader->paths_by_name, (uintptr_t)name) : NULL;
    if (path || !name || !aux_dwarf_name(name))
        return path;
    /* libdw has put the unit's folder before some names, which shows if that is relative too. */
    const bool in_folder = *name != '/' && reader->folder &&
                           strncmp(name, reader->folder, strlen(reader->folder)) != 0;
    reader->path.count = 0;
    append_parts(&reader->path, in_folder ? reader->folder : "");
    append_parts(&reader->path, name);
    const bool relative = *(in_folder ? reader->folder : name) != '/' && reader->path.count;
    path = intern(reader, aux_text_string(&reader->path) + relative);
    reader->failed |= !path || reader->path.failed ||
                      !aux_table_put(&reader->paths_by_name, (uintptr_t)name, path);
    return path;
}

static void read_rows(struct reader *reader, Dwarf_Lines *lines, size_t count)
{
    for (size_t i = 0; i + 1 < count; i++) {
        Dwarf_Line *line = dwarf_onesrcline(lines, i);
        Dwarf_Addr address, next;
        int number;
        bool ends;
        struct aux_row row = {.body = DROPPED};
        if (dwarf_lineendsequence(line, &ends) || ends || dwarf_lineaddr(line, &address) ||
            dwarf_lineaddr(dwarf_onesrcline(lines, i + 1), &next) || dwarf_lineno(line, &number) ||
            number <= 0 || dwarf_linebeginstatement(line, &row.is_statement) ||
            !aux_elf_offset_of(reader->code, address, &row.offset))
            continue;
        row.size = (uint32_t)AUX_MIN(next - address, UINT32_MAX);
        row.place = (struct aux_source_place){path_of(reader, dwarf_linesrc(line, NULL, NULL)),
                                              (uint32_t)number};
        if (row.place.file)
            reader->failed |= !AUX_PUSH(&reader->rows, row);
    }
}

/* Gives the rows of a range to `body`. */
static void claim_rows(struct reader *reader, struct aux_code_range range, uint32_t body)
{
    const uint64_t end = range.offset + range.size;
    for (size_t i = AUX_RANK(&reader->rows, offset, end - 1);
         i && reader->rows.items[i - 1].offset >= range.offset; i--) {
        struct aux_row *row = &reader->rows.items[i - 1];
        row->body = body;
        if (body == AUX_NO_BODY)
            row->size = (uint32_t)AUX_MIN(row->size, end - row->offset);
    }
}

/* Starts with `cursor` at 0. A linker moves the code that it drops to address 0 or 1. */
static bool next_range(struct reader *reader, Dwarf_Die *die, ptrdiff_t *cursor, Dwarf_Addr *base,
                       struct aux_code_range *range)
{
    Dwarf_Addr start, end;
    while ((*cursor = aux_die_range(die, *cursor, base, &start, &end, &reader->ranges_read)) > 0)
        if (start > 1 && start < end && aux_elf_offset_of(reader->code, start, &range->offset)) {
            range->size = end - start;
            return true;
        }
    return false;
}

static void claim_ranges(struct reader *reader, Dwarf_Die *die, uint32_t body)
{
    Dwarf_Addr base;
    struct aux_code_range range;
    for (ptrdiff_t cursor = 0; next_range(reader, die, &cursor, &base, &range);) {
        claim_rows(reader, range, body);
        if (body < DROPPED)
            reader->failed |= !AUX_PUSH(&reader->outline->ranges, range);
    }
}

static Dwarf_Word number_of(Dwarf_Attribute *attribute)
{
    Dwarf_Word number = 0;
    return dwarf_formudata(attribute, &number) == 0 ? number : 0;
}

/* The attributes may come from another unit, whose files have other numbers. */
static struct aux_source_place place_of(struct reader *reader, Dwarf_Die *die, unsigned file_name,
                                        unsigned line_name)
{
    Dwarf_Attribute file, line;
    Dwarf_Die unit;
    Dwarf_Files *files;
    const uint32_t number = (uint32_t)number_of(dwarf_attr_integrate(die, line_name, &line));
    if (!number || !dwarf_attr_integrate(die, file_name, &file) ||
        !dwarf_cu_die(file.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
        dwarf_getsrcfiles(&unit, &files, NULL) != 0)
        return (struct aux_source_place){0};
    return (struct aux_source_place){
        path_of(reader, dwarf_filesrc(files, number_of(&file), NULL, NULL)), number};
}

static const char *name_of(Dwarf_Die *die)
{
    static const unsigned names[] = {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name};
    const char *name = NULL;
    for (size_t i = 0; i < AUX_COUNT(names) && !name; i++)
        name = aux_die_string(die, names[i]);
    return name;
}

static struct aux_source_place declared_at(struct reader *reader, Dwarf_Die *function)
{
    Dwarf_Die scopes[AUX_MAX_ENCLOSING];
    const size_t count =
        !dwarf_hasattr_integrate(function, DW_AT_decl_line) && aux_die_is_lambda(function)
            ? aux_die_enclosing(*function, scopes)
            : 0;
    return place_of(reader, count ? &scopes[count - 1] : function, DW_AT_decl_file,
                    DW_AT_decl_line);
}

/* Each unit that has an inline function or a template describes the one copy that was kept. */
static bool is_repeated(struct reader *reader, const struct aux_body *body)
{
    const char *name = body->name ? body->name : "";
    const uint64_t key = aux_hash_bytes(name, strlen(name)) + body->entry;
    const char *known = aux_table_get(&reader->entries, key);
    if (known)
        return strcmp(known, name) == 0;
    reader->failed |= !aux_table_put(&reader->entries, key, (char *)name);
    return false;
}

/* Returns the index of the new body, or DROPPED if it has no code of its own. */
static uint32_t add_body(struct reader *reader, Dwarf_Die *die, uint32_t outer)
{
    struct aux_outline *outline = reader->outline;
    Dwarf_Addr address;
    struct aux_code_range first;
    if (!next_range(reader, die, &(ptrdiff_t){0}, &address, &first))
        return DROPPED;
    struct aux_body body = {.name = name_of(die),
                            .declared = declared_at(reader, die),
                            .called = place_of(reader, die, DW_AT_call_file, DW_AT_call_line),
                            .outer = outer,
                            .first_range = (uint32_t)outline->ranges.count};
    if (dwarf_entrypc(die, &address) != 0 || !aux_elf_offset_of(reader->code, address, &body.entry))
        body.entry = first.offset;
    const uint32_t index = outer == AUX_NO_BODY && is_repeated(reader, &body)
                               ? DROPPED
                               : (uint32_t)outline->bodies.count;
    claim_ranges(reader, die, index);
    body.range_count = (uint32_t)outline->ranges.count - body.first_range;
    if (index == DROPPED || AUX_PUSH(&outline->bodies, body))
        return index;
    reader->failed = true;
    return DROPPED;
}

/* A function's DIE may lie in a namespace, a class, or even a function that has no code. */
static void read_bodies(struct reader *reader, Dwarf_Die *root)
{
    uint32_t bodies[AUX_MAX_DIE_DEPTH + 1] = {DROPPED}; /* The one that holds, by depth. */
    struct aux_die_walk walk;
    for (Dwarf_Die *die = aux_die_first(&walk, root); die; die = aux_die_next(&walk, true)) {
        const int tag = dwarf_tag(die);
        const uint32_t outer = bodies[walk.depth - 1];
        uint32_t body = outer;
        if (tag == DW_TAG_subprogram)
            body = add_body(reader, die, AUX_NO_BODY);
        else if (tag == DW_TAG_inlined_subroutine && outer != DROPPED)
            body = add_body(reader, die, outer);
        bodies[walk.depth] = body == DROPPED && tag == DW_TAG_inlined_subroutine ? outer : body;
    }
}

static void read_unit(struct reader *reader, Dwarf_Die *root)
{
    Dwarf_Lines *lines;
    size_t count;
    errno = 0;
    if (dwarf_getsrclines(root, &lines, &count) != 0) {
        reader->failed |= errno == ENOMEM;
        return;
    }
    reader->folder = aux_die_string(root, DW_AT_comp_dir);
    aux_table_deinit(&reader->paths_by_name);
    reader->paths_by_name = (struct aux_table){0};
    reader->rows.count = 0;
    read_rows(reader, lines, count);
    claim_ranges(reader, root, AUX_NO_BODY);
    Dwarf_Die split;
    read_bodies(reader, aux_dwarf_split_unit(root, &split) ? &split : root);
    AUX_EACH (row, &reader->rows)
        if (row->body != DROPPED)
            reader->failed |= !AUX_PUSH(&reader->outline->rows, *row);
}

bool aux_outline_read(struct aux_outline *outline, struct Dwarf *dwarf,
                      const struct aux_load_segments *code)
{
    struct reader reader = {.outline = outline, .code = code};
    Dwarf_CU *unit = NULL;
    Dwarf_Die root;
    uint8_t type;
    while (!reader.failed && dwarf_get_units(dwarf, unit, &unit, NULL, &type, &root, NULL) == 0)
        if (type == DW_UT_compile || type == DW_UT_skeleton)
            read_unit(&reader, &root);
    aux_table_deinit(&reader.paths);
    aux_table_deinit(&reader.entries);
    aux_table_deinit(&reader.paths_by_name);
    aux_text_deinit(&reader.path);
    free(reader.rows.items);
    return !reader.failed;
}
