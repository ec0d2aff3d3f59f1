/* From the name that a user gives a function to the code that has it. docs/latency.md has the
 * rules. */
#pragma once

#include "machine/machine.h"

enum aux_function_role {
    AUX_ROLE_WHOLE,
    AUX_ROLE_CLONE, /* As f.isra.0 or f.part.0: callers go there in place of f, or from f. */
    AUX_ROLE_COLD,  /* As f.cold: the rest of a function that has been entered elsewhere. */
};

struct aux_named_function {
    struct aux_binary *binary;
    struct aux_symbol symbol; /* As aux_binary_symbol() gives it, so perhaps under an alias. */
    enum aux_function_role role;
};

struct aux_named_functions {
    struct aux_named_function *items;
    size_t count, capacity;
};

/*
 * Fills the empty `found` with all that `name` means in the binaries of a loaded machine or, unless
 * `binary` is NULL, in those with that path or file name. It finds at least one, or else fails
 * with the nearest names.
 */
AUX_MUST_USE struct aux_error *aux_find_functions(const struct aux_machine *machine,
                                                  const char *name, const char *binary,
                                                  struct aux_named_functions *found);

/*
 * By the same rules, finds what `name` means among `count` plain names, such as those of inlined
 * functions. It sets `fits` for each or, if none fits but some are near, fails with those.
 */
AUX_MUST_USE struct aux_error *aux_match_function_names(const char *name, const char *const *names,
                                                        size_t count, bool *fits);

/* Whether `name` is the path, the file name or perf's name of `binary`. */
bool aux_binary_is_named(const struct aux_binary *binary, const char *name);
