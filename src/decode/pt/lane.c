#include "decode/pt/lane.h"

#include "decode/pt/fast.h"
#include "flow/spot.h"

_Static_assert((int)AUX_PT_MAX_STEPS <= AUX_TRAIL_MAX_STEPS, "a trail holds a whole run");

/* Stands for code that we lack, or that the lane cannot enter. No step can leave it. */
static const struct aux_node dead_end = {
    .links = {(char *)&dead_end + AUX_MARK_UNSET, (char *)&dead_end + AUX_MARK_UNSET},
    .exit = AUX_EXIT_INVALID};
static struct aux_node *const nowhere = (struct aux_node *)&dead_end;
/* The frame of a call from before the run. */
static void *const earlier = (char *)&dead_end + AUX_MARK_UNSET;

void aux_pt_lane_init(struct aux_pt_lane *lane)
{
    for (size_t i = 0; i <= AUX_PT_FIRST_TOP; i++)
        lane->frames[i] = earlier;
}

static const struct aux_code *code_of(const struct aux_node *node)
{
    return aux_node_blocks(node)->first->code;
}

static const struct aux_base *find_base(const struct aux_pt_lane *lane, const struct aux_code *code)
{
    for (size_t i = 0; i < lane->base_count; i++)
        if (lane->bases[i].code == code)
            return &lane->bases[i];
    return NULL;
}

/* Has no node if other code starts at the same address, and so has kept enter() from this. */
static struct aux_spot spot_of(const struct aux_pt_lane *lane, struct aux_node *node)
{
    const struct aux_base *base = find_base(lane, code_of(node));
    return base ? (struct aux_spot){node, base->address} : (struct aux_spot){0};
}

static uint64_t *entered_slot(struct aux_pt_lane *lane, uint64_t base)
{
    return &lane->entered[base / 4096 % AUX_COUNT(lane->entered)];
}

static bool add_base(struct aux_pt_lane *lane, struct aux_spot spot)
{
    for (size_t i = 0; i < lane->base_count; i++)
        if (lane->bases[i].address == spot.base)
            return true;
    const struct aux_base base = {code_of(spot.node), spot.base};
    const struct aux_flow *flow = lane->walker->flow;
    if (find_base(lane, base.code) || lane->base_count == AUX_PT_MAX_BASES ||
        (flow->needs.edge_map && !aux_edge_map_admit(flow->finder->edge_map, base)))
        return false;
    lane->bases[lane->base_count++] = base;
    *entered_slot(lane, base.address) = base.address + 1;
    return true;
}

static void forget_bases(struct aux_pt_lane *lane)
{
    while (lane->base_count)
        *entered_slot(lane, lane->bases[--lane->base_count].address) = 0;
}

/* Takes note of where a node's code is mapped. NULL if the lane cannot go there. */
static AUX_ALWAYS_INLINE struct aux_node *enter(struct aux_pt_lane *lane, struct aux_spot spot)
{
    return spot.node && (AUX_LIKELY(*entered_slot(lane, spot.base) == spot.base + 1) ||
                         add_base(lane, spot))
               ? spot.node
               : NULL;
}

/*
 * No look-up waits for another, so their cache misses overlap. A jump into code that we lack is
 * common, and ends the run: all that came before it is sound.
 */
static void find_targets(struct aux_pt_lane *lane)
{
    struct aux_pt_run *run = &lane->run;
    struct aux_flow *flow = lane->walker->flow;
    const uint32_t key = lane->key;
    uint64_t ip = lane->after.last_ip;
    size_t tip = lane->found;
    const size_t last = AUX_MIN(tip + (AUX_PT_TOKEN_FIRST - AUX_PT_TOKEN_TIP) / 2, run->total.tips);
    for (size_t token = AUX_PT_TOKEN_TIP; tip < last; tip++, token += 2) {
        ip = aux_pt_run_target(run, tip, ip);
        const struct aux_node *const node = enter(lane, aux_find_spot(flow, key, ip));
        lane->addends[token] = (uintptr_t)(node ? node : nowhere) + AUX_MARK_TARGET;
        run->tokens[run->tips[tip].tokens] = (uint8_t)token;
        if (AUX_UNLIKELY(!node)) {
            aux_pt_run_end_with(run, tip++);
            break;
        }
    }
    lane->found = tip;
    lane->end = tip < run->total.tips ? run->tips[tip].tokens : run->total.tokens;
    lane->after.last_ip = ip;
}

bool aux_pt_lane_extend(struct aux_pt_lane *lane)
{
    if (!lane->node || lane->found == lane->run.total.tips)
        return false;
    find_targets(lane);
    return true;
}

bool aux_pt_lane_load(struct aux_pt_lane *lane)
{
    struct aux_pt_walker *walker = lane->walker;
    struct aux_flow *flow = walker->flow;
    if (!aux_pt_is_ready(walker))
        return false;
    aux_pt_scan(&walker->config->shapes, &walker->reader, walker->limit, &lane->run);
    if (!lane->run.total.bytes)
        return false;
    lane->top = &lane->frames[AUX_PT_FIRST_TOP];
    lane->step = flow->needs.edges || flow->needs.edge_map ? lane->path : NULL;
    lane->at = lane->found = 0;
    forget_bases(lane);
    lane->counts = (struct aux_counts){0};
    lane->after = walker->reader;
    lane->key = aux_place_key(&flow->context.view, flow->isa);
    lane->free_steps = AUX_PT_MAX_FREE_STEPS;
    lane->node = lane->run.sound ? enter(lane, aux_find_spot(flow, lane->key, flow->ip)) : NULL;
    if (lane->node)
        find_targets(lane);
    return true;
}

static void run_node(struct aux_pt_lane *lane, struct aux_node *node, size_t how)
{
    aux_counts_add(&lane->counts,
                   &(struct aux_counts){node->instructions, node->taken_branches, node->calls});
    lane->top[1] = atomic_load_explicit(&node->links[AUX_LINK_RETURN], memory_order_acquire);
    lane->top += aux_node_pushes(node);
    if (lane->step)
        *lane->step++ = aux_step_of(node, how);
}

static struct aux_node *follow(struct aux_pt_lane *lane, struct aux_node *node, enum aux_link link)
{
    void *const known = atomic_load_explicit(&node->links[link], memory_order_acquire);
    if (aux_link_mark(known) != AUX_MARK_UNSET)
        return aux_link_node(known);
    const struct aux_spot from = spot_of(lane, node);
    struct aux_node *const next =
        from.node ? enter(lane, aux_follow_link_slowly(lane->walker->flow, from, link)) : NULL;
    /* A branch out of its region never gets a link. */
    if (lane->step && link == AUX_LINK_TAKEN &&
        atomic_load_explicit(&node->links[link], memory_order_relaxed) == known)
        lane->step[-1] = aux_step_of(node, AUX_STEP_LEAPS);
    return next;
}

static struct aux_node *take_compressed_return(struct aux_pt_lane *lane)
{
    void *const *frame = lane->top--;
    if (*frame != earlier)
        return aux_link_mark(*frame) ? follow(lane, aux_link_node(*frame), AUX_LINK_RETURN)
                                     : *frame;
    const struct aux_pt_returns *returns = &lane->walker->returns;
    const unsigned popped = (unsigned)(&lane->frames[AUX_PT_FIRST_TOP] - frame);
    if (popped >= returns->depth)
        return NULL;
    const uint64_t ip = aux_pt_peek_return(returns, returns->depth - popped - 1);
    return enter(lane, aux_find_spot(lane->walker->flow, lane->key, ip));
}

static enum aux_pt_token kind_of(uint8_t token)
{
    return token >= AUX_PT_TOKEN_FIRST ? token - AUX_PT_TOKEN_FIRST
                                       : AUX_MIN(token, AUX_PT_TOKEN_TIP);
}

/* Moves the next TIP up to the token `at`, if it is one that the TNT there has deferred. */
static bool advance_tip(struct aux_pt_lane *lane, size_t at)
{
    uint8_t *const tokens = lane->run.tokens;
    size_t from = at + 1;
    while (tokens[from] <= AUX_PT_TOKEN_TAKEN)
        from++;
    if (from >= lane->run.total.tokens || tokens[from] >= AUX_PT_TOKEN_FIRST)
        return false;
    if (from == lane->end)
        find_targets(lane);
    const uint8_t tip = tokens[from];
    memmove(tokens + at + 1, tokens + at, from - at);
    tokens[at] = tip;
    return true;
}

struct aux_node *aux_pt_lane_step(struct aux_pt_lane *lane, struct aux_node *node, size_t at)
{
    while (!aux_needs_trace(node->exit)) {
        run_node(lane, node, AUX_STEP_TAKEN);
        node = --lane->free_steps ? follow(lane, node, AUX_LINK_TAKEN) : NULL;
        if (!node)
            return NULL;
    }
    const struct aux_pt_walker *walker = lane->walker;
    const enum aux_pt_token token = kind_of(lane->run.tokens[at]);
    const enum aux_exit exit = node->exit;
    if (exit == AUX_EXIT_INVALID)
        return NULL;
    run_node(lane, node, exit == AUX_EXIT_CONDITIONAL ? token : AUX_STEP_LEAPS);
    if (exit == AUX_EXIT_CONDITIONAL)
        return token == AUX_PT_TOKEN_TIP ? NULL : follow(lane, node, (enum aux_link)token);
    if (exit == AUX_EXIT_RETURN && token != AUX_PT_TOKEN_TIP)
        return token == AUX_PT_TOKEN_TAKEN && walker->config->compresses_returns
                   ? take_compressed_return(lane)
                   : NULL;
    /* A far transfer may lead to another thread. */
    if ((exit == AUX_EXIT_FAR && !aux_pt_timing_is_settled(&walker->timing)) ||
        (token != AUX_PT_TOKEN_TIP && !advance_tip(lane, at)))
        return NULL;
    lane->top -= exit == AUX_EXIT_RETURN;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): it was a node. */
    return (void *)(lane->addends[lane->run.tokens[at]] - AUX_MARK_TARGET);
}

/* `kept` is the top frame of those from before the run that it has not written over. */
static bool update_returns(const struct aux_pt_lane *lane, void *const *kept,
                           struct aux_pt_returns *returns)
{
    kept = AUX_MIN(kept, lane->top);
    for (ptrdiff_t left = &lane->frames[AUX_PT_FIRST_TOP] - kept; left && returns->depth; left--)
        aux_pt_pop_return(returns);
    while (kept++ < lane->top) {
        const struct aux_spot spot = spot_of(lane, aux_link_node(*kept));
        if (!spot.node)
            return false;
        aux_pt_push_return(returns, aux_link_mark(*kept)
                                        ? spot.base + aux_node_blocks(spot.node)->return_offset
                                        : aux_spot_ip(spot));
    }
    return true;
}

/* The flow is at the path's end. We may have the code there, though the lane could not enter it. */
static void commit_path(const struct aux_pt_lane *lane, struct aux_flow *flow,
                        const struct aux_node *end)
{
    const size_t count = (size_t)(lane->step - lane->path);
    struct aux_tally *tally = aux_flow_tally(flow);
    if (tally)
        aux_tally_add_path(tally, lane->path, count,
                           end ? end : aux_find_spot(flow, lane->key, flow->ip).node);
    if (flow->needs.edge_map &&
        !aux_edge_map_add_path(flow->finder->edge_map, lane->path, count, flow->ip))
        flow->finder->out_of_memory = true;
}

static bool commit(struct aux_pt_lane *lane, void *const *kept)
{
    struct aux_pt_walker *walker = lane->walker;
    const bool has_left = lane->node == nowhere;
    const struct aux_spot end = has_left ? (struct aux_spot){0} : spot_of(lane, lane->node);
    struct aux_pt_returns returns = walker->returns;
    if ((!has_left && !end.node) || !update_returns(lane, kept, &returns))
        return false;
    walker->returns = returns;
    walker->reader = lane->after;
    walker->reader.at = aux_pt_run_end(&lane->run);
    /* A node counts its conditional branch as taken. */
    lane->counts.taken_branches -= lane->run.total.not_taken;
    aux_counts_add(&walker->flow->counts, &lane->counts);
    aux_flow_move(walker->flow, has_left ? lane->after.last_ip : aux_spot_ip(end));
    if (lane->step)
        commit_path(lane, walker->flow, end.node);
    return true;
}

void aux_pt_lane_commit(struct aux_pt_lane *lane)
{
    void **kept = &lane->frames[AUX_PT_FIRST_TOP];
    while (*kept != earlier)
        kept--;
    if (!lane->node || !commit(lane, kept))
        lane->walker->plain_until = aux_pt_run_end(&lane->run);
    while (kept++ < &lane->frames[AUX_PT_FIRST_TOP])
        *kept = earlier;
}
