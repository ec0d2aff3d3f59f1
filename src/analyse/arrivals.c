#include "analyse/arrivals.h"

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

static void add_inflows(struct inflow *inflows, const struct aux_edges *edges, uint32_t index,
                        const struct aux_binary_edges *source)
{
    const struct aux_binary_edges *binary = &edges->binaries.items[index];
    AUX_EACH (edge, &source->edges) {
        const size_t rank =
            edge->to_binary == index ? AUX_RANK(&binary->instructions, offset, edge->to) : 0;
        if (!rank || binary->instructions.items[rank - 1].offset != edge->to)
            continue;
        struct inflow *inflow = &inflows[rank - 1];
        if (edge->flags & AUX_FLAG_RETURN)
            inflow->returns += edge->count;
        else
            *(source == binary ? &inflow->own : &inflow->foreign) += edge->count;
        inflow->called |= edge->flags & AUX_FLAG_CALL;
    }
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
    struct inflow *inflows = calloc(counts->instructions.count + 1, sizeof *inflows);
    struct aux_arrival *arrivals =
        inflows ? calloc(counts->instructions.count + 1, sizeof *arrivals) : NULL;
    if (arrivals) {
        AUX_EACH (source, &edges->binaries)
            add_inflows(inflows, edges, index, source);
        uint64_t offered = 0;
        for (size_t i = 0, edge = 0; i < counts->instructions.count; i++) {
            const bool follows = i && insns[i - 1].offset + insns[i - 1].length == insns[i].offset;
            arrivals[i] = arrival_at(binary, &insns[i], inflows[i], follows ? offered : 0,
                                     follows && insns[i - 1].flags & AUX_FLAG_CALL);
            offered = outflow(&insns[i], &counts->edges, &edge);
        }
    }
    free(inflows);
    return arrivals;
}
