#include "decode/pt/count.h"

#include "flow/spot.h"

enum {
    /* How many nodes of one run may need no token. It bounds the stack, and code that loops. */
    MAX_FREE_STEPS = 4096,
    MAX_FRAMES = AUX_PT_RETURN_DEPTH + AUX_PT_RUN_MAX_TOKENS + MAX_FREE_STEPS + 1,
};

_Static_assert(AUX_PT_RUN_MAX_TOKENS + MAX_FREE_STEPS <= AUX_TRAIL_MAX_STEPS,
               "a trail holds a whole run");

/* Stands for the call of a return that was pushed before this run. Its `base` is the address. */
static const struct aux_node earlier_call;

static AUX_COLD struct aux_spot follow_slowly(struct aux_flow *flow, struct aux_spot from,
                                              enum aux_link link)
{
    return from.node == &earlier_call ? aux_find_spot_slowly(flow, from.base)
                                      : aux_follow_link_slowly(flow, from, link);
}

static AUX_ALWAYS_INLINE struct aux_spot follow(struct aux_flow *flow, struct aux_spot from,
                                                enum aux_link link)
{
    struct aux_node *next = atomic_load_explicit(&from.node->links[link], memory_order_acquire);
    return AUX_LIKELY(next) ? (struct aux_spot){next, from.base} : follow_slowly(flow, from, link);
}

/* What the loop changes. It lives in registers, and reaches the walker only if the run succeeds. */
struct progress {
    struct aux_counts counts;
    struct aux_spot *top; /* Of the stack of calls. */
    bool leaves_trail;    /* A constant in each copy of the loop. */
    struct aux_trail trail;
};

static AUX_ALWAYS_INLINE void run_node(struct progress *progress, struct aux_spot spot,
                                       unsigned taken)
{
    if (progress->leaves_trail)
        aux_trail_step(&progress->trail, spot.node, taken);
    progress->counts.instructions += spot.node->instructions;
    progress->counts.taken_branches += spot.node->taken_branches;
    progress->counts.calls += spot.node->calls;
    if (spot.node->return_offset)
        *progress->top++ = spot;
}

static AUX_ALWAYS_INLINE struct aux_spot leap(struct progress *progress, struct aux_spot from,
                                              struct aux_spot to)
{
    if (progress->leaves_trail)
        aux_trail_leap(&progress->trail, from.node, to.node);
    return to;
}

/* Follows a direct branch. One that leaves the region has no link to tell its target later. */
static AUX_ALWAYS_INLINE struct aux_spot branch(struct aux_flow *flow, struct progress *progress,
                                                struct aux_spot from, unsigned taken)
{
    struct aux_node *next = atomic_load_explicit(&from.node->links[taken], memory_order_acquire);
    if (AUX_LIKELY(next))
        return (struct aux_spot){next, from.base};
    const struct aux_spot to = follow_slowly(flow, from, taken);
    const bool leaves = progress->leaves_trail && taken && !from.node->links[AUX_LINK_TAKEN];
    return leaves ? leap(progress, from, to) : to;
}

static struct aux_spot *load_returns(const struct aux_pt_returns *returns, struct aux_spot *frames)
{
    for (unsigned i = 0; i < returns->depth; i++)
        frames[i] =
            (struct aux_spot){(struct aux_node *)&earlier_call, aux_pt_peek_return(returns, i)};
    return frames + returns->depth;
}

static AUX_ALWAYS_INLINE void commit(struct aux_pt_walker *walker, struct progress progress,
                                     const struct aux_spot *frames, uint64_t ip)
{
    aux_counts_add(&walker->flow->counts, &progress.counts);
    if (progress.leaves_trail)
        aux_tally_add_trail(walker->flow->finder->tally, progress.trail);
    aux_flow_move(walker->flow, ip);
    walker->returns.depth = 0;
    const struct aux_spot *frame =
        progress.top - AUX_MIN(progress.top - frames, AUX_PT_RETURN_DEPTH);
    for (; frame < progress.top; frame++)
        aux_pt_push_return(&walker->returns, frame->base + frame->node->return_offset);
}

/* Which ways out of a node a TIP may serve. A far transfer may lead to another thread. */
static unsigned exits_with_tip(const struct aux_pt_walker *walker)
{
    return 1U << AUX_EXIT_INDIRECT | 1U << AUX_EXIT_RETURN |
           (aux_pt_timing_is_settled(&walker->timing) ? 1U << AUX_EXIT_FAR : 0);
}

static AUX_ALWAYS_INLINE bool count(struct aux_pt_walker *walker, const struct aux_pt_run *run,
                                    bool leaves_trail)
{
    struct aux_flow *const flow = walker->flow;
    const uint32_t key = aux_place_key(&flow->context.view, flow->isa);
    const unsigned tip_exits = exits_with_tip(walker);
    struct aux_spot frames[MAX_FRAMES];
    struct progress progress = {.top = load_returns(&walker->returns, frames),
                                .leaves_trail = leaves_trail};
    if (leaves_trail)
        progress.trail = aux_tally_trail(flow->finder->tally);
    const uint8_t *token = run->tokens;
    const uint8_t *const *tip = run->tips;
    uint64_t last_ip = walker->reader.last_ip;
    unsigned deferred = 0; /* TIPs that were used before their tokens came up. */
    unsigned free_steps = MAX_FREE_STEPS;

    for (struct aux_spot spot = aux_find_spot(flow, key, flow->ip); spot.node;) {
        const enum aux_exit exit = spot.node->exit;
        if (AUX_LIKELY(exit == AUX_EXIT_CONDITIONAL && *token <= AUX_PT_TOKEN_TAKEN)) {
            const unsigned taken = *token++;
            run_node(&progress, spot, taken);
            progress.counts.taken_branches += taken;
            spot = branch(flow, &progress, spot, taken);
        } else if (AUX_UNLIKELY(deferred) && *token == AUX_PT_TOKEN_TIP) {
            deferred--;
            token++;
        } else if (AUX_UNLIKELY(*token == AUX_PT_TOKEN_END)) {
            commit(walker, progress, frames, aux_spot_ip(spot));
            walker->reader.at = run->end;
            walker->reader.last_ip = last_ip;
            return true;
        } else if (exit == AUX_EXIT_RETURN && *token == AUX_PT_TOKEN_TAKEN) {
            token++;
            run_node(&progress, spot, true);
            if (progress.top == frames || !walker->config->compresses_returns)
                break;
            spot = leap(&progress, spot, follow(flow, *--progress.top, AUX_LINK_RETURN));
        } else if (tip_exits >> exit & 1) {
            if (AUX_LIKELY(*token == AUX_PT_TOKEN_TIP))
                token++;
            else if (exit != AUX_EXIT_RETURN &&
                     aux_pt_run_defers(run, (size_t)(token - run->tokens),
                                       (size_t)(tip - run->tips)))
                deferred++;
            else
                break;
            run_node(&progress, spot, true);
            progress.top -= exit == AUX_EXIT_RETURN && progress.top > frames;
            const uint8_t *packet = *tip++;
            last_ip = aux_pt_expand_ip(*packet, aux_load_le(packet + 1, 8), last_ip);
            spot = leap(&progress, spot, aux_find_spot(flow, key, last_ip));
            /* A jump into code that we lack is common, and all that came before it is sound. */
            if (AUX_UNLIKELY(!spot.node) && !deferred) {
                commit(walker, progress, frames, last_ip);
                walker->reader.at = packet + 1 + aux_pt_ip_size(*packet);
                walker->reader.last_ip = last_ip;
                return true;
            }
        } else if (!aux_needs_trace(exit) && free_steps--) {
            run_node(&progress, spot, true);
            spot = branch(flow, &progress, spot, true);
        } else {
            break;
        }
    }
    if (leaves_trail)
        aux_tally_drop_trail(flow->finder->tally, progress.trail);
    return false;
}

/* Out of line, so that each copy has the registers to itself. */
static __attribute__((noinline)) bool count_with_trail(struct aux_pt_walker *walker,
                                                       const struct aux_pt_run *run)
{
    return count(walker, run, true);
}

bool aux_pt_count_run(struct aux_pt_walker *walker, const struct aux_pt_run *run)
{
    return aux_flow_tally(walker->flow) ? count_with_trail(walker, run) : count(walker, run, false);
}
