/*
 * Usage: branch_histogram PERF.DATA [SYMFS]
 * Counts the branches of each function. Workers take them in parallel, each into its own table.
 */
#include <auxtrace/auxtrace.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SLOTS = 65521 /* For each worker. A prime, since the keys are pointers. */
};

struct row {
    const char *function;
    uint64_t count;
};

static int add_branches(void *self, unsigned worker, const struct aux_branch_batch *batch)
{
    struct row *table = (struct row *)self + (size_t)worker * SLOTS;
    for (size_t i = 0; i < batch->count; i++) {
        struct aux_symbol_info symbol = {.size = sizeof symbol};
        aux_view_symbol(batch->context->view, batch->branches[i].from, &symbol);
        const char *function = symbol.name ? symbol.name : "[unknown]";
        size_t slot = (uintptr_t)function % SLOTS;
        for (size_t tries = 1; table[slot].count && table[slot].function != function; tries++) {
            if (tries == SLOTS) {
                fputs("too many functions: the counts are partial\n", stderr);
                return 1;
            }
            slot = (slot + 1) % SLOTS;
        }
        table[slot].function = function;
        table[slot].count++;
    }
    return 0;
}

static int by_function(const void *a, const void *b)
{
    return strcmp(((const struct row *)a)->function, ((const struct row *)b)->function);
}

static int by_count(const void *a, const void *b)
{
    const uint64_t first = ((const struct row *)a)->count;
    const uint64_t second = ((const struct row *)b)->count;
    return first == second ? by_function(a, b) : first < second ? 1 : -1;
}

static void merge_and_print(struct row *rows, size_t slots)
{
    size_t count = 0;
    for (size_t i = 0; i < slots; i++)
        if (rows[i].count)
            rows[count++] = rows[i];
    qsort(rows, count, sizeof *rows, by_function);
    for (size_t i = 1; i < count; i++)
        if (by_function(&rows[i - 1], &rows[i]) == 0) {
            rows[i].count += rows[i - 1].count;
            rows[i - 1].count = 0;
        }
    qsort(rows, count, sizeof *rows, by_count);
    for (size_t i = 0; i < count && rows[i].count; i++)
        printf("%12" PRIu64 " %s\n", rows[i].count, rows[i].function);
}

static struct aux_error *print_histogram(struct aux_trace *trace)
{
    const size_t slots = (size_t)aux_trace_workers(trace) * SLOTS;
    struct row *rows = calloc(slots, sizeof *rows);
    if (!rows)
        return aux_error_new(AUX_ERR_MEMORY, "out of memory");
    const struct aux_branch_tool tool = {
        .size = sizeof tool, .self = rows, .branches = add_branches};
    struct aux_error *error = aux_trace_branches(trace, &tool);
    if (!error)
        merge_and_print(rows, slots);
    free(rows);
    return error;
}

int main(int argc, char **argv)
{
    if (argc != 2 && argc != 3) {
        fputs("usage: branch_histogram PERF.DATA [SYMFS]\n", stderr);
        return 2;
    }
    const struct aux_trace_options options = {.size = sizeof options, .symfs = argv[2]};
    struct aux_trace *trace;
    struct aux_error *error = aux_trace_open_file(argv[1], &options, &trace);
    if (!error)
        error = print_histogram(trace);
    aux_trace_close(trace);
    if (!error)
        return 0;
    fprintf(stderr, "%s\n", aux_error_message(error));
    aux_error_free(error);
    return 1;
}
