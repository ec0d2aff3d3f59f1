#include "flow/graph.h"

bool aux_graph_init(struct aux_graph *graph, const struct aux_catalog *catalog)
{
    *graph = (struct aux_graph){0};
    return aux_graph_grow(graph, catalog);
}

bool aux_graph_grow(struct aux_graph *graph, const struct aux_catalog *catalog)
{
    const size_t needed = catalog->region_count * AUX_ISA_COUNT;
    if (needed <= graph->code_count)
        return true;
    const size_t count = AUX_MAX(needed, 2 * graph->code_count);
    _Atomic(struct aux_code *) *codes = reallocarray(graph->codes, count, sizeof *codes);
    if (!codes)
        return false;
    for (size_t i = graph->code_count; i < count; i++)
        atomic_init(&codes[i], NULL);
    graph->code_count = count;
    graph->codes = codes;
    return true;
}

static void destroy_code(struct aux_code *code)
{
    if (code)
        aux_code_deinit(code);
    free(code);
}

void aux_graph_deinit(struct aux_graph *graph)
{
    for (size_t i = 0; i < graph->code_count; i++)
        destroy_code(graph->codes[i]);
    free(graph->codes);
}

/* A region whose bytes we lack gets code of size 0. Patched bytes are kept after the code. */
static struct aux_code *create_code(const struct aux_region *region, enum aux_isa isa)
{
    const struct aux_binary_file *file = aux_binary_file(region->binary);
    if (!file)
        return NULL;
    struct aux_bytes bytes = aux_file_bytes_at(file, region->file_offset);
    const size_t patched =
        region->version.site ? AUX_MIN(bytes.size, region->size + AUX_SITE_OVERHANG) : 0;
    struct aux_code *code = malloc(sizeof *code + patched);
    if (code && patched) {
        uint8_t *copy = memcpy(code + 1, bytes.data, patched);
        aux_patch_code(&region->version, copy, patched);
        bytes = (struct aux_bytes){copy, patched};
    }
    if (code && aux_code_init(code, bytes, region->size, isa)) {
        code->region = region;
        return code;
    }
    free(code);
    return NULL;
}

static struct aux_code *code_of(struct aux_graph *graph, const struct aux_region *region,
                                enum aux_isa isa)
{
    _Atomic(struct aux_code *) *slot = &graph->codes[region->index * AUX_ISA_COUNT + isa];
    struct aux_code *published = atomic_load_explicit(slot, memory_order_acquire);
    if (published)
        return published;
    struct aux_code *code = create_code(region, isa);
    if (code)
        code->scopes = graph->scopes;
    if (!code || atomic_compare_exchange_strong(slot, &published, code))
        return code;
    destroy_code(code);
    return published;
}

struct aux_finder *aux_finder_create(struct aux_graph *graph)
{
    struct aux_finder *finder = calloc(1, sizeof *finder);
    if (finder)
        finder->graph = graph;
    return finder;
}

void aux_finder_destroy(struct aux_finder *finder)
{
    if (!finder)
        return;
    aux_builder_deinit(&finder->builder);
    free(finder->lanes);
    free(finder);
}

struct aux_place *aux_finder_fill(struct aux_finder *finder, const struct aux_view *view,
                                  enum aux_isa isa, uint64_t ip)
{
    const struct aux_mapping *mapping = aux_view_find(view, ip);
    if (!mapping || aux_view_is_ambiguous(view, ip))
        return NULL;
    const uint64_t offset = ip - mapping->start;
    struct aux_code *code = code_of(finder->graph, mapping->region, isa);
    if (code && offset >= code->size)
        return NULL;
    struct aux_block *block =
        code ? aux_code_block(code, (uint32_t)offset, &finder->builder.blocks) : NULL;
    if (!block) {
        finder->out_of_memory = true;
        return NULL;
    }
    struct aux_place *place = aux_finder_slot(finder, ip);
    *place = (struct aux_place){
        .ip = ip, .key = aux_place_key(view, isa), .offset = block->offset, .block = block};
    return place;
}
