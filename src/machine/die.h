/* DWARF's tree of entries: a walk over it, and where in it a function is declared. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>

enum {
    AUX_MAX_ENCLOSING = 32,
    AUX_MAX_DIE_DEPTH = 256,
};

/*
 * Gives the entries below one, each before its children. It only moves forwards, so it ends soon
 * whatever the links say. dwarf_getfuncs() has neither that bound nor one on its recursion.
 */
struct aux_die_walk {
    Dwarf_Die path[AUX_MAX_DIE_DEPTH]; /* From a child of the root to the present entry. */
    size_t depth;
};

/* Each gives an entry, which lasts until the next call, or NULL at the end. */
Dwarf_Die *aux_die_first(struct aux_die_walk *walk, Dwarf_Die *root);
/* It passes over the children of the present entry unless it `enters`. */
Dwarf_Die *aux_die_next(struct aux_die_walk *walk, bool enters);

/*
 * As dwarf_ranges(), and adds to `count`. Any number of entries can share one long list, so there
 * are no more once that is at a limit.
 */
ptrdiff_t aux_die_range(Dwarf_Die *die, ptrdiff_t cursor, Dwarf_Addr *base, Dwarf_Addr *start,
                        Dwarf_Addr *end, size_t *count);

/* A name or a path that libdw gave. NULL if it is NULL, or past AUX_LONGEST_NAME. */
const char *aux_dwarf_name(const char *name);
/* An attribute of `die`, or of the declaration that it completes. NULL if it has none. */
const char *aux_die_string(Dwarf_Die *die, unsigned attribute);

/*
 * Finds the entries around the declaration of `function`, outermost first, and says how many there
 * are. There are none if they are too many, or damaged.
 */
size_t aux_die_enclosing(Dwarf_Die function, Dwarf_Die enclosing[AUX_MAX_ENCLOSING]);

/* Whether it is the body of a lambda, as GCC describes one. Only its class has a line. */
bool aux_die_is_lambda(Dwarf_Die *function);
