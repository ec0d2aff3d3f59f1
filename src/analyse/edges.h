/*
 * How often each instruction ran, and each branch went to each target. It is plain data, with no
 * pointer into a session, and in one order, so equal counts are equal item for item.
 */
#pragma once

#include "flow/insn.h"
#include "machine/catalog.h"

/* In place of the index of a binary: the branch left the trace, or the code that we have. */
#define AUX_NOWHERE UINT32_MAX

/* Offsets are in the file, as for aux_binary_symbol(). */
struct aux_insn_count {
    uint64_t offset, count;
    uint16_t flags; /* AUX_FLAG_* */
    uint8_t length;
    uint8_t exit; /* enum aux_exit */
    uint8_t isa;  /* enum aux_isa */
};

/* A taken jump, call or return: what `stats` counts as a taken branch. */
struct aux_edge {
    uint64_t from, to, count;
    uint32_t to_binary; /* Its index. With AUX_NOWHERE, `to` is 0. */
    uint16_t flags;
};

struct aux_insn_counts {
    struct aux_insn_count *items;
    size_t count, capacity;
};

struct aux_edge_list {
    struct aux_edge *items;
    size_t count, capacity;
};

/* What tells one binary from another, as in struct aux_wanted_file. */
struct aux_binary_id {
    const char *path;
    const char *map_path;         /* "" if it has none. */
    struct aux_build_id build_id; /* The file's own, if the recording gives none. */
    enum aux_binary_kind kind;
    int32_t owner;
    uint64_t start, size;
};

struct aux_binary_edges {
    struct aux_binary_id id;
    struct aux_insn_counts instructions; /* By offset. No count is 0. */
    struct aux_edge_list edges;          /* By source, and then by target. Likewise. */
};

/* All zeros is an empty one. */
struct aux_edges {
    AUX_VEC(struct aux_binary_edges) binaries; /* By id. */
    struct aux_arena strings;
};

void aux_edges_deinit(struct aux_edges *edges);

/* Its strings are the binary's. */
struct aux_binary_id aux_binary_id_of(struct aux_binary *binary);
int aux_binary_id_compare(const struct aux_binary_id *a, const struct aux_binary_id *b);
/* Finds the binary in `catalog`, or adds it as a file to look for. NULL when memory runs out. */
struct aux_binary *aux_binary_id_open(const struct aux_binary_id *id, struct aux_catalog *catalog);

/* The same for all the binaries of some edges, with one pass over the catalog. */
struct aux_edge_binaries {
    const struct aux_edges *edges;
    struct aux_catalog *catalog;
    struct aux_binary **items; /* NULL until it is asked for, if the catalog lacked it. */
};

/* False when memory runs out. */
AUX_MUST_USE bool aux_edge_binaries_init(struct aux_edge_binaries *binaries,
                                         const struct aux_edges *edges,
                                         struct aux_catalog *catalog);
void aux_edge_binaries_deinit(struct aux_edge_binaries *binaries);
struct aux_binary *aux_edge_binary(const struct aux_edge_binaries *binaries, uint32_t index);

/* NULL if nothing of it ran. */
const struct aux_binary_edges *aux_edges_of(const struct aux_edges *edges,
                                            const struct aux_binary_id *id);
uint64_t aux_edges_instructions(const struct aux_binary_edges *binary);

/* These two add to a list and keep it in order. They are fast if items come nearly in order. */
AUX_MUST_USE bool aux_insn_counts_add(struct aux_insn_counts *list, struct aux_insn_count item);
AUX_MUST_USE bool aux_edge_list_add(struct aux_edge_list *list, struct aux_edge item);
/* Into the order that those keep. */
void aux_insn_counts_sort(struct aux_insn_counts *list);
void aux_edge_list_sort(struct aux_edge_list *list);
int aux_edge_compare(const struct aux_edge *a, const struct aux_edge *b);

/* How often the instruction at `offset` ran. */
uint64_t aux_edges_count_at(const struct aux_binary_edges *binary, uint64_t offset);
/* The edges of the branch at `offset`, as a view of the binary's. */
struct aux_edge_list aux_edges_from(const struct aux_binary_edges *binary, uint64_t offset);
/* How often it was taken. */
uint64_t aux_edges_taken_at(const struct aux_binary_edges *binary, uint64_t offset);
