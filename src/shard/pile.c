#include "shard/pile.h"

bool aux_pile_add(struct aux_edges *pile, struct aux_edges *more)
{
    if (!AUX_RESERVE(&pile->binaries, more->binaries.count))
        return false;
    const uint32_t first = (uint32_t)pile->binaries.count;
    AUX_EACH (binary, &more->binaries) {
        AUX_EACH (edge, &binary->edges)
            edge->to_binary += edge->to_binary == AUX_NOWHERE ? 0 : first;
        pile->binaries.items[pile->binaries.count++] = *binary;
    }
    more->binaries.count = 0;
    return true;
}

static int by_id(const void *a, const void *b)
{
    return aux_binary_id_compare(&((const struct aux_binary_edges *)a)->id,
                                 &((const struct aux_binary_edges *)b)->id);
}

static bool list_binaries(struct aux_edges *all, const struct aux_edges *pile)
{
    AUX_EACH (binary, &pile->binaries)
        if (!AUX_PUSH(&all->binaries, (struct aux_binary_edges){.id = binary->id}))
            return false;
    AUX_SORT(&all->binaries, by_id);
    size_t kept = 0;
    AUX_EACH (binary, &all->binaries)
        if (!kept || by_id(&all->binaries.items[kept - 1], binary) != 0)
            all->binaries.items[kept++] = *binary;
    all->binaries.count = kept;
    return true;
}

/* `places` gives the index in `all` of each binary of the pile. */
static bool gather(struct aux_edges *all, const struct aux_edges *pile, uint32_t *places)
{
    if (!all->binaries.items)
        return true;
    const struct aux_binary_edges *first = pile->binaries.items;
    AUX_EACH (binary, &pile->binaries)
        places[binary - first] = (uint32_t)(aux_edges_of(all, &binary->id) - all->binaries.items);
    AUX_EACH (binary, &pile->binaries) {
        struct aux_binary_edges *home = &all->binaries.items[places[binary - first]];
        AUX_EACH (insn, &binary->instructions)
            if (!AUX_PUSH(&home->instructions, *insn))
                return false;
        AUX_EACH (each, &binary->edges) {
            struct aux_edge edge = *each;
            if (edge.to_binary != AUX_NOWHERE)
                edge.to_binary = places[edge.to_binary];
            if (!AUX_PUSH(&home->edges, edge))
                return false;
        }
    }
    return true;
}

static bool add_up(struct aux_binary_edges *binary)
{
    struct aux_binary_edges gathered = *binary;
    *binary = (struct aux_binary_edges){.id = gathered.id};
    aux_insn_counts_sort(&gathered.instructions);
    aux_edge_list_sort(&gathered.edges);
    bool has_memory = true;
    AUX_EACH (insn, &gathered.instructions)
        has_memory = has_memory && aux_insn_counts_add(&binary->instructions, *insn);
    AUX_EACH (edge, &gathered.edges)
        has_memory = has_memory && aux_edge_list_add(&binary->edges, *edge);
    free(gathered.instructions.items);
    free(gathered.edges.items);
    return has_memory;
}

bool aux_pile_settle(struct aux_edges *pile)
{
    struct aux_edges all = {0};
    uint32_t *places = calloc(pile->binaries.count + 1, sizeof *places);
    bool has_memory = places && list_binaries(&all, pile) && gather(&all, pile, places);
    free(places);
    aux_edges_deinit(pile);
    AUX_EACH (binary, &all.binaries)
        has_memory = has_memory && add_up(binary);
    *pile = all;
    return has_memory;
}
