#include "analyse/junctions.h"

/* AUX_NO_SITE stands for the way out of every frame. */
struct edge {
    uint32_t from, to;
    const struct edge *next_into; /* That has the same `to`. */
};

struct node {
    const struct edge *into;
    uint32_t known[2]; /* Where two of its edges lead, inverted. Few branches have more. */
    uint32_t rank;     /* From 1, in a search back from the way out. 0 if that never came here. */
};

struct graph {
    struct node *nodes;
    uint32_t *order; /* The nodes by rank, less one. */
    uint32_t reached;
    struct aux_table edges;
    struct aux_arena arena;
    AUX_VEC(uint32_t) last; /* The latest site of each open frame. */
};

static AUX_COLD bool add_rare_edge(struct graph *graph, uint32_t from, uint32_t to)
{
    const uint64_t key = (uint64_t)from << 32 | to;
    uint32_t *known = graph->nodes[from].known;
    known[1] = known[0];
    known[0] = ~to;
    if (aux_table_get(&graph->edges, key))
        return true;
    struct edge *edge = aux_arena_alloc(&graph->arena, sizeof *edge);
    if (!edge)
        return false;
    *edge = (struct edge){from, to, graph->nodes[to].into};
    graph->nodes[to].into = edge;
    return aux_table_put(&graph->edges, key, edge);
}

static inline bool add_edge(struct graph *graph, uint32_t from, uint32_t to)
{
    const uint32_t *known = graph->nodes[from].known;
    return (from == AUX_NO_SITE) | (known[0] == ~to) | (known[1] == ~to) ||
           add_rare_edge(graph, from, to);
}

static bool add_path(struct graph *graph, const struct aux_path *path)
{
    graph->last.count = 0;
    for (size_t i = 0; i + !path->is_whole < path->count; i++) {
        const struct aux_path_step *step = &path->items[i];
        while (graph->last.count > step->depth + 1U)
            if (!add_edge(graph, graph->last.items[--graph->last.count], AUX_NO_SITE))
                return false;
        while (graph->last.count <= step->depth)
            if (!AUX_PUSH(&graph->last, AUX_NO_SITE))
                return false;
        if (!add_edge(graph, AUX_LAST(&graph->last), step->site))
            return false;
        AUX_LAST(&graph->last) = step->site;
    }
    return true;
}

/* The tree of a breadth-first search is the first guess. */
static void search_back(struct graph *graph, uint32_t *junctions)
{
    graph->nodes[AUX_NO_SITE].rank = graph->reached = 1;
    for (uint32_t i = 0; i < graph->reached; i++)
        for (const struct edge *edge = graph->nodes[graph->order[i]].into; edge;
             edge = edge->next_into)
            if (!graph->nodes[edge->from].rank) {
                graph->order[graph->reached++] = edge->from;
                graph->nodes[edge->from].rank = graph->reached;
                junctions[edge->from] = edge->to;
            }
}

static uint32_t meet(const struct graph *graph, const uint32_t *junctions, uint32_t a, uint32_t b)
{
    while (a != b) {
        uint32_t *further = graph->nodes[a].rank > graph->nodes[b].rank ? &a : &b;
        *further = junctions[*further];
    }
    return a;
}

/* Moves each junction out until it lies on every way from its branch. Says whether any moved. */
static bool refine(const struct graph *graph, uint32_t *junctions)
{
    bool moved = false;
    for (uint32_t i = 0; i < graph->reached; i++)
        for (const struct edge *edge = graph->nodes[graph->order[i]].into; edge;
             edge = edge->next_into) {
            const uint32_t junction = meet(graph, junctions, junctions[edge->from], edge->to);
            moved |= junction != junctions[edge->from];
            junctions[edge->from] = junction;
        }
    return moved;
}

uint32_t *aux_find_junctions(const struct aux_path paths[AUX_SIDES], size_t site_count)
{
    struct graph graph = {.nodes = calloc(site_count, sizeof *graph.nodes),
                          .order = calloc(site_count, sizeof *graph.order)};
    const bool is_built = graph.nodes && graph.order && add_path(&graph, &paths[AUX_SLOW]) &&
                          add_path(&graph, &paths[AUX_MEDIAN]);
    uint32_t *junctions = is_built ? calloc(site_count, sizeof *junctions) : NULL;
    if (junctions) {
        search_back(&graph, junctions);
        while (refine(&graph, junctions))
            continue;
    }
    free(graph.nodes);
    free(graph.order);
    free(graph.last.items);
    aux_table_deinit(&graph.edges);
    aux_arena_deinit(&graph.arena);
    return junctions;
}
