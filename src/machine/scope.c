#include "machine/scope.h"

#include "base/text.h"
#include "machine/unwind.h"

#include <inttypes.h>
#include <pthread.h>

/* A function with no symbol, as .eh_frame bounds it. */
struct nameless {
    uint64_t start, size;
    const struct aux_scope *scope;
};

struct namelesses {
    struct nameless *items; /* By start. */
    size_t count, capacity;
};

/* A function, and its scope where nothing finer is known. */
struct whole {
    struct aux_function function;
    struct aux_scope scope;
};

struct aux_scopes {
    enum aux_detail detail;
    pthread_mutex_t lock; /* Guards all that follows. */
    /* By a hash of what they hold. Where that is taken, by the next free number. */
    struct aux_table wholes, parts;
    struct aux_table namelesses_of_binary;
    AUX_VEC(struct namelesses *) namelesses;
    struct aux_arena arena;
};

static const char unknown[] = "[unknown]";

struct aux_scopes *aux_scopes_create(enum aux_detail detail)
{
    struct aux_scopes *scopes = malloc(sizeof *scopes);
    if (scopes)
        *scopes = (struct aux_scopes){.detail = detail, .lock = PTHREAD_MUTEX_INITIALIZER};
    return scopes;
}

void aux_scopes_destroy(struct aux_scopes *scopes)
{
    if (!scopes)
        return;
    AUX_EACH (list, &scopes->namelesses)
        free((*list)->items);
    free(scopes->namelesses.items);
    aux_table_deinit(&scopes->wholes);
    aux_table_deinit(&scopes->parts);
    aux_table_deinit(&scopes->namelesses_of_binary);
    aux_arena_deinit(&scopes->arena);
    pthread_mutex_destroy(&scopes->lock);
    free(scopes);
}

/* The function that has the first `length` bytes of `name`. */
static const struct aux_scope *intern_whole(struct aux_scopes *scopes, struct aux_binary *binary,
                                            const char *name, size_t length)
{
    uint64_t key = aux_hash_bytes(name, length) + (uintptr_t)binary;
    struct whole *whole;
    for (; (whole = aux_table_get(&scopes->wholes, key)); key++)
        if (whole->function.binary == binary && strncmp(whole->function.name, name, length) == 0 &&
            !whole->function.name[length])
            return &whole->scope;

    whole = aux_arena_alloc(&scopes->arena, sizeof *whole + length + 1);
    if (!whole)
        return NULL;
    whole->function = (struct aux_function){
        .name = memcpy(whole + 1, name, length),
        .binary = binary,
        .binary_name = binary ? aux_binary_name(binary) : unknown,
        .in_kernel = binary && aux_kind_is_kernel(aux_binary_wanted(binary)->kind),
        .index = scopes->wholes.count,
    };
    whole->scope = (struct aux_scope){.function = &whole->function,
                                      .name = whole->function.name,
                                      .index = scopes->wholes.count + scopes->parts.count,
                                      .is_unknown = name == unknown};
    return aux_table_put(&scopes->wholes, key, whole) ? &whole->scope : NULL;
}

static bool same_string(const char *a, const char *b)
{
    return a == b || (a && b && strcmp(a, b) == 0);
}

static const struct aux_scope *intern_part(struct aux_scopes *scopes, struct aux_scope wanted)
{
    const uint64_t words[] = {(uintptr_t)wanted.function, (uintptr_t)wanted.outer, wanted.line,
                              aux_hash_bytes(wanted.name, strlen(wanted.name))};
    uint64_t key = aux_hash_bytes(words, sizeof words);
    struct aux_scope *part;
    for (; (part = aux_table_get(&scopes->parts, key)); key++)
        if (part->function == wanted.function && part->outer == wanted.outer &&
            part->line == wanted.line && same_string(part->name, wanted.name) &&
            same_string(part->file, wanted.file))
            return part;

    part = aux_arena_alloc(&scopes->arena, sizeof *part);
    if (!part)
        return NULL;
    *part = wanted;
    part->index = scopes->wholes.count + scopes->parts.count;
    return aux_table_put(&scopes->parts, key, part) ? part : NULL;
}

/* Narrows the scope of a whole function to that of `frames`, which are innermost first. */
static const struct aux_scope *narrow(struct aux_scopes *scopes, const struct aux_scope *whole,
                                      const struct aux_source_frame *frames, size_t count)
{
    const bool by_line = scopes->detail == AUX_DETAIL_LINES;
    const struct aux_scope *scope = by_line ? NULL : whole;
    for (size_t i = count - !by_line; i--;) {
        struct aux_scope part = *whole;
        part.outer = scope;
        part.name = frames[i].inlined ? frames[i].inlined : whole->name;
        part.file = by_line ? frames[i].file : NULL;
        part.line = part.file ? frames[i].line : 0;
        if (!(scope = intern_part(scopes, part)))
            break;
    }
    return scope;
}

static struct aux_reach find_unknown(struct aux_scopes *scopes, struct aux_binary *binary)
{
    return (struct aux_reach){intern_whole(scopes, binary, unknown, strlen(unknown)), UINT64_MAX,
                              false};
}

/* GCC and Clang call the cold parts of f "f.cold" or "f.cold.1". */
static size_t length_without_cold(const char *name)
{
    const char *mark = strstr(name, ".cold");
    const char *rest = mark ? mark + strlen(".cold") : NULL;
    return mark && mark > name && !rest[strspn(rest, ".0123456789")] ? (size_t)(mark - name)
                                                                     : strlen(name);
}

static struct aux_reach find_named(struct aux_scopes *scopes, struct aux_binary *binary,
                                   const struct aux_symbol *symbol, uint64_t offset)
{
    const size_t length = length_without_cold(symbol->name);
    return (struct aux_reach){intern_whole(scopes, binary, symbol->name, length),
                              AUX_MAX(symbol->file_offset + symbol->size, offset + 1) - offset,
                              offset == symbol->file_offset && !symbol->name[length]};
}

static struct namelesses *namelesses_of(struct aux_scopes *scopes, const struct aux_binary *binary)
{
    struct namelesses *list = aux_table_get(&scopes->namelesses_of_binary, (uintptr_t)binary);
    if (list)
        return list;
    list = aux_arena_alloc(&scopes->arena, sizeof *list);
    return list && AUX_PUSH(&scopes->namelesses, list) &&
                   aux_table_put(&scopes->namelesses_of_binary, (uintptr_t)binary, list)
               ? list
               : NULL;
}

static const struct nameless *add_nameless(struct aux_scopes *scopes, struct aux_binary *binary,
                                           struct namelesses *list,
                                           const struct aux_unwind_entry *entry)
{
    const char *path = aux_binary_name(binary);
    const char *slash = strrchr(path, '/');
    struct aux_text name = {0};
    aux_text_printf(&name, "%s+0x%" PRIx64, slash ? slash + 1 : path, entry->file_offset);
    const struct aux_scope *scope =
        name.failed ? NULL : intern_whole(scopes, binary, name.items, name.count);
    aux_text_deinit(&name);
    if (!scope || !AUX_RESERVE(list, 1))
        return NULL;
    const size_t rank = AUX_RANK(list, start, entry->file_offset);
    memmove(list->items + rank + 1, list->items + rank,
            (list->count++ - rank) * sizeof *list->items);
    list->items[rank] = (struct nameless){entry->file_offset, entry->size, scope};
    return &list->items[rank];
}

static struct aux_reach find_nameless(struct aux_scopes *scopes, struct aux_binary *binary,
                                      const struct aux_binary_file *file, uint64_t offset)
{
    struct namelesses *list = namelesses_of(scopes, binary);
    if (!list)
        return (struct aux_reach){0};
    const size_t rank = AUX_RANK(list, start, offset);
    const struct nameless *found = rank ? &list->items[rank - 1] : NULL;
    if (!found || offset - found->start >= found->size) {
        struct aux_unwind_entry entry;
        if (file->status != AUX_BINARY_FOUND ||
            !AUX_SUCCEEDS(aux_binary_wanted(binary)->shortage,
                          aux_unwind_find(file->bytes, offset, &entry)))
            return find_unknown(scopes, binary);
        if (!(found = add_nameless(scopes, binary, list, &entry)))
            return (struct aux_reach){0};
    }
    return (struct aux_reach){found->scope, found->start + found->size - offset,
                              offset == found->start};
}

struct aux_reach aux_scopes_find(struct aux_scopes *scopes, const struct aux_region *region,
                                 uint64_t offset)
{
    struct aux_binary *binary = region ? region->binary : NULL;
    const struct aux_binary_file *file = binary ? aux_binary_file(binary) : NULL;
    const uint64_t at = region ? region->file_offset + offset : 0;
    struct aux_symbol symbol;
    const bool named = file && aux_binary_symbol(binary, at, &symbol);
    struct aux_source_frame frames[AUX_MAX_SOURCE_FRAMES];
    uint64_t size = 1;
    const size_t count = !file || scopes->detail == AUX_DETAIL_FUNCTIONS ? 0
                         : scopes->detail == AUX_DETAIL_INLINES
                             ? aux_binary_inlined_frames(binary, at, frames, &size)
                             : aux_binary_source_frames(binary, at, frames);

    pthread_mutex_lock(&scopes->lock);
    struct aux_reach reach = named  ? find_named(scopes, binary, &symbol, at)
                             : file ? find_nameless(scopes, binary, file, at)
                                    : find_unknown(scopes, binary);
    if (count && reach.scope) {
        reach.scope = narrow(scopes, reach.scope, frames, count);
        reach.size = AUX_MIN(reach.size, size);
    }
    pthread_mutex_unlock(&scopes->lock);
    return reach;
}

struct aux_reach aux_scopes_find_address(struct aux_scopes *scopes, const struct aux_view *view,
                                         uint64_t address)
{
    const struct aux_mapping *mapping = aux_view_find(view, address);
    return mapping ? aux_scopes_find(scopes, mapping->region, address - mapping->start)
                   : aux_scopes_find(scopes, NULL, 0);
}
