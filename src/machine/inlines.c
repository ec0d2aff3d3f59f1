#include "machine/inlines.h"

#include "base/text.h"
#include "machine/demangle.h"
#include "machine/die.h"

#include <dwarf.h>

enum {
    MAX_LOCAL_CLASSES = 8 /* Or lambdas, in each other's functions. It bounds a recursion. */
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

static void add_bodies(struct aux_inlines *inlines, struct bodies *bodies, Dwarf_Die *function)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0;
         (next = aux_die_range(function, next, &base, &start, &end, &inlines->ranges_read)) > 0;)
        if (start < end && !aux_allocated(inlines->shortage,
                                          AUX_PUSH(bodies, (struct body){start, end, *function})))
            return;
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
    struct aux_die_walk walk;
    for (Dwarf_Die *die = aux_die_first(&walk, unit); die; die = aux_die_next(&walk, true))
        if (dwarf_tag(die) == DW_TAG_subprogram)
            add_bodies(inlines, &read, die);
    AUX_SORT(&read, by_start);
    const size_t size = read.count * sizeof *read.items;
    kept = aux_arena_alloc(&inlines->arena, sizeof *kept + size);
    if (kept && size)
        *kept = (struct bodies){memcpy(kept + 1, read.items, size), read.count, read.count};
    free(read.items);
    return kept && aux_table_put(&inlines->units, (uintptr_t)unit->addr, kept) ? kept : NULL;
}

static void add_ranges(struct aux_inlines *inlines, struct spans *spans, Dwarf_Die *call,
                       const void *outer)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0;
         (next = aux_die_range(call, next, &base, &start, &end, &inlines->ranges_read)) > 0;)
        if (start < end && !aux_allocated(inlines->shortage,
                                          AUX_PUSH(spans, (struct span){start, end, *call, outer})))
            return;
}

static void add_spans(struct aux_inlines *inlines, struct spans *spans, Dwarf_Die *function)
{
    const void *calls[AUX_MAX_DIE_DEPTH + 1] = {NULL}; /* The innermost, by depth. */
    struct aux_die_walk walk;
    for (Dwarf_Die *die = aux_die_first(&walk, function); die;) {
        const int tag = dwarf_tag(die);
        const bool is_call = tag == DW_TAG_inlined_subroutine;
        const void *outer = calls[walk.depth - 1];
        if (is_call)
            add_ranges(inlines, spans, die, outer);
        calls[walk.depth] = is_call ? die->addr : outer;
        die = aux_die_next(&walk, is_call || tag == DW_TAG_lexical_block ||
                                      tag == DW_TAG_try_block || tag == DW_TAG_catch_block);
    }
}

/* A profile asks about each block of a function, so its DIEs are read only once. */
static const struct spans *spans_of(struct aux_inlines *inlines, Dwarf_Die function)
{
    struct spans *kept = aux_table_get(&inlines->functions, (uintptr_t)function.addr);
    if (kept)
        return kept;
    struct spans read = {0};
    add_spans(inlines, &read, &function);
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
    const size_t rank =
        aux_allocated(inlines->shortage, bodies) ? AUX_RANK(bodies, start, address) : 0;
    if (!rank || address >= bodies->items[rank - 1].end)
        return;
    const struct spans *spans = spans_of(inlines, bodies->items[rank - 1].function);
    if (!aux_allocated(inlines->shortage, spans))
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

/* GCC gives no linkage name to a C++ function that only its own unit can call. */
static bool lacks_its_scopes(Dwarf_Die *function)
{
    Dwarf_Attribute name;
    Dwarf_Die unit;
    if (dwarf_hasattr_integrate(function, DW_AT_external) ||
        !dwarf_attr_integrate(function, DW_AT_name, &name) ||
        !dwarf_cu_die(name.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL))
        return false;
    const int language = dwarf_srclang(&unit);
    return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_11 ||
           language == DW_LANG_C_plus_plus_14;
}

static void add_scope(struct aux_text *text, Dwarf_Die *scope, bool is_lambda)
{
    const char *name = aux_die_string(scope, DW_AT_name);
    const int tag = dwarf_tag(scope);
    int line;
    if (is_lambda && dwarf_decl_line(scope, &line) == 0)
        aux_text_printf(text, "{lambda at line %d}::", line);
    else if (name || tag == DW_TAG_namespace)
        aux_text_printf(text, "%s::", name ? name : "(anonymous namespace)");
}

/* NOLINTNEXTLINE(misc-no-recursion): `nesting` bounds it. */
static void add_name(struct aux_text *text, Dwarf_Die *function, unsigned nesting)
{
    const char *mangled = aux_die_string(function, DW_AT_linkage_name);
    char buffer[AUX_DEMANGLED_MAX];
    if (mangled && aux_demangle(mangled, buffer)) {
        aux_text_add(text, buffer);
        return;
    }
    Dwarf_Die scopes[AUX_MAX_ENCLOSING];
    const size_t count = nesting < MAX_LOCAL_CLASSES && lacks_its_scopes(function)
                             ? aux_die_enclosing(*function, scopes)
                             : 0;
    size_t next = count;
    while (next && dwarf_tag(&scopes[next - 1]) != DW_TAG_subprogram)
        next--;
    if (next) {
        add_name(text, &scopes[next - 1], nesting + 1);
        aux_text_add(text, "::");
    }
    for (; next < count; next++)
        add_scope(text, &scopes[next], next + 1 == count && aux_die_is_lambda(function));
    const char *plain = aux_die_string(function, DW_AT_name);
    aux_text_add(text, plain ? plain : "[unknown]");
}

static const char *name_of(struct aux_inlines *inlines, Dwarf_Die *call)
{
    Dwarf_Attribute origin;
    Dwarf_Die function;
    if (!dwarf_formref_die(dwarf_attr(call, DW_AT_abstract_origin, &origin), &function))
        function = *call;
    char *name = aux_table_get(&inlines->names, (uintptr_t)function.addr);
    if (name)
        return name;
    struct aux_text text = {0};
    add_name(&text, &function, 0);
    text.count = AUX_MIN(text.count, AUX_LONGEST_NAME);
    name = text.failed ? NULL : aux_arena_strdup(&inlines->arena, aux_text_string(&text));
    aux_text_deinit(&text);
    return aux_allocated(inlines->shortage,
                         name && aux_table_put(&inlines->names, (uintptr_t)function.addr, name))
               ? name
               : "[unknown]";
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
    return (struct aux_source_frame){NULL, aux_dwarf_name(dwarf_filesrc(files, file, NULL, NULL)),
                                     (unsigned)line};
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
