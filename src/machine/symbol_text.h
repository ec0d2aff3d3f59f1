/* Symbol tables that are text: a JIT's perf-PID.map, and the kernel's kallsyms and modules. */
#pragma once

#include "base/cursor.h"
#include "machine/symbols.h"

/* Each keys its symbols by address. NULL when memory runs out. */
struct aux_symbols *aux_perf_map_symbols(struct aux_bytes text);
/* Adds `slide` to each address. A table that has to slide loses its modules, which move apart. */
struct aux_symbols *aux_kallsyms_symbols(struct aux_bytes text, uint64_t slide);

/* 0 if the name is not listed, or the kernel hid its address. */
uint64_t aux_kallsyms_address(struct aux_bytes text, const char *name);

struct aux_listed_module {
    struct aux_bytes name;
    uint64_t start, size;
};

/* Reads on in the text of /proc/modules. False at its end. */
bool aux_modules_next(struct aux_cursor *text, struct aux_listed_module *module);
