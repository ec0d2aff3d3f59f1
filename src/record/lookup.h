/* From the name of a function to its place, in a file or in the running kernel. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

struct aux_place {
    uint64_t start, size; /* `start` is an offset in the file, or an address in the kernel. */
    bool global;
    bool indirect; /* An IFUNC: the place is that of the resolver, which picks the real code. */
};

typedef AUX_VEC(struct aux_place) aux_places;

/* Lists the functions of that name, mangled or not, lowest first. `path` is NULL for the kernel. */
AUX_MUST_USE struct aux_error *aux_lookup(const char *path, const char *name, aux_places *places);

struct aux_kernel_symbol {
    uint64_t address;
    char type; /* As nm has it. */
    const char *name;
    bool in_module;
};

typedef struct aux_error *aux_kernel_symbol_visitor(void *self,
                                                    const struct aux_kernel_symbol *symbol);
/* Visits the code symbols of `proc`/kallsyms. If it hides their addresses, it visits none. */
AUX_MUST_USE struct aux_error *aux_kallsyms_read(const char *proc, aux_kernel_symbol_visitor *visit,
                                                 void *self);
