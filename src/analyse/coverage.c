#include "analyse/coverage.h"

/* One sign of how often a line ran. */
struct witness {
    struct aux_source_place place;
    uint64_t count;
    uint32_t body; /* The copy of the line that it speaks of, or AUX_NO_BODY if that is unclear. */
    bool is_statement;
};

struct survey {
    struct aux_coverage *coverage;
    const struct aux_outline *outline;
    const struct aux_binary_edges *counts;
    struct aux_binary *binary;
    AUX_VEC(struct witness) witnesses;
};

static int compare_files(const char *a, const char *b)
{
    return a == b ? 0 : strcmp(a, b);
}

static int compare_places(struct aux_source_place a, struct aux_source_place b)
{
    return a.file != b.file ? compare_files(a.file, b.file) : AUX_COMPARE(a.line, b.line);
}

/* Of the bodies around an address, the one whose source most likely holds `place`. */
static uint32_t owner_of(const struct aux_outline *outline, uint32_t body,
                         struct aux_source_place place)
{
    uint32_t owner = AUX_NO_BODY;
    for (uint32_t start = 0; body != AUX_NO_BODY; body = outline->bodies.items[body].outer) {
        const struct aux_source_place declared = outline->bodies.items[body].declared;
        if (declared.file == place.file && declared.line <= place.line && declared.line > start) {
            owner = body;
            start = declared.line;
        }
    }
    return owner;
}

static bool add_witness(struct survey *survey, struct aux_source_place place, uint64_t count,
                        uint32_t body, bool is_statement)
{
    const uint32_t owner = owner_of(survey->outline, body, place);
    return !place.file ||
           AUX_PUSH(&survey->witnesses, (struct witness){place, count, owner, is_statement});
}

/* A loop that starts at the first instruction does not enter the function anew. */
static uint64_t count_calls(const struct survey *survey, const struct aux_body *body)
{
    const struct aux_edge_list *edges = &survey->counts->edges;
    uint64_t calls = aux_edges_count_at(survey->counts, body->entry);
    for (uint32_t i = 0; calls && i < body->range_count; i++) {
        const struct aux_code_range range = survey->outline->ranges.items[body->first_range + i];
        for (size_t rank = AUX_RANK(edges, from, range.offset + range.size - 1);
             rank && edges->items[rank - 1].from >= range.offset; rank--) {
            const struct aux_edge *edge = &edges->items[rank - 1];
            if (edge->to == body->entry && !(edge->flags & (AUX_FLAG_CALL | AUX_FLAG_RETURN)))
                calls -= edge->count < calls ? edge->count : 0;
        }
    }
    return calls;
}

/* As in gcov, the line that declares a function runs when it is called. */
static bool survey_bodies(struct survey *survey)
{
    for (uint32_t i = 0; i < survey->outline->bodies.count; i++) {
        const struct aux_body *body = &survey->outline->bodies.items[i];
        const uint64_t calls = count_calls(survey, body);
        if (!add_witness(survey, body->declared, calls, i, true) ||
            !add_witness(survey, body->called, calls, body->outer, true))
            return false;
        if (body->name && body->declared.file &&
            !AUX_PUSH(&survey->coverage->functions,
                      (struct aux_covered_function){body->declared, body->name, calls}))
            return false;
    }
    return true;
}

static enum aux_isa isa_at(const struct survey *survey, uint64_t offset)
{
    const enum aux_isa isa = survey->counts->instructions.items[0].isa;
    if (isa != AUX_ISA_A32 && isa != AUX_ISA_T32)
        return isa;
    return aux_binary_is_thumb(survey->binary, offset) ? AUX_ISA_T32 : AUX_ISA_A32;
}

/* Branches that never ran count too, so they are found in the code. */
static bool add_branches(struct survey *survey, const struct aux_row *row)
{
    const struct aux_binary_file *file = aux_binary_file(survey->binary);
    const enum aux_isa isa = isa_at(survey, row->offset);
    for (uint64_t offset = row->offset; offset < row->offset + row->size;) {
        const struct aux_bytes code = aux_file_bytes_at(file, offset);
        const struct aux_insn insn =
            code.size ? aux_classify(isa, code) : (struct aux_insn){.exit = AUX_EXIT_INVALID};
        if (insn.exit == AUX_EXIT_INVALID)
            break;
        if (insn.exit == AUX_EXIT_CONDITIONAL &&
            !AUX_PUSH(&survey->coverage->branches,
                      (struct aux_covered_branch){row->place, offset,
                                                  aux_edges_count_at(survey->counts, offset),
                                                  aux_edges_taken_at(survey->counts, offset)}))
            return false;
        offset += insn.length;
    }
    return true;
}

/* The length of the plain NOP at `offset`, or 0. */
static unsigned nop_length(const struct survey *survey, uint64_t offset)
{
    static const struct {
        uint32_t word;
        unsigned length;
    } nops[AUX_ISA_COUNT] = {
        [AUX_ISA_X86_64] = {0x90, 1},    [AUX_ISA_X86_32] = {0x90, 1},
        [AUX_ISA_X86_16] = {0x90, 1},    [AUX_ISA_A64] = {0xd503201f, 4},
        [AUX_ISA_A32] = {0xe320f000, 4}, [AUX_ISA_T32] = {0xbf00, 2},
    };
    const enum aux_isa isa = isa_at(survey, offset);
    const struct aux_bytes code = aux_file_bytes_at(aux_binary_file(survey->binary), offset);
    const unsigned length = nops[isa].length;
    return code.data && code.size >= length && aux_load_le(code.data, length) == nops[isa].word
               ? length
               : 0;
}

/*
 * The rest of a row may be shared with other paths, so only its first instruction counts. But GCC
 * marks one path to a line with a NOP, which the others jump past.
 */
static uint64_t count_row(const struct survey *survey, const struct aux_row *row)
{
    const unsigned skipped = nop_length(survey, row->offset);
    return aux_edges_count_at(survey->counts, row->offset + (skipped < row->size ? skipped : 0));
}

static bool survey_rows(struct survey *survey)
{
    AUX_EACH (row, &survey->outline->rows)
        if (!add_witness(survey, row->place, count_row(survey, row), row->body,
                         row->is_statement) ||
            !add_branches(survey, row))
            return false;
    return true;
}

static int by_line_and_body(const void *a, const void *b)
{
    const struct witness *first = a;
    const struct witness *second = b;
    const int order = compare_places(first->place, second->place);
    if (order || first->is_statement != second->is_statement)
        return order ? order : second->is_statement - first->is_statement;
    return AUX_COMPARE(first->body, second->body);
}

/*
 * Takes the witnesses of one line. Each copy of it ran as often as its busiest statement. Code that
 * starts no statement may have been moved out of a condition, so it counts only if it is all there
 * is.
 */
static uint64_t count_line(const struct witness **next, const struct witness *end)
{
    const struct witness *first = *next;
    uint64_t sum = 0, most = 0;
    uint32_t body = first->body;
    for (; *next < end && !compare_places((*next)->place, first->place); ++*next) {
        const struct witness *witness = *next;
        if (witness->is_statement != first->is_statement)
            continue;
        if (witness->body != body) {
            sum += most;
            most = 0;
            body = witness->body;
        }
        most = AUX_MAX(most, witness->count);
    }
    return body == AUX_NO_BODY ? AUX_MAX(sum, most) : sum + most;
}

static bool list_lines(struct survey *survey)
{
    AUX_SORT(&survey->witnesses, by_line_and_body);
    if (!survey->witnesses.count)
        return true;
    const struct witness *end = survey->witnesses.items + survey->witnesses.count;
    for (const struct witness *next = survey->witnesses.items; next < end;) {
        struct aux_covered_line line = {.place = next->place};
        line.count = count_line(&next, end);
        if (!AUX_PUSH(&survey->coverage->lines, line))
            return false;
    }
    return true;
}

static int by_name(const void *a, const void *b)
{
    const struct aux_covered_function *first = a;
    const struct aux_covered_function *second = b;
    int order = compare_files(first->place.file, second->place.file);
    if (!order)
        order = strcmp(first->name, second->name);
    return order ? order : AUX_COMPARE(first->place.line, second->place.line);
}

static void join_copies(struct aux_coverage *coverage)
{
    AUX_SORT(&coverage->functions, by_name);
    size_t kept = 0;
    AUX_EACH (function, &coverage->functions) {
        if (kept && !by_name(&coverage->functions.items[kept - 1], function))
            coverage->functions.items[kept - 1].calls += function->calls;
        else
            coverage->functions.items[kept++] = *function;
    }
    coverage->functions.count = kept;
}

static int by_line_and_offset(const void *a, const void *b)
{
    const struct aux_covered_branch *first = a;
    const struct aux_covered_branch *second = b;
    const int order = compare_places(first->place, second->place);
    return order ? order : AUX_COMPARE(first->offset, second->offset);
}

struct aux_error *aux_coverage_compute(struct aux_coverage *coverage,
                                       const struct aux_binary_edges *counts,
                                       struct aux_binary *binary)
{
    AUX_TRY(aux_binary_outline(binary, &coverage->outline));
    struct survey survey = {
        .coverage = coverage, .outline = &coverage->outline, .counts = counts, .binary = binary};
    const bool done = survey_bodies(&survey) && survey_rows(&survey) && list_lines(&survey);
    free(survey.witnesses.items);
    AUX_TRY_ALLOC(done);
    join_copies(coverage);
    AUX_SORT(&coverage->branches, by_line_and_offset);
    return NULL;
}

void aux_coverage_deinit(struct aux_coverage *coverage)
{
    free(coverage->lines.items);
    free(coverage->functions.items);
    free(coverage->branches.items);
    aux_outline_deinit(&coverage->outline);
}
