#include "machine/inlines.h"

#include "base/vec.h"
#include "machine/demangle.h"

#include <dwarf.h>

struct body {
    uint64_t start, end;
    Dwarf_Die function;
};

/* By address. dwarf_getscopes() would read the unit at each call, and fails on those of LTO. */
struct bodies {
    struct body *items;
    size_t count, capacity;
};

void aux_inlines_deinit(struct aux_inlines *inlines)
{
    aux_table_deinit(&inlines->units);
    aux_table_deinit(&inlines->names);
    aux_arena_deinit(&inlines->arena);
}

static int add_bodies(Dwarf_Die *function, void *self)
{
    struct bodies *bodies = self;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(function, next, &base, &start, &end)) > 0;)
        if (start < end && !AUX_PUSH(bodies, (struct body){start, end, *function}))
            return DWARF_CB_ABORT;
    return DWARF_CB_OK;
}

static int by_start(const void *a, const void *b)
{
    return AUX_COMPARE(((const struct body *)a)->start, ((const struct body *)b)->start);
}

static const struct bodies *bodies_of(struct aux_inlines *inlines, Dwarf_Die *unit)
{
    struct bodies *kept = aux_table_get(&inlines->units, (uintptr_t)unit->addr);
    if (kept)
        return kept;
    struct bodies read = {0};
    dwarf_getfuncs(unit, add_bodies, &read, 0);
    AUX_SORT(&read, by_start);
    const size_t size = read.count * sizeof *read.items;
    kept = aux_arena_alloc(&inlines->arena, sizeof *kept + size);
    if (kept && size)
        *kept = (struct bodies){memcpy(kept + 1, read.items, size), read.count, read.count};
    free(read.items);
    return kept && aux_table_put(&inlines->units, (uintptr_t)unit->addr, kept) ? kept : NULL;
}

/* Moves to the child of `scope` that holds `address`, if there is one. */
static bool descend(Dwarf_Die *scope, uint64_t address)
{
    Dwarf_Die child;
    for (int last = dwarf_child(scope, &child); !last; last = dwarf_siblingof(&child, &child))
        if (dwarf_haspc(&child, address) > 0) {
            *scope = child;
            return true;
        }
    return false;
}

static const char *string_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static const char *name_of(struct aux_inlines *inlines, Dwarf_Die *function)
{
    const char *mangled = string_of(function, DW_AT_linkage_name);
    char *name = mangled ? aux_table_get(&inlines->names, (uintptr_t)mangled) : NULL;
    if (name)
        return name;
    char buffer[AUX_DEMANGLED_MAX];
    if (mangled && aux_demangle(mangled, buffer))
        name = aux_arena_strdup(&inlines->arena, buffer);
    if (name && aux_table_put(&inlines->names, (uintptr_t)mangled, name))
        return name;
    const char *plain = string_of(function, DW_AT_name);
    return plain ? plain : "[unknown]";
}

static struct aux_source_frame call_of(Dwarf_Die *unit, Dwarf_Die *inlined)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file, line;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file) != 0 ||
        dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line) != 0 ||
        dwarf_getsrcfiles(unit, &files, NULL) != 0)
        return (struct aux_source_frame){0};
    return (struct aux_source_frame){NULL, dwarf_filesrc(files, file, NULL, NULL), (unsigned)line};
}

size_t aux_inlines_find(struct aux_inlines *inlines, Dwarf_Die *unit, uint64_t address,
                        struct aux_source_frame frames[AUX_MAX_SOURCE_FRAMES])
{
    const struct bodies *bodies = bodies_of(inlines, unit);
    const size_t rank = bodies ? AUX_RANK(bodies, start, address) : 0;
    if (!rank || address >= bodies->items[rank - 1].end)
        return 1;

    /* Outermost first. Of a chain that is too long, the innermost takes the last place. */
    Dwarf_Die chain[AUX_MAX_SOURCE_FRAMES - 1];
    size_t depth = 0;
    for (Dwarf_Die scope = bodies->items[rank - 1].function; descend(&scope, address);)
        if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine) {
            depth += depth < AUX_COUNT(chain);
            chain[depth - 1] = scope;
        }
    for (size_t i = 0; i < depth; i++) {
        frames[i].inlined = name_of(inlines, &chain[depth - 1 - i]);
        frames[i + 1] = call_of(unit, &chain[depth - 1 - i]);
    }
    return depth + 1;
}
