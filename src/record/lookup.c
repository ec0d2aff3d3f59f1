#include "record/lookup.h"

#include "base/file.h"
#include "machine/debug_file.h"
#include "machine/demangle.h"
#include "record/system.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>

struct search {
    const char *name;
    aux_places *places;
    struct aux_load_segments code;
    bool open_ended; /* The last place is a kernel's symbol, which ends where the next starts. */
};

/* The cold part of a C++ function demangles to that function's name, but is no way into it. */
static bool is_named(const char *symbol, const char *name)
{
    char demangled[AUX_DEMANGLED_MAX];
    const size_t length = strcspn(symbol, "@"); /* A version may follow. */
    return (strncmp(symbol, name, length) == 0 && !name[length]) ||
           (!strstr(symbol, ".cold") && aux_demangle(symbol, demangled) &&
            strcmp(demangled, name) == 0);
}

static struct aux_error *search_table(struct search *search, const struct aux_elf *elf,
                                      const char *table)
{
    struct aux_elf_section section;
    if (!aux_elf_section_named(elf, table, &section))
        return NULL;
    const struct aux_elf_symtab symtab = aux_elf_symtab(elf, &section);
    GElf_Sym symbol;
    const char *name;
    for (size_t i = 0; (name = aux_elf_symbol(&symtab, i, &symbol)); i++) {
        struct aux_place place = {.size = symbol.st_size,
                                  .global = GELF_ST_BIND(symbol.st_info) != STB_LOCAL,
                                  .indirect = GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC};
        if (symbol.st_shndx != SHN_UNDEF && is_named(name, search->name) &&
            aux_elf_offset_of(&search->code, symbol.st_value, &place.start))
            AUX_TRY_ALLOC(AUX_PUSH(search->places, place));
    }
    return NULL;
}

static struct aux_error *search_elf(struct search *search, const char *path,
                                    const struct aux_elf *elf)
{
    AUX_TRY_ALLOC(aux_elf_segments(elf, PF_X, &search->code));
    AUX_TRY(search_table(search, elf, ".symtab"));
    AUX_TRY(search_table(search, elf, ".dynsym"));

    const struct aux_wanted_file wanted = {.path = path, .build_id = aux_elf_build_id(elf)};
    const struct aux_bytes bytes = aux_debug_file_map(&wanted, path, elf);
    struct aux_error *error = NULL;
    struct aux_elf debug;
    if (aux_elf_init(&debug, bytes)) {
        error = search_table(search, &debug, ".symtab");
        aux_elf_deinit(&debug);
    }
    aux_file_unmap(bytes);
    return error;
}

static struct aux_error *search_file(struct search *search, const char *path)
{
    struct aux_bytes bytes;
    AUX_TRY(aux_file_map(path, &bytes));
    struct aux_error *error = NULL;
    struct aux_elf elf;
    if (aux_elf_init(&elf, bytes)) {
        error = search_elf(search, path, &elf);
        aux_elf_deinit(&elf);
    }
    free(search->code.items);
    aux_file_unmap(bytes);
    return error;
}

struct aux_error *aux_kallsyms_read(const char *proc, aux_kernel_symbol_visitor *visit, void *self)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/kallsyms", proc);
    FILE *file = fopen(path, "re");
    if (!file)
        return aux_error_system(errno, "cannot read %s", path);
    struct aux_error *error = NULL;
    char line[1024];
    while (!error && fgets(line, sizeof line, file)) {
        char *rest;
        const uint64_t address = strtoull(line, &rest, 16);
        if (!address || strlen(rest) < 4 || !strchr("tTwW", rest[1]))
            continue;
        struct aux_kernel_symbol symbol = {address, rest[1], rest + 3, strchr(rest, '[')};
        rest[strcspn(rest, "\t\n")] = '\0';
        error = visit(self, &symbol);
    }
    fclose(file);
    return error;
}

static struct aux_error *match_kernel_symbol(void *self, const struct aux_kernel_symbol *symbol)
{
    struct search *search = self;
    if (search->open_ended && symbol->address > AUX_LAST(search->places).start) {
        AUX_LAST(search->places).size = symbol->address - AUX_LAST(search->places).start;
        search->open_ended = false;
    }
    if (strcmp(symbol->name, search->name) != 0)
        return NULL;
    const struct aux_place place = {symbol->address, .global = symbol->type == 'T'};
    AUX_TRY_ALLOC(AUX_PUSH(search->places, place));
    search->open_ended = true;
    return NULL;
}

static int compare_places(const void *a, const void *b)
{
    return AUX_COMPARE(((const struct aux_place *)a)->start, ((const struct aux_place *)b)->start);
}

/* Several tables, and several versions of a name, can list one function. */
static void merge_repeats(aux_places *places)
{
    const size_t count = places->count;
    places->count = AUX_MIN(count, 1);
    for (size_t i = 1; i < count; i++) {
        const struct aux_place place = places->items[i];
        struct aux_place *last = &AUX_LAST(places);
        if (place.start == last->start) {
            last->size = AUX_MAX(last->size, place.size);
            last->global |= place.global;
            last->indirect |= place.indirect;
        } else {
            places->items[places->count++] = place;
        }
    }
}

struct aux_error *aux_lookup(const char *path, const char *name, aux_places *places)
{
    struct search search = {.name = name, .places = places};
    AUX_TRY(path ? search_file(&search, path)
                 : aux_kallsyms_read(aux_procfs(), match_kernel_symbol, &search));
    AUX_SORT(places, compare_places);
    merge_repeats(places);
    return NULL;
}
