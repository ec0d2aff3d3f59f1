#include "machine/inlines.h"

#include "base/vec.h"
#include "machine/demangle.h"

#include <dwarf.h>

enum {
    MAX_NESTING = 256 /* Of blocks and inlined functions. It bounds a recursion. */
};

/* One range of an inlined call. */
struct span {
    uint64_t start, end;
    Dwarf_Die call;
    const void *outer; /* The `addr` of the call that it is inlined in, or NULL. */
};

/* A call comes before those that are inlined in it. */
struct spans {
    struct span *items;
    size_t count, capacity;
};

/* One range of a function that was not inlined. */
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
    aux_table_deinit(&inlines->functions);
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

static void add_ranges(struct spans *spans, Dwarf_Die *call, const void *outer)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(call, next, &base, &start, &end)) > 0;)
        if (start < end && !AUX_PUSH(spans, (struct span){start, end, *call, outer}))
            return;
}

/* NOLINTNEXTLINE(misc-no-recursion): `nesting` bounds it. */
static void add_spans(struct spans *spans, Dwarf_Die *scope, const void *outer, unsigned nesting)
{
    Dwarf_Die child;
    for (int last = nesting == MAX_NESTING || dwarf_child(scope, &child); !last;
         last = dwarf_siblingof(&child, &child)) {
        const int tag = dwarf_tag(&child);
        if (tag == DW_TAG_inlined_subroutine) {
            add_ranges(spans, &child, outer);
            add_spans(spans, &child, child.addr, nesting + 1);
        } else if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block ||
                   tag == DW_TAG_catch_block) {
            add_spans(spans, &child, outer, nesting + 1);
        }
    }
}

/* A profile asks about each block of a function, so its DIEs are read only once. */
static const struct spans *spans_of(struct aux_inlines *inlines, Dwarf_Die function)
{
    struct spans *kept = aux_table_get(&inlines->functions, (uintptr_t)function.addr);
    if (kept)
        return kept;
    struct spans read = {0};
    add_spans(&read, &function, NULL, 0);
    const size_t size = read.count * sizeof *read.items;
    kept = aux_arena_alloc(&inlines->arena, sizeof *kept + size);
    if (kept && size)
        *kept = (struct spans){memcpy(kept + 1, read.items, size), read.count, read.count};
    free(read.items);
    return kept && aux_table_put(&inlines->functions, (uintptr_t)function.addr, kept) ? kept : NULL;
}

/* The calls that are inlined at an address. */
struct chain {
    /* Outermost first. Of a chain that is too long, the innermost takes the last place. */
    Dwarf_Die calls[AUX_MAX_SOURCE_FRAMES - 1];
    size_t depth;
    uint64_t end; /* It is the same up to this address. */
};

static void find_chain(struct aux_inlines *inlines, Dwarf_Die *unit, uint64_t address,
                       struct chain *chain)
{
    chain->depth = 0;
    chain->end = UINT64_MAX;
    const struct bodies *bodies = bodies_of(inlines, unit);
    const size_t rank = bodies ? AUX_RANK(bodies, start, address) : 0;
    if (!rank || address >= bodies->items[rank - 1].end)
        return;
    const struct spans *spans = spans_of(inlines, bodies->items[rank - 1].function);
    if (!spans)
        return;
    const void *outer = NULL;
    AUX_EACH (span, spans) {
        if (span->start > address) {
            chain->end = AUX_MIN(chain->end, span->start);
        } else if (address < span->end && span->outer == outer) {
            chain->end = AUX_MIN(chain->end, span->end);
            chain->depth += chain->depth < AUX_COUNT(chain->calls);
            chain->calls[chain->depth - 1] = span->call;
            outer = span->call.addr;
        }
    }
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
    struct chain chain;
    find_chain(inlines, unit, address, &chain);
    for (size_t i = 0; i < chain.depth; i++) {
        frames[i].inlined = name_of(inlines, &chain.calls[chain.depth - 1 - i]);
        frames[i + 1] = call_of(unit, &chain.calls[chain.depth - 1 - i]);
    }
    return chain.depth + 1;
}

size_t aux_inlines_name(struct aux_inlines *inlines, Dwarf_Die *unit, uint64_t address,
                        struct aux_source_frame frames[AUX_MAX_SOURCE_FRAMES], uint64_t *size)
{
    struct chain chain;
    find_chain(inlines, unit, address, &chain);
    for (size_t i = 0; i < chain.depth; i++)
        frames[i] = (struct aux_source_frame){
            .inlined = name_of(inlines, &chain.calls[chain.depth - 1 - i])};
    frames[chain.depth] = (struct aux_source_frame){0};
    *size = chain.end - address;
    return chain.depth + 1;
}
