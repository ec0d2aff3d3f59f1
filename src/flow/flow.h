/*
 * Where a decoder stands in the program, and the steps by which it moves on. Each step counts what
 * ran and adds the events that the consumer needs to the present batch.
 */
#pragma once

#include "flow/event.h"
#include "flow/graph.h"
#include "flow/tally.h"
#include "machine/scope.h"

struct aux_flow {
    /* Set by the flow's owner. A flow may move to another worker between batches. */
    const struct aux_machine *machine;
    int32_t cpu, tid; /* Of the queue. */
    struct aux_needs needs;
    size_t batch_size; /* A decoder pauses soon after a batch has this many events. */
    struct aux_finder *finder;
    struct aux_batch *batch;
    bool restarts; /* Trace was left out before the next segment. */
    bool may_wait; /* It will be given to the format's `count_abreast`. */

    /* Set by the decoder. They go into each event. */
    uint64_t time, ticks;
    uint16_t state_flags;

    bool waits; /* The decoder has paused for that. */

    uint64_t ip; /* Of the next instruction. */
    enum aux_isa isa;
    struct aux_block *block; /* At `ip`, or NULL if it is yet to be found. */
    uint64_t context_time;   /* For which `context` was looked up. */
    bool guest;
    struct aux_context context;
    struct aux_counts counts; /* Of the stint that is open. */
    uint64_t told;            /* How many of its instructions are in the `ran` of some event. */
    size_t open_gap; /* One more than the batch's index of a gap that has not ended, or 0. */
    struct aux_event spare;
};

/* Between these two, the flow fills `batch`. The second fails if memory ran out meanwhile. */
void aux_flow_open(struct aux_flow *flow, struct aux_finder *finder, struct aux_batch *batch);
AUX_MUST_USE struct aux_error *aux_flow_close(struct aux_flow *flow);

static inline bool aux_flow_is_full(const struct aux_flow *flow)
{
    return flow->batch->events.count + flow->batch->stints.count >= flow->batch_size ||
           flow->finder->out_of_memory;
}

/* Whether to go on with a full batch, so that its last gap can be given its end. */
static inline bool aux_flow_awaits_gap_end(const struct aux_flow *flow)
{
    return flow->open_gap && !flow->finder->out_of_memory &&
           flow->batch->events.count + flow->batch->stints.count < 2 * flow->batch_size;
}

/* Starts a segment, in the context of `time`. */
void aux_flow_begin(struct aux_flow *flow, uint64_t time);
/* Drops all that the batch has so far. */
void aux_flow_discard(struct aux_flow *flow);

/* Looks up who runs at `time`, which may be AUX_ANY_TIME. */
void aux_flow_enter_context(struct aux_flow *flow, uint64_t time);
/* The same, for a trace that names the thread. The context has none if no record tells of it. */
void aux_flow_enter_thread(struct aux_flow *flow, int32_t tid, uint64_t time);

/* Moves between the host and the guest that its thread runs. */
void aux_flow_enter_machine(struct aux_flow *flow, bool guest);

static inline void aux_flow_move(struct aux_flow *flow, uint64_t ip)
{
    flow->ip = ip;
    flow->block = NULL;
}

/* The block at `ip`, or NULL if we do not have the code. */
static inline struct aux_block *aux_flow_block(struct aux_flow *flow)
{
    if (!flow->block) {
        const struct aux_place *place =
            aux_finder_find(flow->finder, &flow->context.view, flow->isa, flow->ip);
        flow->block = place ? place->block : NULL;
    }
    return flow->block;
}

/* The region that holds `ip`, or NULL. */
const struct aux_region *aux_flow_region(const struct aux_flow *flow, uint64_t ip);
/* The cause of a gap at code that we do not have. `region` may be NULL. */
enum aux_gap_cause aux_why_no_code(const struct aux_region *region);

/* Where the direct branch that ends the present block leads. */
static inline uint64_t aux_flow_direct_target(const struct aux_flow *flow)
{
    return aux_wrap_target(flow->isa, flow->ip, flow->ip + aux_block_step(flow->block, true));
}

/* Makes room for an event. If it cannot, the batch is lost, and the event goes to `spare`. */
struct aux_event *aux_flow_grow(struct aux_flow *flow);

/*
 * Adds an event about the first `instructions` of `block`, the last of which lies `at` bytes in.
 * It is written in place, field by field, since a copy would stall on the stores that made it.
 */
static AUX_ALWAYS_INLINE struct aux_event *aux_flow_emit(struct aux_flow *flow,
                                                         enum aux_event_type type, unsigned flags,
                                                         const struct aux_block *block,
                                                         unsigned instructions, unsigned at)
{
    struct aux_batch *batch = flow->batch;
    struct aux_event *event = AUX_LIKELY(batch->events.count < batch->events.capacity)
                                  ? &batch->events.items[batch->events.count++]
                                  : aux_flow_grow(flow);
    event->time = flow->time;
    event->ip = flow->ip + at;
    event->target = 0;
    event->block = block;
    event->ticks = flow->ticks;
    event->annex = 0;
    event->depth = 0;
    event->flags = (uint16_t)flags;
    event->stint = (uint32_t)batch->stints.count;
    event->at = (uint16_t)at;
    event->type = (uint8_t)type;
    event->instructions = (uint8_t)instructions;
    if (flow->needs.scopes) {
        event->ran = flow->counts.instructions + instructions - flow->told;
        flow->told += event->ran;
    }
    return event;
}

/* Whether going from `block` to `next`, which may be NULL, can leave a function or a scope. */
static inline bool aux_leaves_scope(const struct aux_block *block, const struct aux_block *next)
{
    return !next || next->scope != block->scope ||
           (block->last.exit == AUX_EXIT_INDIRECT && block->scope->is_unknown);
}

/* The same, from the present block. */
bool aux_flow_leaves_scope(const struct aux_flow *flow, bool taken, uint64_t target);

/* The tally to which what runs now has to be added, or NULL. */
static inline struct aux_tally *aux_flow_tally(const struct aux_flow *flow)
{
    return AUX_UNLIKELY(flow->needs.edges) && aux_tally_selects(flow->finder->tally, &flow->context)
               ? flow->finder->tally
               : NULL;
}

/* Runs the whole of the present block, and leaves `ip` to the caller. */
static AUX_ALWAYS_INLINE void aux_flow_run_block(struct aux_flow *flow, bool taken, uint64_t target,
                                                 unsigned extra_flags)
{
    const struct aux_block *block = flow->block;
    const unsigned flags = block->last.flags | extra_flags | flow->state_flags;
    const bool shown = flow->needs.runs || (AUX_UNLIKELY(flow->needs.scopes) &&
                                            aux_flow_leaves_scope(flow, taken, target));
    if (taken && (shown || flags & flow->needs.branches ||
                  (flow->needs.indirect && block->last.exit == AUX_EXIT_INDIRECT)))
        aux_flow_emit(flow, AUX_EVENT_BRANCH, flags, block, block->instructions,
                      aux_block_last(block))
            ->target = target;
    else if (shown)
        aux_flow_emit(flow, AUX_EVENT_RUN, flags, block, block->instructions,
                      aux_block_last(block));
    struct aux_tally *tally = aux_flow_tally(flow);
    if (tally)
        aux_tally_add_pass(tally, block, block->instructions, taken && aux_is_plain_branch(flags),
                           &flow->context.view, target);
    if (AUX_UNLIKELY(flow->needs.edge_map) && aux_makes_edge(block->last.exit))
        aux_edge_map_add(flow->finder->edge_map, flow->ip + aux_block_last(block), target);
    flow->ticks += block->instructions;
    flow->counts.instructions += block->instructions;
    if (taken) {
        flow->counts.taken_branches += aux_is_plain_branch(flags);
        flow->counts.calls += aux_is_plain_call(flags);
    }
}

/* Runs the present block, and goes on to its direct target if `taken`, or else past it. */
static AUX_ALWAYS_INLINE void aux_flow_follow(struct aux_flow *flow, bool taken)
{
    const uint64_t next = taken ? aux_flow_direct_target(flow) : flow->ip + flow->block->size;
    aux_flow_run_block(flow, taken, next, 0);
    flow->ip = next;
    flow->block = aux_block_next(flow->block, taken, &flow->finder->builder.blocks);
}

/* Runs the present block, whose branch goes to `target`. */
static inline void aux_flow_branch(struct aux_flow *flow, uint64_t target, unsigned extra_flags)
{
    aux_flow_run_block(flow, true, target, extra_flags);
    aux_flow_move(flow, target);
}

/* Runs the present block, and takes its direct branch from A32 to T32 or back. */
static inline void aux_flow_exchange(struct aux_flow *flow)
{
    aux_flow_branch(flow, aux_exchange_target(flow->isa, aux_flow_direct_target(flow)), 0);
    flow->isa = aux_other_isa(flow->isa);
}

/* Whether one of the present block's instructions starts at `ip`. */
bool aux_flow_block_has(const struct aux_flow *flow, uint64_t ip);
/* Runs the instructions of the present block that come before the one at `ip`. */
void aux_flow_run_until(struct aux_flow *flow, uint64_t ip);

/* Goes to `target` by no instruction: an interrupt, or the start or end of tracing. */
void aux_flow_interrupt(struct aux_flow *flow, uint64_t target, unsigned flags);
/* Tells a consumer of every instruction, or of scopes, that the next ones start at this time. */
void aux_flow_mark_time(struct aux_flow *flow);
/* Opens a gap, which takes over from one that is still open. */
void aux_flow_gap(struct aux_flow *flow, enum aux_gap_cause cause, const struct aux_region *region);
/* Says where in the input the damage lies that caused the open gap. */
void aux_flow_place_gap(struct aux_flow *flow, uint64_t offset);
/* Ends the open gap, if there is one. The flow's owner does so for any that a decoder leaves. */
void aux_flow_end_gap(struct aux_flow *flow, uint64_t time);

/* Adds a sample of the instruction at `ip`, for a decoder that does not follow the flow. */
struct aux_event *aux_flow_sample(struct aux_flow *flow);
/* Adds an AUX_NOTE_OPERATION at `ip`. All kinds of sample come of it, so it is always wanted. */
void aux_flow_operation(struct aux_flow *flow, const struct aux_operation *operation);

static inline bool aux_flow_wants(const struct aux_flow *flow, enum aux_note note)
{
    return flow->needs.notes >> note & 1;
}

/* Adds a note at `ip`, or gives `spare` if it is not wanted. It is valid until the next event. */
struct aux_event *aux_flow_note(struct aux_flow *flow, enum aux_note note);
/* Appends to the payload of the note that was added last. */
void aux_flow_add_payload(struct aux_flow *flow, struct aux_event *note, uint64_t word);
