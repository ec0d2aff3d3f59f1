/*
 * Usage: edge_map IMAGE ADDRESS TRACE...
 * A fuzzer's inner loop: says how many edges each bare PT buffer covers, and how many are new.
 */
#include <auxtrace/auxtrace.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MAP_SIZE = 1 << 16,
    BUFFER_SIZE = 64 << 20,
};

static uint8_t buffer[BUFFER_SIZE]; /* In a fuzzer, this is the AUX ring. */
static bool seen[MAP_SIZE];

static struct aux_error *judge(struct aux_bare *bare, const char *path)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        return aux_error_new(AUX_ERR_INPUT, "cannot open a trace");
    const size_t size = fread(buffer, 1, sizeof buffer, file);
    const bool whole = feof(file);
    fclose(file);
    if (!whole)
        return aux_error_new(AUX_ERR_INPUT, "a trace is too long, or cannot be read");

    uint8_t map[MAP_SIZE] = {0};
    struct aux_totals totals = {.size = sizeof totals};
    struct aux_error *error = aux_bare_edges(bare, buffer, size, map, sizeof map, &totals);
    if (error)
        return error;

    unsigned edges = 0;
    unsigned fresh = 0;
    for (size_t i = 0; i < MAP_SIZE; i++) {
        edges += map[i] != 0;
        fresh += map[i] && !seen[i];
        seen[i] |= map[i] != 0;
    }
    printf("%u edges, %u new, %" PRIu64 " instructions, %" PRIu64 " gaps\n", edges, fresh,
           totals.instructions, totals.gaps);
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc < 4) {
        fputs("usage: edge_map IMAGE ADDRESS TRACE...\n", stderr);
        return 2;
    }
    const struct aux_bare_options options = {.size = sizeof options,
                                             .flags = AUX_OPEN_IGNORE_CLOCK};
    struct aux_bare *bare;
    struct aux_error *error = aux_bare_create(&options, &bare);
    if (!error)
        error = aux_bare_load_image(bare, argv[1], strtoull(argv[2], NULL, 0));
    for (int i = 3; i < argc && !error; i++)
        error = judge(bare, argv[i]);
    aux_bare_destroy(bare);
    if (!error)
        return 0;
    fprintf(stderr, "%s\n", aux_error_message(error));
    aux_error_free(error);
    return 1;
}
