/*
 * Decodes bare buffers of trace, one after another, against the same code: a fuzzer's job. What it
 * learns of the code stays, so each instruction is decoded once.
 *
 * It starts no thread. One thread at a time uses a decoder, and decoders share nothing.
 */
#ifndef AUXTRACE_BARE_H
#define AUXTRACE_BARE_H

#include <auxtrace/trace.h>

struct aux_bare;

/* The library copies all of it. A NULL pointer to it asks for the defaults. */
struct aux_bare_options {
    size_t size;
    const char *format;                     /* As after --raw. By default, "pt". */
    const struct aux_decoder_type *decoder; /* In place of `format`. */
    const char *cpuid;                      /* Such as "GenuineIntel,6,85,4", for its errata. */
    const char *address_filter;             /* That the trace was made with, in perf's syntax. */
    uint64_t flags;                         /* AUX_OPEN_* */
    const char *registers, *framing;        /* For "etm": as after --registers and --framing. */
};

/* Sets `*bare`, to NULL if it fails. */
AUX_API AUX_CHECKED struct aux_error *aux_bare_create(const struct aux_bare_options *options,
                                                      struct aux_bare **bare);
/* Accepts NULL. */
AUX_API void aux_bare_destroy(struct aux_bare *bare);

/*
 * Adds code, in place of any at the same addresses: an ELF file by its program headers, with
 * `address` as the bias, or any other file flat. The file is mapped, and must stay as it is.
 */
AUX_API AUX_CHECKED struct aux_error *aux_bare_load_image(struct aux_bare *bare, const char *path,
                                                          uint64_t address);

/* Each decodes from the first sync point, keeps no pointer to the trace, and may fill `totals`. */

/* Gives the branches and gaps in order, as worker 0. With no `tool` it only counts. */
AUX_API AUX_CHECKED struct aux_error *aux_bare_branches(struct aux_bare *bare, const void *trace,
                                                        size_t size,
                                                        const struct aux_branch_tool *tool,
                                                        struct aux_totals *totals);
/*
 * Adds 1, up to 255, to the byte of `map` for each edge: a conditional branch, taken or not, an
 * indirect jump or call, or a return. `map_size` is a power of two. The caller clears the map.
 */
AUX_API AUX_CHECKED struct aux_error *aux_bare_edges(struct aux_bare *bare, const void *trace,
                                                     size_t size, uint8_t *map, size_t map_size,
                                                     struct aux_totals *totals);
/* The byte for the edge from the instruction at `from` to that at `to`. Releases may differ. */
AUX_API size_t aux_edge_slot(uint64_t from, uint64_t to, size_t map_size);

#endif
