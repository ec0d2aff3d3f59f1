#include "machine/die.h"

#include <dwarf.h>
#include <string.h>

enum {
    MAX_LINKS = 8 /* From a copy to its declaration. Damage could make them a ring. */
};

const char *aux_die_string(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute found;
    return dwarf_formstring(dwarf_attr_integrate(die, attribute, &found));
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
