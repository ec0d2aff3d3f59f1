/* The code graph of a session, and how each worker finds an address in it. */
#pragma once

#include "flow/edge_map.h"
#include "flow/node.h"
#include "machine/machine.h"

struct aux_graph {
    size_t code_count;
    _Atomic(struct aux_code *) *codes; /* By region and instruction set, each made when needed. */
    struct aux_scopes *scopes;         /* For all of them, or NULL. */
    bool has_one_use; /* All its walks have the same needs, so it may be shaped for those. */
};

/* False when memory runs out. */
AUX_MUST_USE bool aux_graph_init(struct aux_graph *graph, const struct aux_catalog *catalog);
/* Makes room for the regions that the catalog has gained. No finder may be at work meanwhile. */
AUX_MUST_USE bool aux_graph_grow(struct aux_graph *graph, const struct aux_catalog *catalog);
void aux_graph_deinit(struct aux_graph *graph);

/* The code at one address. The address of the region's first byte is `ip - offset`. */
struct aux_place {
    uint64_t ip;
    uint32_t key; /* The view and the instruction set. */
    uint32_t offset;
    struct aux_block *block;
    union { /* NULL until someone asks for it. */
        struct aux_node *node;
        struct aux_leg *leg;
    };
};

enum {
    AUX_FINDER_BITS = 13
};

/* One worker's way into the graph. It owns what it adds, so it lives as long as the graph. */
struct aux_finder {
    struct aux_place places[1 << AUX_FINDER_BITS]; /* A cache, for the targets that traces give. */
    struct aux_graph *graph;
    struct aux_builder builder;
    struct aux_tally *tally;       /* The worker's, if the consumer needs `edges`. */
    struct aux_edge_map *edge_map; /* The same, for `edge_map`. */
    void *lanes;                   /* From malloc(), for the format's `count_abreast`. */
    bool out_of_memory;
};

struct aux_finder *aux_finder_create(struct aux_graph *graph);
void aux_finder_destroy(struct aux_finder *finder);

static inline uint32_t aux_place_key(const struct aux_view *view, enum aux_isa isa)
{
    return view->id * AUX_ISA_COUNT + isa;
}

struct aux_place *aux_finder_fill(struct aux_finder *finder, const struct aux_view *view,
                                  enum aux_isa isa, uint64_t ip);

static inline struct aux_place *aux_finder_slot(struct aux_finder *finder, uint64_t ip)
{
    return &finder->places[aux_hash(ip, AUX_FINDER_BITS)];
}

/* The code at `ip`, valid until the next call. NULL if we do not have it. */
static inline struct aux_place *aux_finder_find(struct aux_finder *finder,
                                                const struct aux_view *view, enum aux_isa isa,
                                                uint64_t ip)
{
    struct aux_place *place = aux_finder_slot(finder, ip);
    return AUX_LIKELY(place->ip == ip && place->key == aux_place_key(view, isa))
               ? place
               : aux_finder_fill(finder, view, isa, ip);
}
