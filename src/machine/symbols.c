#include "machine/symbols.h"

#include "base/arena.h"
#include "machine/demangle.h"
#include "machine/plt.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>

enum {
    PAGE = 4096,
    MOST_NESTED =
        1024, /* Symbols that a search passes on its way out to one that holds an offset. */
};

enum origin {
    FROM_SYMTAB,
    FROM_DYNSYM,
    FROM_PLT,
    FROM_SECTION,
    FROM_PERF_MAP,
};

struct entry {
    uint64_t offset, size;
    const char *name;            /* As in the file. NULL for a stub whose target is unknown. */
    _Atomic(const char *) shown; /* NULL until it is first asked for. */
    union {
        uint32_t order;     /* Before the aliases are merged: its place among those read. */
        uint32_t enclosing; /* After: the rank of the last earlier entry that holds its start. */
    };
    uint8_t origin, binding, type;
};

/* Where 32-bit Arm code is known to be in one of its two instruction sets. */
struct mode {
    uint64_t offset;
    bool is_thumb;
};

struct aux_symbols {
    AUX_VEC(struct mode) modes;    /* By offset. */
    AUX_VEC(struct entry) entries; /* By offset. */
    bool has_symtab;
    size_t alias_count;   /* Those that lost to another at their offset lie after them. */
    pthread_mutex_t lock; /* Guards `names`. */
    struct aux_arena names;
    struct aux_shortage *shortage;
};

struct loader {
    struct aux_symbols *symbols;
    const struct aux_elf *elf;
    struct aux_load_segments segments;
    struct aux_plt plt;
};

static bool add(struct aux_symbols *symbols, struct entry entry)
{
    entry.order = (uint32_t)symbols->entries.count;
    return entry.order < UINT32_MAX && AUX_PUSH(&symbols->entries, entry);
}

/* $a, $t, $x and $d mark where Arm code changes its instruction set or gives way to data. */
static bool is_mapping_symbol(const struct aux_elf *elf, const char *name)
{
    return (elf->header.e_machine == EM_ARM || elf->header.e_machine == EM_AARCH64) &&
           name[0] == '$' && name[1] && strchr("atxd", name[1]) && (!name[2] || name[2] == '.');
}

static bool is_function(const GElf_Sym *symbol)
{
    return GELF_ST_TYPE(symbol->st_info) == STT_FUNC ||
           GELF_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC;
}

static bool is_wanted(const GElf_Sym *symbol, const struct aux_elf_section *section)
{
    const int type = GELF_ST_TYPE(symbol->st_info);
    if (type != STT_NOTYPE)
        return is_function(symbol) || type == STT_OBJECT;
    const int visibility = GELF_ST_VISIBILITY(symbol->st_other);
    return visibility != STV_HIDDEN && visibility != STV_INTERNAL &&
           (strstr(section->name, "text") || strstr(section->name, "data"));
}

static bool find_offset(const struct loader *loader, const GElf_Sym *symbol, uint64_t *offset)
{
    const uint64_t address = is_function(symbol)
                                 ? aux_elf_code_address(loader->elf, symbol->st_value)
                                 : symbol->st_value;
    if (loader->segments.count)
        return aux_elf_offset_of(&loader->segments, address, offset);

    /* A file with no program headers, such as an object file, has only its sections to go by. */
    struct aux_elf_section section;
    if (!aux_elf_section_at(loader->elf, symbol->st_shndx, &section))
        return false;
    *offset = address - section.header.sh_addr + section.header.sh_offset;
    return address - section.header.sh_addr < section.bytes.size;
}

/* Stripping removes the mapping symbols, and leaves the lowest bit of each exported function. */
static bool add_mode(const struct loader *loader, const GElf_Sym *symbol, const char *name,
                     uint64_t offset)
{
    const bool is_mark = is_mapping_symbol(loader->elf, name) && name[1] != 'd';
    if (loader->elf->header.e_machine != EM_ARM || !(is_mark || is_function(symbol)))
        return true;
    return AUX_PUSH(&loader->symbols->modes,
                    (struct mode){offset, is_mark ? name[1] == 't' : symbol->st_value & 1});
}

static bool add_table(const struct loader *loader, const struct aux_elf *source, enum origin origin)
{
    struct aux_elf_section section;
    if (!aux_elf_section_named(source, origin == FROM_SYMTAB ? ".symtab" : ".dynsym", &section))
        return true;
    loader->symbols->has_symtab |= origin == FROM_SYMTAB;
    const struct aux_elf_symtab symtab = aux_elf_symtab(source, &section);
    GElf_Sym symbol;
    const char *name;
    for (size_t i = 1; (name = aux_elf_symbol(&symtab, i, &symbol)); i++) {
        struct entry entry = {.size = symbol.st_size,
                              .name = name,
                              .origin = (uint8_t)origin,
                              .binding = GELF_ST_BIND(symbol.st_info),
                              .type = GELF_ST_TYPE(symbol.st_info)};
        if (symbol.st_shndx == SHN_UNDEF || symbol.st_shndx >= SHN_LORESERVE ||
            !aux_elf_section_at(source, symbol.st_shndx, &section) ||
            !(section.header.sh_flags & SHF_ALLOC) || !find_offset(loader, &symbol, &entry.offset))
            continue;
        if (!add_mode(loader, &symbol, name, entry.offset))
            return false;
        if (is_wanted(&symbol, &section) && *name && !is_mapping_symbol(source, name) &&
            !add(loader->symbols, entry))
            return false;
    }
    return true;
}

static bool add_plt(struct loader *loader)
{
    struct aux_plt *plt = &loader->plt;
    if (!aux_plt_read(plt, loader->elf, &loader->segments))
        return false;
    AUX_EACH (stub, &plt->stubs) {
        const struct entry entry = {stub->file_offset, stub->size, stub->target, .origin = FROM_PLT,
                                    .binding = STB_GLOBAL};
        if (!add(loader->symbols, entry))
            return false;
    }
    const struct entry header = {plt->header_offset, plt->header_size, ".plt",
                                 .origin = FROM_SECTION, .binding = STB_GLOBAL};
    return !header.size || add(loader->symbols, header);
}

static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    return a->offset != b->offset ? AUX_COMPARE(a->offset, b->offset)
                                  : AUX_COMPARE(a->order, b->order);
}

static int compare_modes(const void *left, const void *right)
{
    const struct mode *a = left, *b = right;
    return a->offset != b->offset ? AUX_COMPARE(a->offset, b->offset) : a->is_thumb - b->is_thumb;
}

static int binding_strength(const struct entry *entry)
{
    return entry->binding == STB_GLOBAL ? 2 : entry->binding != STB_WEAK;
}

/* perf prefers the stronger binding, then fewer leading underscores, then the longer name. */
static bool is_better_alias(const struct entry *a, const struct entry *b)
{
    if (a->origin == FROM_PLT || b->origin == FROM_PLT)
        return a->origin == FROM_PLT;
    if (binding_strength(a) != binding_strength(b))
        return binding_strength(a) > binding_strength(b);
    if (strcmp(a->name, b->name) == 0)
        return false;
    char buffers[2][AUX_DEMANGLED_MAX];
    const char *a_name = aux_demangle(a->name, buffers[0]) ? buffers[0] : a->name;
    const char *b_name = aux_demangle(b->name, buffers[1]) ? buffers[1] : b->name;
    const size_t a_underscores = strspn(a_name, "_"), b_underscores = strspn(b_name, "_");
    return a_underscores != b_underscores ? a_underscores < b_underscores
                                          : strlen(a_name) > strlen(b_name);
}

/* As in perf, an alias with no size takes part only if it is the last from its table. */
static const struct entry *best_alias(const struct entry *aliases, size_t count)
{
    const struct entry *best = &aliases[count - 1];
    if (best->origin == FROM_PERF_MAP)
        return best;
    for (size_t i = count - 1; i-- > 0;) {
        const bool eligible = aliases[i].size || aliases[i].origin != aliases[i + 1].origin;
        if (eligible && !is_better_alias(best, &aliases[i]))
            best = &aliases[i];
    }
    return best;
}

/* Keeps one entry at each offset. One with no size runs to the next, or to a page past its own. */
static void merge_aliases(struct aux_symbols *symbols)
{
    struct entry *entries = symbols->entries.items;
    const size_t count = symbols->entries.count;
    size_t kept = 0;
    for (size_t first = 0, next = 0; first < count; first = next) {
        while (next < count && entries[next].offset == entries[first].offset)
            next++;
        const size_t index = (size_t)(best_alias(&entries[first], next - first) - entries);
        struct entry best = entries[index];
        entries[index] = entries[kept];
        if (!best.size)
            best.size =
                next < count ? entries[next].offset - best.offset : -best.offset % PAGE + PAGE;
        entries[kept++] = best;
    }
    symbols->entries.count = kept;
    symbols->alias_count = count - kept;
}

/* The rank of the last entry that holds `offset`, among the first `rank`. Zero if none does. */
static size_t innermost(const struct aux_symbols *symbols, size_t rank, uint64_t offset,
                        size_t most)
{
    const struct entry *entries = symbols->entries.items;
    while (rank && offset - entries[rank - 1].offset >= entries[rank - 1].size)
        rank = most-- ? entries[rank - 1].enclosing : 0;
    return rank;
}

/* An entry that one search passes is passed by no later one, so these need no limit. */
static void link_enclosing(struct aux_symbols *symbols)
{
    for (size_t i = 0; i < symbols->entries.count; i++) {
        struct entry *entry = &symbols->entries.items[i];
        entry->enclosing = (uint32_t)innermost(symbols, i, entry->offset, SIZE_MAX);
    }
}

static struct entry *find_entry(const struct aux_symbols *symbols, uint64_t offset)
{
    const size_t rank =
        innermost(symbols, AUX_RANK(&symbols->entries, offset, offset), offset, MOST_NESTED);
    return rank ? &symbols->entries.items[rank - 1] : NULL;
}

static void name_ifunc_stubs(struct loader *loader)
{
    AUX_EACH (stub, &loader->plt.stubs) {
        uint64_t offset;
        if (!stub->resolver || !aux_elf_offset_of(&loader->segments, stub->resolver, &offset))
            continue;
        const struct entry *ifunc = find_entry(loader->symbols, offset);
        struct entry *entry = find_entry(loader->symbols, stub->file_offset);
        if (entry && ifunc && ifunc->offset == offset)
            entry->name = ifunc->name;
    }
}

struct aux_symbols *aux_symbols_begin(void)
{
    struct aux_symbols *symbols = malloc(sizeof *symbols);
    if (symbols)
        *symbols = (struct aux_symbols){.lock = PTHREAD_MUTEX_INITIALIZER};
    return symbols;
}

struct aux_symbols *aux_symbols_add(struct aux_symbols *symbols,
                                    const struct aux_listed_symbol *symbol)
{
    const size_t length = AUX_MIN(symbol->name.size, AUX_LONGEST_NAME);
    char *name = aux_arena_alloc(&symbols->names, length + 1);
    const struct entry entry = {
        symbol->offset,
        symbol->size,
        name,
        .shown = symbol->list == AUX_LIST_JITDUMP ? NULL : name, /* perf demangles no text. */
        .origin = symbol->list == AUX_LIST_PERF_MAP ? FROM_PERF_MAP : FROM_SYMTAB,
        .binding = symbol->binding};
    if (!name || !add(symbols, entry)) {
        aux_symbols_destroy(symbols);
        return NULL;
    }
    memcpy(name, symbol->name.data, length);
    return symbols;
}

struct aux_symbols *aux_symbols_finish(struct aux_symbols *symbols)
{
    if (symbols) {
        AUX_SORT(&symbols->entries, compare_entries);
        merge_aliases(symbols);
        link_enclosing(symbols);
    }
    return symbols;
}

static bool load(struct loader *loader, const struct aux_elf *debug)
{
    if (!aux_elf_segments(loader->elf, 0, &loader->segments) ||
        !add_table(loader, debug, FROM_SYMTAB) || !add_table(loader, loader->elf, FROM_DYNSYM) ||
        !add_plt(loader))
        return false;
    aux_symbols_finish(loader->symbols);
    AUX_SORT(&loader->symbols->modes, compare_modes);
    name_ifunc_stubs(loader);
    return true;
}

struct aux_symbols *aux_symbols_create(const struct aux_elf *elf, const struct aux_elf *debug)
{
    struct aux_symbols *symbols = aux_symbols_begin();
    if (!symbols)
        return NULL;
    struct loader loader = {.symbols = symbols, .elf = elf};
    const bool loaded = load(&loader, debug);
    aux_plt_deinit(&loader.plt);
    free(loader.segments.items);
    if (loaded)
        return symbols;
    aux_symbols_destroy(symbols);
    return NULL;
}

void aux_symbols_destroy(struct aux_symbols *symbols)
{
    if (!symbols)
        return;
    aux_arena_deinit(&symbols->names);
    pthread_mutex_destroy(&symbols->lock);
    free(symbols->modes.items);
    free(symbols->entries.items);
    free(symbols);
}

void aux_symbols_watch(struct aux_symbols *symbols, struct aux_shortage *shortage)
{
    if (aux_allocated(shortage, symbols))
        symbols->shortage = shortage;
}

static const char *join(struct aux_arena *names, const char *name, const char *suffix)
{
    const size_t length = strnlen(name, AUX_LONGEST_NAME), size = length + strlen(suffix) + 1;
    char *joined = aux_arena_alloc(names, size);
    if (joined)
        snprintf(joined, size, "%.*s%s", (int)length, name, suffix);
    return joined;
}

/* NULL when memory runs out. */
static const char *make_shown_name(struct aux_arena *names, const struct entry *entry)
{
    const char *suffix = entry->origin == FROM_PLT ? "@plt" : "";
    char buffer[AUX_DEMANGLED_MAX];
    if (!entry->name)
        snprintf(buffer, sizeof buffer, "offset_%#" PRIx64, entry->offset);
    else if (!aux_demangle(entry->name, buffer))
        return *suffix || strlen(entry->name) > AUX_LONGEST_NAME ? join(names, entry->name, suffix)
                                                                 : entry->name;
    return join(names, buffer, suffix);
}

static AUX_COLD const char *cache_shown_name(struct aux_symbols *symbols, struct entry *entry)
{
    pthread_mutex_lock(&symbols->lock);
    if (!entry->shown)
        entry->shown = make_shown_name(&symbols->names, entry);
    pthread_mutex_unlock(&symbols->lock);
    aux_allocated(symbols->shortage, entry->shown);
    return entry->shown;
}

bool aux_symbols_find(struct aux_symbols *symbols, uint64_t file_offset, struct aux_symbol *symbol)
{
    struct entry *entry = find_entry(symbols, file_offset);
    if (!entry)
        return false;
    const char *name = entry->shown;
    if (!name)
        name = cache_shown_name(symbols, entry);
    *symbol = (struct aux_symbol){name, entry->offset, entry->size};
    return name != NULL;
}

bool aux_symbols_have_symtab(const struct aux_symbols *symbols)
{
    return symbols->has_symtab;
}

bool aux_symbols_is_thumb(const struct aux_symbols *symbols, uint64_t file_offset)
{
    const size_t rank = AUX_RANK(&symbols->modes, offset, file_offset);
    return rank && symbols->modes.items[rank - 1].is_thumb;
}

bool aux_symbols_visit_code(const struct aux_symbols *symbols, aux_code_symbol_visitor *visit,
                            void *self)
{
    for (size_t i = 0; i < symbols->entries.count + symbols->alias_count; i++) {
        const struct entry *entry = &symbols->entries.items[i];
        const struct aux_code_symbol symbol = {entry->name, entry->offset,
                                               entry->origin == FROM_PLT      ? AUX_CODE_STUB
                                               : entry->type == STT_GNU_IFUNC ? AUX_CODE_RESOLVER
                                                                              : AUX_CODE_FUNCTION};
        if (entry->name && entry->type != STT_OBJECT && !visit(self, &symbol))
            return false;
    }
    return true;
}
