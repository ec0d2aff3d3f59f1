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

enum aux_symbol_list {
    AUX_LIST_KALLSYMS,
    AUX_LIST_PERF_MAP, /* Of two at one address, the later counts. */
    AUX_LIST_JITDUMP,
};

struct aux_listed_symbol {
    struct aux_bytes name;
    uint64_t offset, size; /* With no size, it runs to the next. */
    uint8_t binding;       /* STB_* */
    enum aux_symbol_list list;
};

/*
 * A table from a list. When memory runs out, a step destroys the table and gives NULL, which the
 * last step passes on.
 */
struct aux_symbols *aux_symbols_begin(void);
struct aux_symbols *aux_symbols_add(struct aux_symbols *symbols,
                                    const struct aux_listed_symbol *symbol);
struct aux_symbols *aux_symbols_finish(struct aux_symbols *symbols);

/* Notes a shortage now if `symbols` is NULL, or later if a name cannot be made. */
void aux_symbols_watch(struct aux_symbols *symbols, struct aux_shortage *shortage);

/* Finds the innermost symbol that holds `file_offset`. Any thread may call this. */
bool aux_symbols_find(struct aux_symbols *symbols, uint64_t file_offset, struct aux_symbol *symbol);
/* Whether they are those of an ELF file that had one, or whose debug file had. */
bool aux_symbols_have_symtab(const struct aux_symbols *symbols);
/* As aux_binary_is_thumb(). */
bool aux_symbols_is_thumb(const struct aux_symbols *symbols, uint64_t file_offset);
/* As aux_binary_visit_code_symbols(). */
bool aux_symbols_visit_code(const struct aux_symbols *symbols, aux_code_symbol_visitor *visit,
                            void *self);
