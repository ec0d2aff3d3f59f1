/* The symbols of one binary, by file offset, under the names that perf gives them. */
#pragma once

#include "machine/elf.h"

struct aux_symbols;

/*
 * Reads the symtab of `debug`, which may be `elf` itself, and the dynsym and PLT of `elf`. The
 * bytes of both must outlive the result. NULL when memory runs out.
 */
struct aux_symbols *aux_symbols_create(const struct aux_elf *elf, const struct aux_elf *debug);
void aux_symbols_destroy(struct aux_symbols *symbols);

/* Finds the innermost symbol that holds `file_offset`. Any thread may call this. */
bool aux_symbols_find(struct aux_symbols *symbols, uint64_t file_offset, struct aux_symbol *symbol);
