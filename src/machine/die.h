/* Where a function is declared, among DWARF's namespaces, classes and other functions. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>

enum {
    AUX_MAX_ENCLOSING = 32
};

/* An attribute of `die`, or of the declaration that it completes. NULL if it has none. */
const char *aux_die_string(Dwarf_Die *die, unsigned attribute);

/*
 * Finds the entries around the declaration of `function`, outermost first, and says how many there
 * are. There are none if they are too many, or damaged.
 */
size_t aux_die_enclosing(Dwarf_Die function, Dwarf_Die enclosing[AUX_MAX_ENCLOSING]);

/* Whether it is the body of a lambda, as GCC describes one. Only its class has a line. */
bool aux_die_is_lambda(Dwarf_Die *function);
