#include "decode/pt/lane.h"

#include "decode/pt/fast.h"
#include "flow/spot.h"

_Static_assert((int)AUX_PT_MAX_STEPS <= AUX_TRAIL_MAX_STEPS, "a trail holds a whole run");

/* Stands for a call from before the run, and for code that we lack. No step can leave it. */
static const struct aux_node dead_end = {.exit = AUX_EXIT_INVALID};
static struct aux_node *const nowhere = (struct aux_node *)&dead_end;

void aux_pt_lane_init(struct aux_pt_lane *lane)
{
    for (size_t i = 0; i <= AUX_PT_FIRST_TOP; i++)
        lane->frames[i] = nowhere;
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

/* Takes note of where a node's code is mapped. NULL if the lane cannot go there. */
static struct aux_node *enter(struct aux_pt_lane *lane, struct aux_spot spot)
{
    if (!spot.node)
        return NULL;
    for (size_t i = 0; i < lane->base_count; i++)
        if (lane->bases[i].address == spot.base)
            return spot.node;
    const struct aux_base base = {code_of(spot.node), spot.base};
    const struct aux_flow *flow = lane->walker->flow;
    if (find_base(lane, base.code) || lane->base_count == AUX_PT_MAX_BASES ||
        (flow->needs.edge_map && !aux_edge_map_admit(flow->finder->edge_map, base)))
        return NULL;
    lane->bases[lane->base_count++] = base;
    return spot.node;
}

/*
 * No look-up waits for another, so their cache misses overlap. A jump into code that we lack is
 * common, and ends the run: all that came before it is sound.
 */
static void find_targets(struct aux_pt_lane *lane)
{
    const struct aux_pt_run *run = &lane->run;
    struct aux_flow *flow = lane->walker->flow;
    const uint32_t key = lane->key;
    uint64_t ip = lane->after.last_ip;
    uint64_t base = lane->bases[0].address;
    for (size_t i = 0; i < run->tip_count; i++) {
        const uint8_t *packet = run->tips[i];
        ip = aux_pt_expand_ip(*packet, aux_load_le(packet + 1, 8), ip);
        const struct aux_spot spot = aux_find_spot(flow, key, ip);
        const bool sound = spot.node && (spot.base == base || enter(lane, spot));
        atomic_init(&lane->targets[run->tip_tokens[i]], sound ? spot.node : nowhere);
        base = spot.base;
        if (AUX_UNLIKELY(!sound)) {
            lane->end = run->tip_tokens[i] + 1U;
            lane->after.at = packet + 1 + aux_pt_ip_size(*packet);
            break;
        }
    }
    lane->after.last_ip = ip;
}

bool aux_pt_lane_load(struct aux_pt_lane *lane)
{
    struct aux_pt_walker *walker = lane->walker;
    struct aux_flow *flow = walker->flow;
    if (!aux_pt_is_ready(walker))
        return false;
    aux_pt_scan(&walker->config->shapes, &walker->reader, walker->limit, &lane->run);
    if (lane->run.end == walker->reader.at)
        return false;
    lane->top = &lane->frames[AUX_PT_FIRST_TOP];
    lane->step = lane->path;
    lane->at = lane->tip = lane->base_count = 0;
    lane->end = lane->run.token_count;
    lane->counts = (struct aux_counts){0};
    lane->after = walker->reader;
    lane->after.at = lane->run.end;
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
    lane->top[1] = node;
    lane->top += aux_node_pushes(node);
    *lane->step++ = aux_step_of(node, how);
}

static struct aux_node *follow(struct aux_pt_lane *lane, struct aux_node *node, enum aux_link link)
{
    struct aux_node *next = atomic_load_explicit(&node->links[link], memory_order_acquire);
    if (next)
        return next;
    const struct aux_spot from = spot_of(lane, node);
    next = from.node ? enter(lane, aux_follow_link_slowly(lane->walker->flow, from, link)) : NULL;
    /* A branch out of its region never gets a link. */
    if (link == AUX_LINK_TAKEN && !atomic_load_explicit(&node->links[link], memory_order_relaxed))
        lane->step[-1] = aux_step_of(node, AUX_STEP_LEAPS);
    return next;
}

static struct aux_node *take_compressed_return(struct aux_pt_lane *lane)
{
    struct aux_node **frame = lane->top--;
    if (*frame != nowhere)
        return follow(lane, *frame, AUX_LINK_RETURN);
    const struct aux_pt_returns *returns = &lane->walker->returns;
    const unsigned popped = (unsigned)(&lane->frames[AUX_PT_FIRST_TOP] - frame);
    if (popped >= returns->depth)
        return NULL;
    const uint64_t ip = aux_pt_peek_return(returns, returns->depth - popped - 1);
    return enter(lane, aux_find_spot(lane->walker->flow, lane->key, ip));
}

/* Moves the next TIP up to the token `at`, if it is one that the TNT there has deferred. */
static bool advance_tip(struct aux_pt_lane *lane, size_t at)
{
    struct aux_pt_run *run = &lane->run;
    while (lane->tip < run->tip_count && run->tip_tokens[lane->tip] < at)
        lane->tip++;
    const size_t tip = lane->tip++;
    if (tip >= run->tip_count || run->tip_tokens[tip] >= lane->end)
        return false;
    size_t moved = 0; /* The TIPs that have pushed this TNT's bits along. */
    while (moved < tip && run->tip_tnts[tip - moved - 1] == run->tip_tnts[tip])
        moved++;
    if (at < run->tip_tnts[tip] + moved)
        return false;
    const size_t from = run->tip_tokens[tip];
    memmove(run->tokens + at + 1, run->tokens + at, from - at);
    run->tokens[at] = AUX_PT_TOKEN_TIP;
    atomic_init(&lane->targets[at], lane->targets[from]);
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
    const enum aux_pt_token token = lane->run.tokens[at];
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
    return atomic_load_explicit(&lane->targets[at], memory_order_relaxed);
}

/* A node counts its conditional branch as taken. */
static uint64_t count_not_taken(const uint8_t *tokens, size_t count)
{
    enum {
        CHUNK =
            128 /* The compiler makes vector code of a loop of this length, with a byte's sum. */
    };
    uint64_t total = 0;
    for (; count >= CHUNK; count -= CHUNK, tokens += CHUNK) {
        uint8_t sum = 0;
        for (size_t i = 0; i < CHUNK; i++)
            sum = (uint8_t)(sum + (tokens[i] == AUX_PT_TOKEN_NOT_TAKEN));
        total += sum;
    }
    while (count--)
        total += tokens[count] == AUX_PT_TOKEN_NOT_TAKEN;
    return total;
}

/* `kept` is the top frame of those from before the run that it has not written over. */
static bool update_returns(const struct aux_pt_lane *lane, struct aux_node *const *kept,
                           struct aux_pt_returns *returns)
{
    kept = AUX_MIN(kept, lane->top);
    for (ptrdiff_t left = &lane->frames[AUX_PT_FIRST_TOP] - kept; left && returns->depth; left--)
        aux_pt_pop_return(returns);
    while (kept++ < lane->top) {
        const struct aux_spot call = spot_of(lane, *kept);
        if (!call.node)
            return false;
        aux_pt_push_return(returns, call.base + aux_node_blocks(call.node)->return_offset);
    }
    return true;
}

static void commit_path(const struct aux_pt_lane *lane, struct aux_flow *flow,
                        const struct aux_node *end)
{
    const size_t count = (size_t)(lane->step - lane->path);
    struct aux_tally *tally = aux_flow_tally(flow);
    if (tally)
        aux_tally_add_path(tally, lane->path, count, end);
    if (flow->needs.edge_map &&
        !aux_edge_map_add_path(flow->finder->edge_map, lane->path, count, flow->ip))
        flow->finder->out_of_memory = true;
}

static bool commit(struct aux_pt_lane *lane, struct aux_node *const *kept)
{
    struct aux_pt_walker *walker = lane->walker;
    const bool lacks_code = lane->node == nowhere;
    const struct aux_spot end = lacks_code ? (struct aux_spot){0} : spot_of(lane, lane->node);
    struct aux_pt_returns returns = walker->returns;
    if ((!lacks_code && !end.node) || !update_returns(lane, kept, &returns))
        return false;
    walker->returns = returns;
    walker->reader = lane->after;
    lane->counts.taken_branches -= count_not_taken(lane->run.tokens, lane->end);
    aux_counts_add(&walker->flow->counts, &lane->counts);
    aux_flow_move(walker->flow, lacks_code ? lane->after.last_ip : aux_spot_ip(end));
    commit_path(lane, walker->flow, end.node);
    return true;
}

void aux_pt_lane_commit(struct aux_pt_lane *lane)
{
    struct aux_node **kept = &lane->frames[AUX_PT_FIRST_TOP];
    while (*kept != nowhere)
        kept--;
    if (!lane->node || !commit(lane, kept))
        lane->walker->plain_until = lane->run.end;
    while (kept++ < &lane->frames[AUX_PT_FIRST_TOP])
        *kept = nowhere;
}
