#include "analyse/edges.h"

#include "machine/elf.h"

void aux_edges_deinit(struct aux_edges *edges)
{
    AUX_EACH (binary, &edges->binaries) {
        free(binary->instructions.items);
        free(binary->edges.items);
    }
    free(edges->binaries.items);
    aux_arena_deinit(&edges->strings);
}

struct aux_binary_id aux_binary_id_of(struct aux_binary *binary)
{
    const struct aux_wanted_file *wanted = aux_binary_wanted(binary);
    struct aux_binary_id id = {.path = wanted->path,
                               .map_path = wanted->map_path ? wanted->map_path : "",
                               .build_id = wanted->build_id,
                               .kind = wanted->kind,
                               .owner = wanted->owner,
                               .start = wanted->start,
                               .size = wanted->size};
    const struct aux_binary_file *file =
        id.kind == AUX_KIND_FILE && !id.build_id.size ? aux_binary_file(binary) : NULL;
    struct aux_elf elf;
    if (file && AUX_SUCCEEDS(wanted->shortage, aux_elf_init(&elf, file->bytes))) {
        id.build_id = aux_elf_build_id(&elf);
        aux_elf_deinit(&elf);
    }
    return id;
}

/* Zeros at the end make no difference, as in aux_build_id_equal(). */
static int compare_build_ids(const struct aux_build_id *a, const struct aux_build_id *b)
{
    int order = 0;
    for (size_t i = 0; i < AUX_BUILD_ID_MAX && !order; i++)
        order = (i < a->size ? a->bytes[i] : 0) - (i < b->size ? b->bytes[i] : 0);
    return order;
}

int aux_binary_id_compare(const struct aux_binary_id *a, const struct aux_binary_id *b)
{
    const int orders[] = {
        strcmp(a->path, b->path),         compare_build_ids(&a->build_id, &b->build_id),
        strcmp(a->map_path, b->map_path), AUX_COMPARE(a->kind, b->kind),
        AUX_COMPARE(a->owner, b->owner),  AUX_COMPARE(a->start, b->start),
        AUX_COMPARE(a->size, b->size)};
    for (size_t i = 0; i < AUX_COUNT(orders); i++)
        if (orders[i])
            return orders[i];
    return 0;
}

static struct aux_binary *add_as_file(const struct aux_binary_id *id, struct aux_catalog *catalog)
{
    const struct aux_wanted_file wanted = {
        .path = id->path, .build_id = id->build_id, .owner = id->owner, .search = catalog->search};
    /* A pack lists a file under the build id that the recording gave, which may be none. */
    struct aux_wanted_file unnamed = wanted;
    unnamed.build_id = (struct aux_build_id){0};
    if (aux_pack_find(catalog->search.pack, AUX_MEMBER_CODE, &unnamed)) {
        struct aux_binary *binary = aux_catalog_binary(catalog, &unnamed);
        const struct aux_binary_id packed = binary ? aux_binary_id_of(binary) : *id;
        if (!aux_binary_id_compare(&packed, id))
            return binary;
    }
    return aux_catalog_binary(catalog, &wanted);
}

struct aux_binary *aux_binary_id_open(const struct aux_binary_id *id, struct aux_catalog *catalog)
{
    AUX_EACH (binary, &catalog->binaries) {
        if (strcmp(aux_binary_path(*binary), id->path) != 0)
            continue;
        const struct aux_binary_id known = aux_binary_id_of(*binary);
        if (!aux_binary_id_compare(&known, id))
            return *binary;
    }
    return add_as_file(id, catalog);
}

static int by_path(const void *path, const void *binary)
{
    return strcmp(path, ((const struct aux_binary_edges *)binary)->id.path);
}

bool aux_edge_binaries_init(struct aux_edge_binaries *binaries, const struct aux_edges *edges,
                            struct aux_catalog *catalog)
{
    const size_t count = edges->binaries.count;
    *binaries =
        (struct aux_edge_binaries){edges, catalog, calloc(count + 1, sizeof(struct aux_binary *))};
    if (!binaries->items || !count)
        return binaries->items;
    AUX_EACH (binary, &catalog->binaries) {
        /* To learn an id can be to open a file. */
        if (!bsearch(aux_binary_path(*binary), edges->binaries.items, count,
                     sizeof *edges->binaries.items, by_path))
            continue;
        const struct aux_binary_id id = aux_binary_id_of(*binary);
        const struct aux_binary_edges *counts = aux_edges_of(edges, &id);
        if (counts && !binaries->items[counts - edges->binaries.items])
            binaries->items[counts - edges->binaries.items] = *binary;
    }
    return true;
}

void aux_edge_binaries_deinit(struct aux_edge_binaries *binaries)
{
    free(binaries->items);
}

struct aux_binary *aux_edge_binary(const struct aux_edge_binaries *binaries, uint32_t index)
{
    if (!binaries->items[index])
        binaries->items[index] =
            add_as_file(&binaries->edges->binaries.items[index].id, binaries->catalog);
    return binaries->items[index];
}

static int by_id(const void *id, const void *binary)
{
    return aux_binary_id_compare(id, &((const struct aux_binary_edges *)binary)->id);
}

const struct aux_binary_edges *aux_edges_of(const struct aux_edges *edges,
                                            const struct aux_binary_id *id)
{
    return edges->binaries.count ? bsearch(id, edges->binaries.items, edges->binaries.count,
                                           sizeof *edges->binaries.items, by_id)
                                 : NULL;
}

uint64_t aux_edges_instructions(const struct aux_binary_edges *binary)
{
    uint64_t sum = 0;
    AUX_EACH (instruction, &binary->instructions)
        sum += instruction->count;
    return sum;
}

/* Patched code, or another instruction set, can put two instructions at one offset. */
static uint64_t form_of(const struct aux_insn_count *item)
{
    return (uint64_t)item->isa << 32 | (uint64_t)item->length << 24 | (uint64_t)item->exit << 16 |
           item->flags;
}

static int by_instruction(const void *a, const void *b)
{
    const struct aux_insn_count *one = a, *other = b;
    return one->offset != other->offset ? AUX_COMPARE(one->offset, other->offset)
                                        : AUX_COMPARE(form_of(one), form_of(other));
}

int aux_edge_compare(const struct aux_edge *a, const struct aux_edge *b)
{
    if (a->from != b->from)
        return AUX_COMPARE(a->from, b->from);
    if (a->to_binary != b->to_binary)
        return AUX_COMPARE(a->to_binary, b->to_binary);
    return a->to != b->to ? AUX_COMPARE(a->to, b->to) : AUX_COMPARE(a->flags, b->flags);
}

static int by_edge(const void *a, const void *b)
{
    return aux_edge_compare(a, b);
}

/* In a sorted array with room for one more: gives the equal of `item`, or NULL and inserts it. */
static AUX_ALWAYS_INLINE void *find_or_insert(void *items, size_t *count, const void *item,
                                              size_t size,
                                              int (*compare)(const void *, const void *))
{
    char *const end = (char *)items + *count * size;
    char *at = end;
    for (; at > (char *)items; at -= size) {
        const int order = compare(at - size, item);
        if (!order)
            return at - size;
        if (order < 0)
            break;
    }
    if (at < end)
        memmove(at + size, at, (size_t)(end - at));
    memcpy(at, item, size);
    ++*count;
    return NULL;
}

bool aux_insn_counts_add(struct aux_insn_counts *list, struct aux_insn_count item)
{
    if (!AUX_RESERVE(list, 1))
        return false;
    struct aux_insn_count *known =
        find_or_insert(list->items, &list->count, &item, sizeof item, by_instruction);
    if (known)
        known->count += item.count;
    return true;
}

bool aux_edge_list_add(struct aux_edge_list *list, struct aux_edge item)
{
    if (!AUX_RESERVE(list, 1))
        return false;
    struct aux_edge *known = find_or_insert(list->items, &list->count, &item, sizeof item, by_edge);
    if (known)
        known->count += item.count;
    return true;
}

void aux_insn_counts_sort(struct aux_insn_counts *list)
{
    AUX_SORT(list, by_instruction);
}

void aux_edge_list_sort(struct aux_edge_list *list)
{
    AUX_SORT(list, by_edge);
}

uint64_t aux_edges_count_at(const struct aux_binary_edges *binary, uint64_t offset)
{
    const struct aux_insn_counts *list = &binary->instructions;
    uint64_t count = 0;
    for (size_t i = AUX_RANK(list, offset, offset); i && list->items[i - 1].offset == offset; i--)
        count += list->items[i - 1].count;
    return count;
}

struct aux_edge_list aux_edges_from(const struct aux_binary_edges *binary, uint64_t offset)
{
    const size_t end = AUX_RANK(&binary->edges, from, offset);
    size_t first = end;
    while (first && binary->edges.items[first - 1].from == offset)
        first--;
    return (struct aux_edge_list){first < end ? binary->edges.items + first : NULL, end - first, 0};
}

uint64_t aux_edges_taken_at(const struct aux_binary_edges *binary, uint64_t offset)
{
    const struct aux_edge_list edges = aux_edges_from(binary, offset);
    uint64_t count = 0;
    AUX_EACH (edge, &edges)
        count += edge->count;
    return count;
}
