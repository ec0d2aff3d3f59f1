/*
 * Names for code: the function that holds an address and, on request, its inlined functions and its
 * line. Each is held once, so pointers can be compared.
 */
#pragma once

#include "machine/machine.h"

/* All the code that has one name in one binary, with the parts that a compiler split off as cold.
 */
struct aux_function {
    /* Its symbol; else "ls+0x4f10", if .eh_frame gives its bounds; else "[unknown]". */
    const char *name;
    struct aux_binary *binary; /* NULL where nothing is mapped. */
    const char *binary_name;
    bool in_kernel;
    /* From 0, for side tables. Workers race for these numbers, so no output may depend on them. */
    size_t index;
};

/* How finely code is told apart. Without DWARF, all three are the same. */
enum aux_detail {
    AUX_DETAIL_FUNCTIONS,
    AUX_DETAIL_INLINES,
    AUX_DETAIL_LINES,
};

/* The code that one level of detail does not tell apart. */
struct aux_scope {
    const struct aux_function *function; /* The one that was called, and has the frame. */
    const struct aux_scope *outer;       /* If this code is inlined, into what. Else NULL. */
    const char *name;                    /* Of the inlined function, or else of `function`. */
    const char *file;                    /* NULL but for AUX_DETAIL_LINES, and where not known. */
    unsigned line;
    size_t index;    /* As that of a function, but among all scopes. */
    bool is_unknown; /* It is "[unknown]", so it may hold any number of functions. */
};

/* What holds an address. */
struct aux_reach {
    const struct aux_scope *scope; /* NULL when memory runs out. */
    uint64_t size;                 /* The scope holds at least so many bytes from there on. */
    bool starts_function;
};

/* The scopes of one session. Its names last until it is destroyed, or the session is closed. */
struct aux_scopes;

struct aux_scopes *aux_scopes_create(enum aux_detail detail);
void aux_scopes_destroy(struct aux_scopes *scopes);

/* Any thread may call these. `offset` is within `region`, which may be NULL. */
struct aux_reach aux_scopes_find(struct aux_scopes *scopes, const struct aux_region *region,
                                 uint64_t offset);
struct aux_reach aux_scopes_find_address(struct aux_scopes *scopes, const struct aux_view *view,
                                         uint64_t address);
