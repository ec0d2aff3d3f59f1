/*
 * Most legs end in a conditional branch whose link is set. Those go through a small loop of their
 * own, which keeps neither the address nor the time: both are worked out where an event needs them.
 * The walk does not wait for an event's block: it sends for that, and finishes the events at the
 * end.
 */
#include "decode/pt/skim.h"

#include "decode/pt/leg.h"
#include "decode/pt/pace.h"

struct skimmer {
    struct aux_pt_pace pace;
    struct aux_leg_spot spot;
    uint64_t told; /* As the flow's, but counted from the start of the run. */
    bool by_scope; /* `needs.scopes`, as a constant in each copy of the loop. */
    /* A call from before this run has no leg, and its `base` is the return address. */
    struct aux_leg_spot *calls;
};

static AUX_ALWAYS_INLINE void hurry(struct skimmer *skimmer)
{
    struct aux_pt_pace *pace = &skimmer->pace;
    struct aux_leg *leg = skimmer->spot.leg;
    while (leg->exit == AUX_EXIT_CONDITIONAL && pace->at < pace->last_tick) {
        const unsigned token = pace->run->tokens[pace->at];
        if (AUX_UNLIKELY(token > AUX_PT_TOKEN_TAKEN))
            break;
        struct aux_leg *next = atomic_load_explicit(&leg->next[token], memory_order_acquire);
        if (AUX_UNLIKELY(!next))
            break;
        pace->at++;
        pace->counts.instructions += leg->instructions;
        pace->counts.taken_branches += leg->taken_branches + token;
        leg = next;
    }
    skimmer->spot.leg = leg;
}

/* Runs the leg, which leads `to` some other. */
static AUX_ALWAYS_INLINE void run_leg(struct skimmer *skimmer, bool taken, struct aux_leg_spot to)
{
    struct aux_pt_pace *pace = &skimmer->pace;
    const struct aux_leg *leg = skimmer->spot.leg;
    pace->counts.instructions += leg->instructions;
    pace->counts.taken_branches += leg->taken_branches;
    pace->counts.calls += (leg->traits & AUX_LEG_CALLS) != 0;
    if (leg->traits & AUX_LEG_SHOWS ||
        (skimmer->by_scope && aux_leaves_scope(leg->last, to.leg ? to.leg->last : NULL))) {
        const uint64_t ran = skimmer->by_scope ? pace->counts.instructions - skimmer->told : 0;
        skimmer->told += ran;
        __builtin_prefetch(leg->last);
        aux_pt_pace_start_event(pace, leg->last, taken, aux_leg_spot_ip(to), ran);
        pace->event++->ip = skimmer->spot.base; /* Until it is finished. */
    }
    skimmer->spot = to;
}

static AUX_ALWAYS_INLINE void note_call(struct skimmer *skimmer)
{
    const bool pushes = skimmer->spot.leg->traits & AUX_LEG_PUSHES;
    skimmer->calls[aux_pt_pace_push(&skimmer->pace, pushes)] = skimmer->spot;
}

static AUX_ALWAYS_INLINE void commit(struct aux_pt_walker *walker, const struct skimmer *skimmer)
{
    const struct aux_pt_pace *pace = &skimmer->pace;
    const struct aux_batch *batch = walker->flow->batch;
    for (struct aux_event *event = batch->events.items + batch->events.count; event < pace->event;
         event++)
        aux_pt_pace_finish_event(pace, event, event->block, event->ip + event->block->offset);
    if (skimmer->by_scope)
        walker->flow->told = walker->flow->counts.instructions + skimmer->told;
    aux_pt_pace_commit(pace, walker, aux_leg_spot_ip(skimmer->spot));
    for (unsigned i = 0; i < pace->depth; i++) {
        const struct aux_leg_spot call = skimmer->calls[aux_pt_pace_slot(pace, i)];
        walker->returns.ring[i] =
            call.base + (call.leg ? call.leg->last->offset + call.leg->last->size : 0);
    }
}

/* Takes a leg that `hurry` does not. False if the plain walk has to. */
static AUX_ALWAYS_INLINE bool step(struct aux_pt_walker *walker, struct skimmer *skimmer,
                                   uint32_t key, unsigned token)
{
    struct aux_flow *const flow = walker->flow;
    struct aux_pt_pace *pace = &skimmer->pace;
    const struct aux_leg *leg = skimmer->spot.leg;
    const enum aux_exit exit = leg->exit;
    if (!aux_needs_trace(exit)) {
        if (!pace->free_steps-- || leg->traits & AUX_LEG_MARKS_PTWRITE)
            return false;
        note_call(skimmer);
        const bool taken = exit == AUX_EXIT_DIRECT;
        run_leg(skimmer, taken, aux_leg_follow(flow, skimmer->spot, taken));
    } else if (exit == AUX_EXIT_RETURN && token == AUX_PT_TOKEN_TAKEN) {
        if (!pace->depth || !walker->config->compresses_returns)
            return false;
        pace->at++;
        const struct aux_leg_spot call = skimmer->calls[aux_pt_pace_pop(pace)];
        run_leg(skimmer, true,
                call.leg ? aux_leg_follow(flow, call, false) : aux_leg_find(flow, key, call.base));
    } else if (aux_pt_pace_has_tip(pace, exit, token)) {
        if (aux_pt_pace_tip_is_last_tick(pace))
            aux_pt_pace_last_tick(pace, pace->counts.instructions + leg->instructions -
                                            leg->last->instructions);
        const uint64_t target = aux_pt_pace_take_tip(pace, exit, token);
        note_call(skimmer);
        run_leg(skimmer, true, aux_leg_find(flow, key, target));
    } else if (exit == AUX_EXIT_CONDITIONAL && token <= AUX_PT_TOKEN_TAKEN) {
        pace->at++;
        pace->counts.taken_branches += token;
        run_leg(skimmer, token, aux_leg_follow(flow, skimmer->spot, token));
    } else {
        return false;
    }
    return true;
}

static AUX_ALWAYS_INLINE bool skim(struct aux_pt_walker *walker, const struct aux_pt_run *run,
                                   const struct aux_pt_moments *moments, bool by_scope)
{
    struct aux_flow *const flow = walker->flow;
    const uint32_t key = aux_place_key(&flow->context.view, flow->isa);
    struct aux_leg_spot calls[AUX_PT_CALL_RING];
    for (unsigned i = 0; i < walker->returns.depth; i++)
        calls[i] = (struct aux_leg_spot){NULL, aux_pt_peek_return(&walker->returns, i)};
    struct skimmer skimmer = {.pace = aux_pt_pace_start(walker, run, moments),
                              .spot = aux_leg_find(flow, key, flow->ip),
                              .told = flow->told - flow->counts.instructions,
                              .by_scope = by_scope,
                              .calls = calls};
    struct aux_pt_pace *const pace = &skimmer.pace;
    for (;;) {
        if (AUX_LIKELY(skimmer.spot.leg))
            hurry(&skimmer);
        const unsigned token = run->tokens[pace->at];
        if (AUX_UNLIKELY(pace->at >= pace->last_tick))
            aux_pt_pace_last_tick(pace, pace->counts.instructions);
        if (AUX_UNLIKELY(token == AUX_PT_TOKEN_END))
            break;
        if (AUX_UNLIKELY(!skimmer.spot.leg))
            return false;
        if (AUX_UNLIKELY(pace->deferred) && token == AUX_PT_TOKEN_TIP) {
            pace->deferred--;
            pace->at++;
        } else if (!step(walker, &skimmer, key, token)) {
            return false;
        }
    }
    commit(walker, &skimmer);
    return true;
}

/* Out of line, so that each copy has the registers to itself. */
static __attribute__((noinline)) bool skim_by_scope(struct aux_pt_walker *walker,
                                                    const struct aux_pt_run *run,
                                                    const struct aux_pt_moments *moments)
{
    return skim(walker, run, moments, true);
}

bool aux_pt_skim_run(struct aux_pt_walker *walker, const struct aux_pt_run *run,
                     const struct aux_pt_moments *moments)
{
    return walker->flow->needs.scopes ? skim_by_scope(walker, run, moments)
                                      : skim(walker, run, moments, false);
}
