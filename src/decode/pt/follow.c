#include "decode/pt/follow.h"

#include "decode/pt/notes.h"

enum {
    /* How many more blocks of a run may need no token than it has tokens. It bounds the events. */
    SPARE_FREE_STEPS = 64
};

/* The clock after each timing packet of a run, and before the first. */
struct moments {
    struct aux_pt_clock clock; /* After the last. */
    uint64_t ticks[AUX_PT_RUN_MAX_TIMINGS + 1];
    uint64_t times[AUX_PT_RUN_MAX_TIMINGS + 1];
};

/* A CYC tells the time of the packet after it, and PADs may lie between the two. */
static const uint8_t *start_of(const uint8_t *packet, const uint8_t *cyc_end)
{
    const uint8_t *start = packet;
    while (cyc_end && start > cyc_end && start[-1] == 0)
        start--;
    return start == cyc_end ? start : packet;
}

/* The run knows where the CYCs from `next` on are, which spares the clock most of its reading
 * ahead. */
static bool take_mtc(struct aux_pt_clock *clock, struct aux_pt_packet mtc,
                     struct aux_pt_reader ahead, const struct aux_pt_run *run, size_t next)
{
    mtc.start = start_of(mtc.start, clock->cycles.end);
    uint64_t passed = 0;
    uint64_t last = 0;
    for (struct aux_pt_reader reader = ahead;
         mtc.start == clock->cycles.end && next < run->timing_count; next++) {
        struct aux_pt_packet packet;
        reader.at = run->timings[next];
        aux_pt_read(&reader, &packet);
        if (packet.type != AUX_PT_CYC)
            break;
        ahead.at = packet.start;
        passed += last;
        last = packet.payload;
    }
    return aux_pt_clock_take_mtc(clock, &mtc, &ahead, passed);
}

/* False if a packet does not tell the time, which the plain walk takes in its own way. */
static bool read_moments(const struct aux_pt_walker *walker, const struct aux_pt_run *run,
                         struct moments *moments)
{
    const struct aux_pt_timing *timing = &walker->timing;
    moments->clock = timing->clock;
    moments->ticks[0] = 0;
    moments->times[0] = AUX_MAX(walker->flow->time, timing->time);
    struct aux_pt_reader reader = walker->reader;
    for (size_t i = 0; i < run->timing_count; i++) {
        struct aux_pt_packet packet;
        reader.at = run->timings[i];
        aux_pt_read(&reader, &packet);
        if (!(packet.type == AUX_PT_MTC ? take_mtc(&moments->clock, packet, reader, run, i + 1)
                                        : aux_pt_clock_take(&moments->clock, &packet, &reader)))
            return false;
        moments->ticks[i + 1] = moments->clock.now;
        moments->times[i + 1] =
            AUX_MAX(moments->times[i], aux_ticks_to_time(timing->timebase, moments->clock.now));
    }
    return true;
}

/* What the loop changes. It lives in registers, and reaches the flow only if the run succeeds. */
struct pace {
    struct aux_block *block;
    uint64_t ip, time, ticks;
    unsigned moment;
    size_t last_tick; /* By scope: the token before which the clock last moves, until it has. */
    struct aux_counts counts;
    uint64_t told; /* As the flow's, but counted from the start of the run. */
    struct aux_event *event;
};

/* What it only reads. */
struct terms {
    struct aux_needs needs;
    uint16_t state_flags;
    uint32_t stint;
    bool by_scope; /* `needs.scopes`, as a constant in each copy of the loop. */
    const struct aux_pt_run *run;
    const struct moments *moments;
};

/* Takes in the timing packets before a token. Without a branch, as they come at random. */
static AUX_ALWAYS_INLINE void pass_moments(struct pace *pace, const struct moments *moments,
                                           unsigned moment)
{
    const uint64_t is_new = -(uint64_t)(moment > pace->moment);
    pace->ticks = (moments->ticks[moment] & is_new) | (pace->ticks & ~is_new);
    pace->moment = AUX_MAX(pace->moment, moment);
}

/* SIZE_MAX if the run has no timing packet. */
static size_t find_last_tick(const struct aux_pt_run *run)
{
    size_t at = run->token_count;
    while (run->timing_count && at && run->moments[at - 1] == run->timing_count)
        at--;
    return run->timing_count ? at : SIZE_MAX;
}

/* The events of a walk by scope have no ticks, so only the run's last moment matters to those. */
static AUX_ALWAYS_INLINE void pass_last_tick(struct pace *pace, struct terms terms)
{
    pace->ticks = terms.moments->ticks[terms.run->timing_count];
    pace->last_tick = SIZE_MAX;
}

static AUX_ALWAYS_INLINE void reach_token(struct pace *pace, struct terms terms, size_t at)
{
    if (!terms.by_scope)
        pass_moments(pace, terms.moments, terms.run->moments[at]);
    else if (AUX_UNLIKELY(at >= pace->last_tick))
        pass_last_tick(pace, terms);
}

static AUX_ALWAYS_INLINE void reach_tip(struct pace *pace, struct terms terms, size_t tip)
{
    const unsigned moment = terms.run->tip_moments[tip];
    if (!terms.by_scope)
        pass_moments(pace, terms.moments, moment);
    else if (AUX_UNLIKELY(moment == terms.run->timing_count && pace->last_tick != SIZE_MAX))
        pass_last_tick(pace, terms);
    pace->moment = AUX_MAX(pace->moment, moment);
    pace->time = terms.moments->times[pace->moment];
}

/*
 * Gives the time of the token before `at` to the events that follow. A walk by scope has few
 * events, so it does this at each of those, and not at each token.
 */
static AUX_ALWAYS_INLINE void stamp(struct pace *pace, struct terms terms, size_t at)
{
    if (terms.by_scope && AUX_UNLIKELY(!at))
        return;
    if (terms.by_scope)
        pace->moment = AUX_MAX(pace->moment, terms.run->moments[at - 1]);
    pace->time = terms.moments->times[pace->moment];
}

/* Writes the block's event, and then keeps it or not. */
static AUX_ALWAYS_INLINE void emit(struct pace *pace, struct terms terms, bool taken,
                                   uint64_t target, bool keep)
{
    const struct aux_block *block = pace->block;
    const unsigned last = aux_block_last(block);
    struct aux_event *event = pace->event;
    event->time = pace->time;
    event->ip = pace->ip + last;
    event->target = target & -(uint64_t)taken;
    event->block = block;
    if (terms.by_scope) {
        event->ran = pace->counts.instructions + block->instructions - pace->told;
        pace->told += event->ran;
    } else {
        event->ticks = pace->ticks;
    }
    event->annex = 0;
    event->stint = terms.stint;
    event->depth = 0;
    event->flags = block->last.flags | terms.state_flags;
    event->at = (uint16_t)last;
    event->type = taken ? AUX_EVENT_BRANCH : AUX_EVENT_RUN;
    event->instructions = block->instructions;
    pace->event += keep | terms.by_scope | terms.needs.runs;
}

static AUX_ALWAYS_INLINE void leave_block(struct pace *pace, uint64_t target,
                                          struct aux_block *next)
{
    pace->ticks += pace->block->instructions;
    pace->counts.instructions += pace->block->instructions;
    pace->ip = target;
    pace->block = next;
}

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

static AUX_ALWAYS_INLINE void take_conditional(struct aux_flow *flow, struct pace *pace,
                                               struct terms terms, size_t at, bool taken)
{
    struct aux_block *block = pace->block;
    const uint64_t target =
        pace->ip + block->size + ((uint64_t)(int64_t)block->last.displacement & -(uint64_t)taken);
    const bool wanted = block->last.flags & terms.needs.branches;
    struct aux_block *next = link(flow, block, taken, pace->ip, target);
    if (!terms.by_scope) {
        stamp(pace, terms, at);
        if (wanted || terms.needs.runs)
            emit(pace, terms, taken, target, wanted & taken);
    } else if (AUX_UNLIKELY(!next || next->scope != block->scope)) {
        stamp(pace, terms, at);
        emit(pace, terms, taken, target, true);
    }
    pace->counts.taken_branches += taken;
    leave_block(pace, target, next);
}

/* The return addresses, each with the block of its call if that ran in this run. */
struct calls {
    struct aux_pt_returns returns;
    struct aux_block *blocks[AUX_PT_RETURN_DEPTH];
};

/* Any block that does not end in a conditional branch or a far transfer. */
static AUX_ALWAYS_INLINE void take_other(struct pace *pace, struct terms terms, struct calls *calls,
                                         size_t at, uint64_t target, struct aux_block *next)
{
    const struct aux_insn *last = &pace->block->last;
    const bool taken = last->flags;
    const bool wanted = last->flags & terms.needs.branches;
    if (!terms.by_scope) {
        emit(pace, terms, taken, target,
             wanted || (terms.needs.indirect && last->exit == AUX_EXIT_INDIRECT));
    } else if (wanted || aux_leaves_scope(pace->block, next)) {
        stamp(pace, terms, at);
        emit(pace, terms, taken, target, true);
    }
    pace->counts.taken_branches += taken;
    pace->counts.calls += (last->flags & AUX_FLAG_CALL) != 0;
    if (aux_insn_pushes(last)) {
        calls->blocks[calls->returns.top % AUX_PT_RETURN_DEPTH] = pace->block;
        aux_pt_push_return(&calls->returns, pace->ip + pace->block->size);
    }
    leave_block(pace, target, next);
}

static void commit(struct aux_pt_walker *walker, struct pace pace, const struct calls *calls,
                   const struct moments *moments)
{
    struct aux_flow *flow = walker->flow;
    flow->batch->events.count = (size_t)(pace.event - flow->batch->events.items);
    flow->told = flow->counts.instructions + pace.told;
    aux_counts_add(&flow->counts, &pace.counts);
    flow->ip = pace.ip;
    flow->block = pace.block;
    flow->time = pace.time;
    flow->ticks = pace.ticks;
    walker->returns = calls->returns;
    walker->timing.clock = moments->clock;
    walker->timing.time = aux_pt_timing_now(&walker->timing);
}

static AUX_ALWAYS_INLINE bool follow(struct aux_pt_walker *walker, const struct aux_pt_run *run,
                                     const struct moments *moments, size_t free_steps,
                                     bool by_scope)
{
    struct aux_flow *const flow = walker->flow;
    const uint32_t key = aux_place_key(&flow->context.view, flow->isa);
    const struct terms terms = {
        flow->needs, flow->state_flags, (uint32_t)flow->batch->stints.count, by_scope, run,
        moments};
    struct calls calls = {.returns = walker->returns};
    struct pace pace = {.block = flow->block,
                        .ip = flow->ip,
                        .time = flow->time,
                        .ticks = flow->ticks,
                        .last_tick = by_scope ? find_last_tick(run) : 0,
                        .told = flow->told - flow->counts.instructions,
                        .event = flow->batch->events.items + flow->batch->events.count};
    uint64_t last_ip = walker->reader.last_ip;
    size_t tips = 0;
    unsigned deferred = 0; /* TIPs that were used before their tokens came up. */

    for (size_t at = 0; pace.block || run->tokens[at] == AUX_PT_TOKEN_END;) {
        const unsigned token = run->tokens[at];
        reach_token(&pace, terms, at);
        if (AUX_UNLIKELY(token == AUX_PT_TOKEN_END)) {
            if (by_scope)
                stamp(&pace, terms, at);
            commit(walker, pace, &calls, moments);
            walker->reader.at = run->end;
            walker->reader.last_ip = last_ip;
            return true;
        }
        struct aux_block *const block = pace.block;
        const enum aux_exit exit = block->last.exit;
        if (AUX_LIKELY(exit == AUX_EXIT_CONDITIONAL && token <= AUX_PT_TOKEN_TAKEN)) {
            take_conditional(flow, &pace, terms, ++at, token);
        } else if (AUX_UNLIKELY(deferred) && token == AUX_PT_TOKEN_TIP) {
            deferred--;
            at++;
        } else if (!aux_needs_trace(exit)) {
            if (!free_steps-- || aux_pt_marks_ptwrite(flow, block))
                break;
            const uint64_t target = pace.ip + aux_block_step(block, true);
            take_other(&pace, terms, &calls, at, target,
                       link(flow, block, exit == AUX_EXIT_DIRECT, pace.ip, target));
        } else if (exit == AUX_EXIT_RETURN && token == AUX_PT_TOKEN_TAKEN) {
            if (!calls.returns.depth || !walker->config->compresses_returns)
                break;
            stamp(&pace, terms, ++at);
            const uint64_t target = aux_pt_pop_return(&calls.returns);
            struct aux_block *call = calls.blocks[calls.returns.top % AUX_PT_RETURN_DEPTH];
            take_other(&pace, terms, &calls, at, target,
                       call ? link(flow, call, false, target, target) : find(flow, key, target));
        } else if (token == AUX_PT_TOKEN_TIP
                       ? exit == AUX_EXIT_INDIRECT || exit == AUX_EXIT_RETURN
                       : exit == AUX_EXIT_INDIRECT && aux_pt_run_defers(run, at, tips)) {
            at += token == AUX_PT_TOKEN_TIP;
            deferred += token != AUX_PT_TOKEN_TIP;
            reach_tip(&pace, terms, tips);
            if (exit == AUX_EXIT_RETURN && calls.returns.depth)
                aux_pt_pop_return(&calls.returns);
            const uint8_t *packet = run->tips[tips++];
            last_ip = aux_pt_expand_ip(*packet, aux_load_le(packet + 1, 8), last_ip);
            take_other(&pace, terms, &calls, at, last_ip, find(flow, key, last_ip));
        } else {
            break;
        }
    }
    return false;
}

/* Out of line, so that each copy has the registers to itself. */
static __attribute__((noinline)) bool follow_by_scope(struct aux_pt_walker *walker,
                                                      const struct aux_pt_run *run,
                                                      const struct moments *moments,
                                                      size_t free_steps)
{
    return follow(walker, run, moments, free_steps, true);
}

bool aux_pt_follow_run(struct aux_pt_walker *walker, const struct aux_pt_run *run)
{
    struct moments moments;
    const size_t free_steps = run->token_count + SPARE_FREE_STEPS;
    return read_moments(walker, run, &moments) &&
           AUX_RESERVE(&walker->flow->batch->events, run->token_count + free_steps + 1) &&
           (walker->flow->needs.scopes ? follow_by_scope(walker, run, &moments, free_steps)
                                       : follow(walker, run, &moments, free_steps, false));
}
