/* The search for a separate file that holds the symtab of a stripped binary. */
#pragma once

#include "machine/elf.h"
#include "machine/locate.h"

/* Maps the debug file of `elf`, which was found at `path`. Empty if there is none. */
struct aux_bytes aux_debug_file_map(const struct aux_wanted_file *wanted, const char *path,
                                    const struct aux_elf *elf);
/* The same from debuginfod. */
struct aux_bytes aux_debug_file_fetch(const struct aux_elf *elf, struct aux_shortage *shortage);
