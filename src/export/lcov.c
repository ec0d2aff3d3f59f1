#include "analyse/coverage.h"
#include "export/edge_formats.h"

#include <inttypes.h>

/* How far each of the coverage's lists has been written. */
struct progress {
    size_t functions, branches, lines;
};

/* A name ends at a comma, and must be the only one of its kind in a file. */
static void add_name(struct aux_text *text, const struct aux_covered_function *functions,
                     size_t count, size_t index)
{
    const struct aux_covered_function *function = &functions[index];
    const size_t start = text->count;
    aux_text_escape(text, function->name);
    for (size_t i = start; i < text->count; i++)
        if (text->items[i] == ',')
            text->items[i] = ';';
    if ((index && strcmp(function[-1].name, function->name) == 0) ||
        (index + 1 < count && strcmp(function[1].name, function->name) == 0))
        aux_text_printf(text, "@%" PRIu32, function->place.line);
    aux_text_add(text, "\n");
}

static void add_functions(struct aux_text *text, const struct aux_coverage *coverage,
                          const char *file, size_t *next)
{
    const size_t first = *next;
    while (*next < coverage->functions.count && coverage->functions.items[*next].place.file == file)
        ++*next;
    const size_t count = *next - first;
    const struct aux_covered_function *functions = count ? coverage->functions.items + first : NULL;
    size_t hit = 0;
    for (size_t i = 0; i < count; i++) {
        aux_text_printf(text, "FN:%" PRIu32 ",", functions[i].place.line);
        add_name(text, functions, count, i);
    }
    for (size_t i = 0; i < count; i++) {
        aux_text_printf(text, "FNDA:%" PRIu64 ",", functions[i].calls);
        add_name(text, functions, count, i);
        hit += functions[i].calls > 0;
    }
    aux_text_printf(text, "FNF:%zu\nFNH:%zu\n", count, hit);
}

/* Each instruction is a "block" of its line, with two ways out: not taken, and taken. */
static void add_branches(struct aux_text *text, const struct aux_coverage *coverage,
                         const char *file, size_t *next)
{
    size_t found = 0, hit = 0, block = 0;
    for (; *next < coverage->branches.count && coverage->branches.items[*next].place.file == file;
         ++*next) {
        const struct aux_covered_branch *branch = &coverage->branches.items[*next];
        block = found && branch[-1].place.line == branch->place.line ? block + 1 : 0;
        const uint64_t ways[] = {branch->count - branch->taken, branch->taken};
        for (size_t way = 0; way < AUX_COUNT(ways); way++) {
            aux_text_printf(text, "BRDA:%" PRIu32 ",%zu,%zu,", branch->place.line, block, way);
            if (branch->count)
                aux_text_printf(text, "%" PRIu64 "\n", ways[way]);
            else
                aux_text_add(text, "-\n");
            found++;
            hit += ways[way] > 0;
        }
    }
    aux_text_printf(text, "BRF:%zu\nBRH:%zu\n", found, hit);
}

static void add_lines(struct aux_text *text, const struct aux_coverage *coverage, const char *file,
                      size_t *next)
{
    size_t found = 0, hit = 0;
    for (; *next < coverage->lines.count && coverage->lines.items[*next].place.file == file;
         ++*next) {
        const struct aux_covered_line *line = &coverage->lines.items[*next];
        aux_text_printf(text, "DA:%" PRIu32 ",%" PRIu64 "\n", line->place.line, line->count);
        found++;
        hit += line->count > 0;
    }
    aux_text_printf(text, "LF:%zu\nLH:%zu\n", found, hit);
}

/* Every function and every branch has a line, so the lines name all the files. */
static void add_files(struct aux_text *text, const struct aux_coverage *coverage)
{
    for (struct progress done = {0}; done.lines < coverage->lines.count;) {
        const char *file = coverage->lines.items[done.lines].place.file;
        aux_text_add(text, "TN:\nSF:");
        aux_text_escape(text, file);
        aux_text_add(text, "\n");
        add_functions(text, coverage, file, &done.functions);
        add_branches(text, coverage, file, &done.branches);
        add_lines(text, coverage, file, &done.lines);
        aux_text_add(text, "end_of_record\n");
    }
}

struct aux_error *aux_lcov_text(const struct aux_subject *subject, struct aux_text *text)
{
    struct aux_coverage coverage = {0};
    struct aux_error *error = aux_coverage_compute(&coverage, subject->counts, subject->binary);
    if (!error && !coverage.lines.count)
        error = aux_error_create(AUX_ERROR_INPUT,
                                 "%s has no line table; build it with -g, install its debug file, "
                                 "or choose another binary with --binary",
                                 subject->counts->id.path);
    if (!error)
        add_files(text, &coverage);
    aux_coverage_deinit(&coverage);
    return error;
}
