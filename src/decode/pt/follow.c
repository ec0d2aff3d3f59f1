/*
 * The walk that gives an event for each block, or for each taken branch. A block writes its event
 * and pushes its return address whether or not it has one, and then keeps what it should, so only
 * the way out of it is left to guess.
 */
#include "decode/pt/follow.h"

#include "decode/pt/notes.h"
#include "decode/pt/pace.h"
#include "decode/pt/skim.h"

enum {
    CONDITIONAL_FLAGS = AUX_FLAG_BRANCH | AUX_FLAG_CONDITIONAL
};

/* Each has its own copy of the loop. */
enum gait {
    EACH_BLOCK,
    EACH_BRANCH, /* The conditional ones that are taken, and any other that is needed. */
    ANY_NEEDS,   /* The only one that gives events their ticks. */
};

/* A return address, with the block of its call if that ran in this run. */
struct call {
    uint64_t resume;
    struct aux_block *block;
};

struct follower {
    struct aux_pt_pace pace;
    struct aux_block *block;
    uint64_t ip;
    struct call *calls;
    struct aux_needs needs;
    enum gait gait;
    unsigned moment; /* With ANY_NEEDS: the last that the ticks have taken in. */
};

static AUX_COLD struct aux_block *find_slowly(struct aux_flow *flow, uint64_t ip)
{
    const struct aux_place *place =
        aux_finder_find(flow->finder, &flow->context.view, flow->isa, ip);
    return place ? place->block : NULL;
}

static AUX_ALWAYS_INLINE struct aux_block *find(struct aux_flow *flow, uint32_t key, uint64_t ip)
{
    const struct aux_place *place = aux_finder_slot(flow->finder, ip);
    return AUX_LIKELY(place->ip == ip && place->key == key) ? place->block : find_slowly(flow, ip);
}

/* Gives NULL where the address would wrap, as well as where we lack the code. */
static AUX_COLD struct aux_block *link_slowly(struct aux_flow *flow, struct aux_block *block,
                                              bool taken, uint64_t ip, uint64_t target)
{
    struct aux_block *next = aux_block_link(block, taken, &flow->finder->builder.blocks);
    return next                                               ? next
           : aux_wrap_target(flow->isa, ip, target) == target ? find_slowly(flow, target)
                                                              : NULL;
}

static AUX_ALWAYS_INLINE struct aux_block *link(struct aux_flow *flow, struct aux_block *block,
                                                bool taken, uint64_t ip, uint64_t target)
{
    struct aux_block *next = atomic_load_explicit(&block->next[taken], memory_order_acquire);
    return AUX_LIKELY(next) ? next : link_slowly(flow, block, taken, ip, target);
}

/* Takes timing packets into the ticks. Without a branch, as they come at random. */
static AUX_ALWAYS_INLINE void pass_moment(struct follower *follower, unsigned moment)
{
    struct aux_pt_pace *pace = &follower->pace;
    const uint64_t is_new = -(uint64_t)(moment > follower->moment);
    const uint64_t base = pace->moments->ticks[moment] - pace->counts.instructions;
    pace->ticks_base = (base & is_new) | (pace->ticks_base & ~is_new);
    follower->moment = AUX_MAX(follower->moment, moment);
}

static AUX_ALWAYS_INLINE void run_block(struct follower *follower, bool taken, bool keep,
                                        uint64_t target, struct aux_block *next)
{
    struct aux_pt_pace *pace = &follower->pace;
    const struct aux_block *block = follower->block;
    const unsigned instructions = block->instructions;
    aux_pt_pace_start_event(
        pace, block, taken, target,
        follower->gait == ANY_NEEDS ? pace->ticks_base + pace->counts.instructions : 0);
    aux_pt_pace_finish_event(pace, pace->event, block, follower->ip);
    pace->event += follower->gait == EACH_BLOCK || keep | follower->needs.runs;
    pace->counts.instructions += instructions;
    pace->counts.taken_branches += taken;
    follower->ip = target;
    follower->block = next;
}

/* Any block that does not end in a conditional branch or a far transfer. */
static AUX_ALWAYS_INLINE void run_other(struct follower *follower, uint64_t target,
                                        struct aux_block *next)
{
    struct aux_block *block = follower->block;
    const struct aux_insn last = block->last;
    const bool is_call = last.flags & AUX_FLAG_CALL;
    const bool is_indirect = last.exit == AUX_EXIT_INDIRECT;
    follower->calls[aux_pt_pace_push(&follower->pace,
                                     is_call & (is_indirect | (last.displacement != 0)))] =
        (struct call){follower->ip + block->size, block};
    follower->pace.counts.calls += is_call;
    const bool wanted = last.flags & follower->needs.branches;
    run_block(follower, last.flags, wanted | (follower->needs.indirect & is_indirect), target,
              next);
}

static AUX_ALWAYS_INLINE void run_conditional(struct aux_flow *flow, struct follower *follower,
                                              bool taken)
{
    struct aux_block *block = follower->block;
    const uint64_t target = follower->ip + block->size +
                            ((uint64_t)(int64_t)block->last.displacement & -(uint64_t)taken);
    const bool wanted = follower->needs.branches & CONDITIONAL_FLAGS;
    follower->pace.at++;
    run_block(follower, taken, taken & wanted, target,
              link(flow, block, taken, follower->ip, target));
}

/*
 * The fast twin of run_conditional(), for as long as the links are set and no TIP is deferred. It
 * leaves out all that is the same for each such event.
 */
static AUX_ALWAYS_INLINE void hurry(struct follower *follower)
{
    struct aux_pt_pace *pace = &follower->pace;
    struct aux_block *block = follower->block;
    const uint64_t base = follower->ip - block->offset;
    const uint16_t flags = CONDITIONAL_FLAGS | pace->state_flags;
    while (block->last.exit == AUX_EXIT_CONDITIONAL && pace->at < pace->last_tick) {
        const uint64_t token = pace->run->tokens[pace->at];
        if (AUX_UNLIKELY(token > AUX_PT_TOKEN_TAKEN))
            break;
        struct aux_block *next = atomic_load_explicit(&block->next[token], memory_order_acquire);
        if (AUX_UNLIKELY(!next))
            break;
        const unsigned last = aux_block_last(block);
        const uint8_t instructions = block->instructions;
        struct aux_event *event = pace->event;
        event->time = pace->moments->times[pace->run->moments[pace->at++]];
        event->ip = base + block->offset + last;
        event->target = (base + next->offset) & -token;
        event->block = block;
        event->ticks = 0;
        event->annex = 0;
        event->stint = pace->stint;
        event->depth = 0;
        event->flags = flags;
        event->at = (uint16_t)last;
        event->type = token ? AUX_EVENT_BRANCH : AUX_EVENT_RUN;
        event->instructions = instructions;
        pace->event += follower->gait == EACH_BLOCK ? 1 : token;
        pace->counts.instructions += instructions;
        pace->counts.taken_branches += token;
        block = next;
    }
    follower->block = block;
    follower->ip = base + block->offset;
}

/* Takes any other block. False if the plain walk has to. */
static AUX_ALWAYS_INLINE bool step(struct aux_pt_walker *walker, struct follower *follower,
                                   uint32_t key, unsigned token)
{
    struct aux_flow *const flow = walker->flow;
    struct aux_pt_pace *pace = &follower->pace;
    struct aux_block *const block = follower->block;
    const enum aux_exit exit = block->last.exit;
    if (!aux_needs_trace(exit)) {
        if (!pace->free_steps-- || aux_pt_marks_ptwrite(flow, block))
            return false;
        const uint64_t target = follower->ip + aux_block_step(block, true);
        run_other(follower, target,
                  link(flow, block, exit == AUX_EXIT_DIRECT, follower->ip, target));
    } else if (exit == AUX_EXIT_RETURN && token == AUX_PT_TOKEN_TAKEN) {
        if (!pace->depth || !walker->config->compresses_returns)
            return false;
        pace->at++;
        const struct call call = follower->calls[aux_pt_pace_pop(pace)];
        run_other(follower, call.resume,
                  call.block ? link(flow, call.block, false, call.resume, call.resume)
                             : find(flow, key, call.resume));
    } else if (aux_pt_pace_has_tip(pace, exit, token)) {
        if (follower->gait == ANY_NEEDS)
            pass_moment(follower, pace->run->tips[pace->tips].timings);
        else if (aux_pt_pace_tip_is_last_tick(pace))
            aux_pt_pace_last_tick(pace, pace->counts.instructions);
        const uint64_t target = aux_pt_pace_take_tip(pace, exit, token);
        run_other(follower, target, find(flow, key, target));
    } else {
        return false;
    }
    return true;
}

static AUX_ALWAYS_INLINE bool follow(struct aux_pt_walker *walker, const struct aux_pt_run *run,
                                     const struct aux_pt_moments *moments, enum gait gait)
{
    struct aux_flow *const flow = walker->flow;
    const uint32_t key = aux_place_key(&flow->context.view, flow->isa);
    struct call calls[AUX_PT_CALL_RING];
    for (unsigned i = 0; i < walker->returns.depth; i++)
        calls[i] = (struct call){aux_pt_peek_return(&walker->returns, i), NULL};
    struct follower follower = {.pace = aux_pt_pace_start(walker, run, moments),
                                .block = flow->block,
                                .ip = flow->ip,
                                .calls = calls,
                                .needs = flow->needs,
                                .gait = gait};
    struct aux_pt_pace *const pace = &follower.pace;
    for (;;) {
        if (gait != ANY_NEEDS && AUX_LIKELY(follower.block && !pace->deferred))
            hurry(&follower);
        const unsigned token = run->tokens[pace->at];
        if (gait == ANY_NEEDS)
            pass_moment(&follower, run->moments[pace->at]);
        else if (AUX_UNLIKELY(pace->at >= pace->last_tick))
            aux_pt_pace_last_tick(pace, pace->counts.instructions);
        if (follower.block && follower.block->last.exit == AUX_EXIT_CONDITIONAL &&
            token <= AUX_PT_TOKEN_TAKEN) {
            run_conditional(flow, &follower, token);
        } else if (AUX_UNLIKELY(token == AUX_PT_TOKEN_END)) {
            break;
        } else if (AUX_UNLIKELY(pace->deferred) && token == AUX_PT_TOKEN_TIP && follower.block) {
            pace->deferred--;
            pace->at++;
        } else if (!follower.block || !step(walker, &follower, key, token)) {
            return false;
        }
    }
    aux_pt_pace_commit(pace, walker, follower.ip);
    for (unsigned i = 0; i < pace->depth; i++)
        walker->returns.ring[i] = calls[aux_pt_pace_slot(pace, i)].resume;
    return true;
}

/* Out of line, so that each copy has the registers to itself. */
static __attribute__((noinline)) bool follow_blocks(struct aux_pt_walker *walker,
                                                    const struct aux_pt_run *run,
                                                    const struct aux_pt_moments *moments)
{
    return follow(walker, run, moments, EACH_BLOCK);
}

static __attribute__((noinline)) bool follow_branches(struct aux_pt_walker *walker,
                                                      const struct aux_pt_run *run,
                                                      const struct aux_pt_moments *moments)
{
    return follow(walker, run, moments, EACH_BRANCH);
}

bool aux_pt_follow_run(struct aux_pt_walker *walker, const struct aux_pt_run *run)
{
    struct aux_pt_moments moments;
    if (!aux_pt_moments_read(&moments, &walker->timing, walker->reader, run) ||
        !AUX_RESERVE(&walker->flow->batch->events, 2U * run->total.tokens + AUX_PT_SPARE_STEPS + 1))
        return false;
    const struct aux_needs needs = walker->flow->needs;
    if (needs.runs && !needs.ticks)
        return follow_blocks(walker, run, &moments);
    if (!needs.runs && needs.branches & CONDITIONAL_FLAGS)
        return follow_branches(walker, run, &moments);
    if (!needs.runs && walker->flow->finder->graph->has_one_use)
        return aux_pt_skim_run(walker, run, &moments);
    return follow(walker, run, &moments, ANY_NEEDS);
}
