/*
 * The walk that only counts. An atom costs one load, of the link that it picks, and no branch
 * depends on its value. The address after a stretch is looked up while its atoms are still being
 * walked, so the processor overlaps one stretch with the next.
 */
#include "decode/etm/fast.h"
#include "decode/etm/stretch.h"
#include "flow/spot.h"

enum {
    /* A trail has room for the atoms of so many bytes, and of the stretch that starts in them. */
    TRAIL_BYTES = (AUX_TRAIL_MAX_STEPS - 64) / AUX_ETM_MAX_PACKET_ATOMS
};

/* What the loop changes. It lives in registers. */
struct progress {
    struct aux_spot spot;
    struct aux_etm_atoms atoms;
    struct aux_counts counts;
    struct aux_trail trail;
    /* Constants in each copy of the loop. */
    struct aux_etm_returns *returns; /* NULL if the unit has no return stack. */
    bool leaves_trail;
};

/* Runs the node, and spends an atom on it. */
static AUX_ALWAYS_INLINE void run_node(struct progress *progress, unsigned atom)
{
    const struct aux_node *node = progress->spot.node;
    progress->counts.instructions += node->instructions;
    progress->counts.taken_branches += node->taken_branches & atom;
    progress->counts.calls += node->calls & atom;
    if (progress->returns)
        aux_etm_push_return(progress->returns,
                            progress->spot.base + aux_node_blocks(node)->return_offset,
                            node->calls & atom);
    if (progress->leaves_trail)
        aux_trail_step(&progress->trail, node, atom);
    progress->atoms.bits >>= 1;
    progress->atoms.count--;
}

static AUX_ALWAYS_INLINE void leap(struct progress *progress, struct aux_spot to)
{
    run_node(progress, true);
    if (progress->leaves_trail)
        aux_trail_leap(&progress->trail, progress->spot.node, to.node);
    progress->spot = to;
}

static bool is_indirect(const struct aux_node *node)
{
    return node->exit == AUX_EXIT_INDIRECT || node->exit == AUX_EXIT_RETURN;
}

/* Sets the link for an atom, if that alone says where control goes within the region. */
static AUX_COLD bool make_link(struct aux_flow *flow, struct aux_node *node, unsigned atom)
{
    const bool decides = node->exit == AUX_EXIT_CONDITIONAL || node->exit == AUX_EXIT_BARRIER ||
                         (node->exit == AUX_EXIT_DIRECT && atom);
    return decides && aux_node_link(node, atom, &flow->finder->builder);
}

/* An indirect branch that another atom follows went to the top of the return stack. */
static AUX_ALWAYS_INLINE bool take_return(struct aux_flow *flow, uint32_t key,
                                          struct progress *progress)
{
    const struct aux_node *node = progress->spot.node;
    if (!progress->returns || !progress->returns->depth || progress->atoms.count == 1 ||
        !(progress->atoms.bits & 1) || !is_indirect(node) || node->calls)
        return false;
    const uint64_t address = aux_etm_top_return(progress->returns);
    const struct aux_spot to =
        address & AUX_ETM_THUMB ? (struct aux_spot){0} : aux_find_spot(flow, key, address);
    if (!to.node)
        return false;
    aux_etm_pop_return(progress->returns);
    leap(progress, to);
    return true;
}

/* Walks all atoms but the last `spared`. */
static AUX_ALWAYS_INLINE bool walk_atoms(struct aux_flow *flow, uint32_t key,
                                         struct progress *progress, unsigned spared)
{
    while (progress->atoms.count != spared) {
        const unsigned atom = progress->atoms.bits & 1;
        struct aux_node *node = progress->spot.node;
        struct aux_node *next = atomic_load_explicit(&node->links[atom], memory_order_acquire);
        if (AUX_LIKELY(next)) {
            run_node(progress, atom);
            progress->spot.node = next;
        } else if (!take_return(flow, key, progress) && !make_link(flow, node, atom)) {
            return false;
        }
    }
    return true;
}

static AUX_ALWAYS_INLINE const uint8_t *
walk_stretches(struct aux_etm_walker *walker, struct progress *progress, const uint8_t *stop)
{
    struct aux_flow *const flow = walker->flow;
    struct aux_etm_history *const history = &walker->reader.history;
    const uint32_t key = aux_place_key(&flow->context.view, AUX_ISA_A64);
    const uint8_t *at = walker->reader.at;
    do {
        progress->atoms = aux_etm_gather_atoms(&at);
        uint64_t address;
        const unsigned size = aux_etm_peek_address(at, walker->reader.end, history, &address);
        if (!size) {
            if (!walk_atoms(flow, key, progress, 0))
                break;
            continue;
        }
        const struct aux_spot to = aux_find_spot(flow, key, address);
        if (AUX_UNLIKELY(!walk_atoms(flow, key, progress, 1) || !to.node || !progress->atoms.bits ||
                         !is_indirect(progress->spot.node)))
            break;
        leap(progress, to);
        aux_etm_remember(history, address);
        at += size;
    } while (at < stop && *at >= AUX_ETM_FIRST_ATOM_HEADER);
    return at;
}

static AUX_ALWAYS_INLINE struct aux_etm_atoms
count(struct aux_etm_walker *walker, const uint8_t *stop, bool has_returns, bool leaves_trail)
{
    struct aux_flow *const flow = walker->flow;
    struct progress progress = {
        .spot = aux_find_spot(flow, aux_place_key(&flow->context.view, AUX_ISA_A64), flow->ip),
        .returns = has_returns ? &walker->returns : NULL,
        .leaves_trail = leaves_trail,
    };
    if (!progress.spot.node)
        return aux_etm_atoms_of(*walker->reader.at++);
    if (leaves_trail) {
        progress.trail = aux_tally_trail(flow->finder->tally);
        stop = walker->reader.at + AUX_MIN(stop - walker->reader.at, TRAIL_BYTES);
    }
    walker->reader.at = walk_stretches(walker, &progress, stop);
    if (leaves_trail)
        aux_tally_add_trail(flow->finder->tally, progress.trail);
    aux_counts_add(&flow->counts, &progress.counts);
    aux_flow_move(flow, aux_spot_ip(progress.spot));
    return progress.atoms;
}

/* Out of line, so that each copy has the registers to itself. */
static __attribute__((noinline)) struct aux_etm_atoms
count_with_trail(struct aux_etm_walker *walker, const uint8_t *stop)
{
    return count(walker, stop, walker->config->return_stack, true);
}

static __attribute__((noinline)) struct aux_etm_atoms
count_with_returns(struct aux_etm_walker *walker, const uint8_t *stop)
{
    return count(walker, stop, true, false);
}

struct aux_etm_atoms aux_etm_count(struct aux_etm_walker *walker, const uint8_t *stop)
{
    if (aux_flow_tally(walker->flow))
        return count_with_trail(walker, stop);
    return walker->config->return_stack ? count_with_returns(walker, stop)
                                        : count(walker, stop, false, false);
}
