#include "analyse/annotation.h"

#include "machine/elf.h"

struct annotator {
    struct aux_annotation *result;
    const struct aux_edge_binaries *binaries;
    struct aux_binary *binary;
    const struct aux_binary_edges *counts;
    struct aux_load_segments segments; /* None unless it is a file. */
};

static int by_count(const void *a, const void *b)
{
    const struct aux_edge *first = a;
    const struct aux_edge *second = b;
    return first->count != second->count ? AUX_COMPARE(second->count, first->count)
                                         : aux_edge_compare(first, second);
}

static bool add_target(struct annotator *annotator, const struct aux_edge *edge)
{
    struct aux_annotated_target target = {.count = edge->count, .offset = edge->to};
    if (edge->to_binary != AUX_NOWHERE) {
        struct aux_binary *binary = aux_edge_binary(annotator->binaries, edge->to_binary);
        if (!binary)
            return false;
        target.binary = aux_binary_name(binary);
        struct aux_symbol symbol;
        if (aux_binary_symbol(binary, edge->to, &symbol)) {
            target.function = symbol.name;
            target.offset -= symbol.file_offset;
        }
    }
    return AUX_PUSH(&annotator->result->targets, target);
}

static bool add_targets(struct annotator *annotator, uint64_t offset)
{
    const struct aux_edge_list edges = aux_edges_from(annotator->counts, offset);
    struct aux_edge_list sorted = {0};
    bool sound = true;
    AUX_EACH (edge, &edges)
        sound = sound && AUX_PUSH(&sorted, *edge);
    AUX_SORT(&sorted, by_count);
    AUX_EACH (edge, &sorted)
        sound = sound && add_target(annotator, edge);
    free(sorted.items);
    return sound;
}

static bool add_insn(struct annotator *annotator, struct aux_insn_count found)
{
    struct aux_annotation *result = annotator->result;
    const struct aux_bytes rest =
        aux_file_bytes_at(aux_binary_file(annotator->binary), found.offset);
    struct aux_annotated_insn insn = {
        .address = found.offset,
        .bytes = {rest.data, AUX_MIN(rest.size, found.length)},
        .isa = found.isa,
        .exit = found.exit,
        .flags = found.flags,
        .count = found.count,
        .taken = aux_edges_taken_at(annotator->counts, found.offset),
        .folder = aux_binary_source_folder(annotator->binary, found.offset),
        .first_target = result->targets.count,
    };
    aux_elf_address_of(&annotator->segments, found.offset, &insn.address);
    struct aux_source_frame frames[AUX_MAX_SOURCE_FRAMES];
    if (aux_binary_source_frames(annotator->binary, found.offset, frames))
        insn.source = frames[0];
    if (!add_targets(annotator, found.offset))
        return false;
    insn.target_count = result->targets.count - insn.first_target;
    result->instructions += insn.count;
    return AUX_PUSH(&result->insns, insn);
}

/* Lists the code between two instructions that ran, as far as it reads as instructions. */
static bool add_unrun(struct annotator *annotator, uint64_t offset, uint64_t end, enum aux_isa isa)
{
    const struct aux_binary_file *file = aux_binary_file(annotator->binary);
    while (offset < end && aux_file_bytes_at(file, offset).size) {
        const struct aux_insn insn = aux_classify(isa, aux_file_bytes_at(file, offset));
        if (insn.exit == AUX_EXIT_INVALID || insn.length > end - offset)
            break;
        if (!add_insn(annotator, (struct aux_insn_count){offset, 0, insn.flags, insn.length,
                                                         insn.exit, (uint8_t)isa}))
            return false;
        offset += insn.length;
    }
    return true;
}

static bool add_insns(struct annotator *annotator, const struct aux_symbol *symbol)
{
    const struct aux_insn_counts *ran = &annotator->counts->instructions;
    const uint64_t end = symbol->file_offset + symbol->size;
    uint64_t offset = symbol->file_offset;
    size_t next = offset ? AUX_RANK(ran, offset, offset - 1) : 0;
    for (; next < ran->count && ran->items[next].offset < end; next++) {
        const struct aux_insn_count insn = ran->items[next];
        if (!add_unrun(annotator, offset, insn.offset, insn.isa) || !add_insn(annotator, insn))
            return false;
        offset = AUX_MAX(offset, insn.offset + insn.length);
    }
    return !annotator->result->instructions ||
           add_unrun(annotator, offset, end, ran->items[next - 1].isa);
}

static struct aux_error *annotate(struct annotator *annotator, const struct aux_symbol *symbol)
{
    const struct aux_binary_id id = aux_binary_id_of(annotator->binary);
    annotator->counts = aux_edges_of(annotator->binaries->edges, &id);
    if (!annotator->counts)
        return NULL;
    AUX_TRY_ALLOC(aux_binary_file(annotator->binary));
    if (id.kind == AUX_KIND_FILE)
        AUX_TRY(aux_binary_segments(annotator->binary, &annotator->segments));
    AUX_TRY_ALLOC(add_insns(annotator, symbol));
    return NULL;
}

static struct aux_error *annotate_all(struct aux_annotations *annotations,
                                      const struct aux_edge_binaries *binaries,
                                      const struct aux_named_functions *functions)
{
    AUX_EACH (function, functions) {
        AUX_TRY_ALLOC(AUX_PUSH(
            annotations, (struct aux_annotation){.name = function->symbol.name,
                                                 .binary = aux_binary_name(function->binary),
                                                 .is_cold = function->role == AUX_ROLE_COLD}));
        struct annotator annotator = {
            .result = &AUX_LAST(annotations), .binaries = binaries, .binary = function->binary};
        struct aux_error *error = annotate(&annotator, &function->symbol);
        free(annotator.segments.items);
        AUX_TRY(error);
    }
    return NULL;
}

struct aux_error *aux_annotate(struct aux_annotations *annotations, const struct aux_edges *edges,
                               struct aux_catalog *catalog,
                               const struct aux_named_functions *functions)
{
    struct aux_edge_binaries binaries;
    AUX_TRY_ALLOC(aux_edge_binaries_init(&binaries, edges, catalog));
    struct aux_error *error = annotate_all(annotations, &binaries, functions);
    aux_edge_binaries_deinit(&binaries);
    return error;
}

void aux_annotations_deinit(struct aux_annotations *annotations)
{
    AUX_EACH (annotation, annotations) {
        free(annotation->insns.items);
        free(annotation->targets.items);
    }
    free(annotations->items);
}
