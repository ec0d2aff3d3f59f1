#include "analyse/arrivals.h"

#include "base/radix.h"

/* The edges that lead to one instruction. */
struct inflow {
    uint64_t own, foreign; /* Jumps and calls. */
    uint64_t returns;
    bool called;
};

static uint64_t less(uint64_t count, uint64_t part)
{
    return count - AUX_MIN(count, part);
}

/* An edge, from the side of its target. */
struct incoming {
    uint64_t to, count;
    uint16_t flags;
    bool is_own;
};

struct incomings {
    struct incoming *items;
    size_t count, capacity;
};

static bool list_incoming(struct incomings *list, const struct aux_edges *edges, uint32_t index)
{
    AUX_EACH (source, &edges->binaries)
        AUX_EACH (edge, &source->edges)
            if (edge->to_binary == index &&
                !AUX_PUSH(list, (struct incoming){edge->to, edge->count, edge->flags,
                                                  source == &edges->binaries.items[index]}))
                return false;
    return AUX_SORT_BY(list, to);
}

/* `next` moves along with the instructions. */
static struct inflow inflow_at(uint64_t offset, const struct incomings *list, size_t *next)
{
    struct inflow inflow = {0};
    for (; *next < list->count && list->items[*next].to <= offset; ++*next) {
        const struct incoming *edge = &list->items[*next];
        if (edge->to != offset)
            continue;
        if (edge->flags & AUX_FLAG_RETURN)
            inflow.returns += edge->count;
        else
            *(edge->is_own ? &inflow.own : &inflow.foreign) += edge->count;
        inflow.called |= edge->flags & AUX_FLAG_CALL;
    }
    return inflow;
}

/* How often control may have gone on past `insn`. `edge` moves along with the instructions. */
static uint64_t outflow(const struct aux_insn_count *insn, const struct aux_edge_list *edges,
                        size_t *edge)
{
    uint64_t taken = 0;
    for (; *edge < edges->count && edges->items[*edge].from <= insn->offset; ++*edge)
        taken += edges->items[*edge].count;
    return insn->flags & AUX_FLAG_CALL ? insn->count : less(insn->count, taken);
}

static bool starts_symbol(struct aux_binary *binary, uint64_t offset)
{
    struct aux_symbol symbol;
    return aux_binary_symbol(binary, offset, &symbol) && symbol.file_offset == offset;
}

/*
 * What no edge explains is an entry only at the start of a function. Elsewhere it is where tracing
 * resumed. Nothing falls into a function, not even after a call that ends the one before it.
 */
static struct aux_arrival arrival_at(struct aux_binary *binary, const struct aux_insn_count *insn,
                                     struct inflow inflow, uint64_t offered, bool after_call)
{
    const uint64_t rest = less(insn->count, inflow.own + inflow.foreign);
    const uint64_t fallen = AUX_MIN(rest, offered);
    const uint64_t explained = after_call ? inflow.returns : fallen;
    if (rest && (inflow.called || (rest > explained && starts_symbol(binary, insn->offset))))
        return (struct aux_arrival){.entered = inflow.foreign + rest};
    return (struct aux_arrival){fallen, inflow.foreign};
}

struct aux_arrival *aux_arrivals_create(const struct aux_edges *edges, uint32_t index,
                                        struct aux_binary *binary)
{
    const struct aux_binary_edges *counts = &edges->binaries.items[index];
    const struct aux_insn_count *insns = counts->instructions.items;
    struct incomings incoming = {0};
    struct aux_arrival *arrivals =
        list_incoming(&incoming, edges, index)
            ? aux_alloc_scattered(counts->instructions.count * sizeof *arrivals)
            : NULL;
    uint64_t offered = 0;
    for (size_t i = 0, in = 0, out = 0; arrivals && i < counts->instructions.count; i++) {
        const bool follows = i && insns[i - 1].offset + insns[i - 1].length == insns[i].offset;
        arrivals[i] =
            arrival_at(binary, &insns[i], inflow_at(insns[i].offset, &incoming, &in),
                       follows ? offered : 0, follows && insns[i - 1].flags & AUX_FLAG_CALL);
        offered = outflow(&insns[i], &counts->edges, &out);
    }
    free(incoming.items);
    return arrivals;
}
