/*
 * Usage: api_bare pt|scripted STEP...
 * Takes each step with one bare decoder, through the shared library, and prints the results:
 *
 *   image FILE ADDRESS    count TRACE    branches TRACE    edges TRACE    slot FROM TO
 */
#include "print.h"
#include "scripted.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAP_SIZE = 1 << 12
};

static void decode(struct aux_bare *bare, const char *how, const char *path)
{
    size_t size;
    void *trace = read_file(path, &size);
    uint8_t map[MAP_SIZE] = {0};
    struct aux_totals totals = {.size = sizeof totals};
    struct printer printer = {stdout, LONG_MAX};
    const struct aux_branch_tool tool = {sizeof tool, &printer, print_branches, print_worker_gap,
                                         0};
    print_error(stdout, strcmp(how, "edges") == 0
                            ? aux_bare_edges(bare, trace, size, map, sizeof map, &totals)
                            : aux_bare_branches(bare, trace, size,
                                                strcmp(how, "count") == 0 ? NULL : &tool, &totals));
    for (size_t i = 0; i < MAP_SIZE; i++)
        if (map[i])
            printf("edge\t%zu\t%u\n", i, map[i]);
    print_totals(stdout, &totals);
    free(trace);
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    struct aux_bare_options options = {.size = sizeof options};
    if (strcmp(argv[1], "scripted") == 0)
        options.decoder = &scripted_decoder;
    else
        options.format = argv[1];
    struct aux_bare *bare;
    if (print_error(stdout, aux_bare_create(&options, &bare)))
        return 0;
    for (char **step = argv + 2; step + 1 < argv + argc; step += 2) {
        const bool loads = strcmp(*step, "image") == 0;
        if (!loads && strcmp(*step, "slot") != 0) {
            decode(bare, step[0], step[1]);
            continue;
        }
        const uint64_t last = strtoull(step[2], NULL, 0);
        if (loads)
            print_error(stdout, aux_bare_load_image(bare, step[1], last));
        else
            printf("slot\t%zu\n", aux_edge_slot(strtoull(step[1], NULL, 0), last, MAP_SIZE));
        step++;
    }
    aux_bare_destroy(bare);
    return 0;
}
