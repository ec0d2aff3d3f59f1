#include "machine/die.h"

#include "machine/binary.h"

#include <dwarf.h>
#include <string.h>

enum {
    MOST_RANGES = 1 << 26,
    MAX_LINKS = 8, /* From a copy to its declaration. Damage could make them a ring. */
};

Dwarf_Die *aux_die_first(struct aux_die_walk *walk, Dwarf_Die *root)
{
    walk->depth = dwarf_child(root, walk->path) == 0;
    return walk->depth ? walk->path : NULL;
}

Dwarf_Die *aux_die_next(struct aux_die_walk *walk, bool enters)
{
    Dwarf_Die *present = &walk->path[walk->depth - 1];
    if (enters && walk->depth < AUX_MAX_DIE_DEPTH && dwarf_child(present, present + 1) == 0)
        return &walk->path[walk->depth++];
    const uintptr_t reached = (uintptr_t)present->addr;
    for (; walk->depth; walk->depth--) {
        Dwarf_Die *next = &walk->path[walk->depth - 1];
        if (dwarf_siblingof(next, next) == 0 && (uintptr_t)next->addr > reached)
            return next;
    }
    return NULL;
}

ptrdiff_t aux_die_range(Dwarf_Die *die, ptrdiff_t cursor, Dwarf_Addr *base, Dwarf_Addr *start,
                        Dwarf_Addr *end, size_t *count)
{
    cursor = *count < MOST_RANGES ? dwarf_ranges(die, cursor, base, start, end) : 0;
    *count += cursor > 0;
    return cursor;
}

const char *aux_dwarf_name(const char *name)
{
    return name && strnlen(name, AUX_LONGEST_NAME + 1) <= AUX_LONGEST_NAME ? name : NULL;
}

const char *aux_die_string(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute found;
    return aux_dwarf_name(dwarf_formstring(dwarf_attr_integrate(die, attribute, &found)));
}

static Dwarf_Die declaration_of(Dwarf_Die die)
{
    Dwarf_Attribute link;
    Dwarf_Die next;
    for (unsigned links = 0; links < MAX_LINKS &&
                             (dwarf_attr(&die, DW_AT_abstract_origin, &link) ||
                              dwarf_attr(&die, DW_AT_specification, &link)) &&
                             dwarf_formref_die(&link, &next);
         links++)
        die = next;
    return die;
}

/* An entry lies in the last child that starts before it. dwarf_getscopes_die() would read all. */
size_t aux_die_enclosing(Dwarf_Die function, Dwarf_Die enclosing[AUX_MAX_ENCLOSING])
{
    Dwarf_Die wanted = declaration_of(function), at, next;
    const Dwarf_Off offset = dwarf_dieoffset(&wanted);
    if (!dwarf_diecu(&wanted, &at, NULL, NULL))
        return 0;
    for (size_t count = 0; count < AUX_MAX_ENCLOSING && dwarf_child(&at, &at) == 0; count++) {
        while (dwarf_siblingof(&at, &next) == 0 && dwarf_dieoffset(&next) <= offset)
            at = next;
        if (dwarf_dieoffset(&at) == offset)
            return count;
        enclosing[count] = at;
    }
    return 0;
}

bool aux_die_is_lambda(Dwarf_Die *function)
{
    static const char call[] = "operator()"; /* That of a generic one goes on with its types. */
    const char *name = aux_die_string(function, DW_AT_name);
    return name && strncmp(name, call, strlen(call)) == 0 &&
           dwarf_hasattr_integrate(function, DW_AT_artificial);
}
