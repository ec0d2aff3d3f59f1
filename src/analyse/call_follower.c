#include "analyse/call_follower.h"

enum {
    PREFETCH_EVENTS = 16,
    /* A few bytes of trace can bring back a whole stack, and each of its frames is two events. */
    SHALLOW_FRAMES = 1000,
    MOST_FRAMES_REOPENED = 1 << 24,
    PLAIN_FLAGS = AUX_FLAG_BRANCH | AUX_FLAG_CALL | AUX_FLAG_RETURN | AUX_FLAG_CONDITIONAL |
                  AUX_FLAG_INTERRUPTS_OFF,
};

void aux_outlet_fail(struct aux_call_outlet *outlet, struct aux_error *error)
{
    if (outlet->error)
        aux_error_destroy(error);
    else
        outlet->error = error;
}

void aux_outlet_flush(struct aux_call_outlet *outlet)
{
    if (outlet->count && !outlet->error)
        outlet->error =
            outlet->sink->take(outlet->sink->self, outlet->strand, outlet->events, outlet->count);
    outlet->count = 0;
}

void aux_follower_deinit(struct aux_follower *follower)
{
    free(follower->open.items);
}

/* Adds an event about the innermost frame. `detail` is its manner or its absence. */
static AUX_ALWAYS_INLINE struct aux_call_event *emit(struct aux_follower *follower,
                                                     enum aux_call_type type, unsigned detail)
{
    struct aux_call_outlet *outlet = follower->outlet;
    if (AUX_UNLIKELY(outlet->count == AUX_OUTLET_EVENTS))
        aux_outlet_flush(outlet);
    const size_t open = follower->open.count;
    struct aux_call_event *event = &outlet->events[outlet->count++];
    event->time = follower->time;
    event->instructions = follower->instructions;
    event->scope = open ? follower->open.items[open - 1] : NULL;
    event->address = 0;
    event->depth = (uint32_t)(open - !!open);
    event->type = (uint8_t)type;
    event->manner = (uint8_t)detail;
    return event;
}

/* Its scope is NULL if memory has run out. */
static const struct aux_call_place *place_at(struct aux_follower *follower, uint64_t address)
{
    struct aux_call_outlet *outlet = follower->outlet;
    const struct aux_view *view = &follower->strand.context.view;
    struct aux_call_place *place = &outlet->places[aux_hash(address, AUX_OUTLET_PLACE_BITS)];
    if (AUX_UNLIKELY(place->address != address || place->view != view->id)) {
        const struct aux_reach reach = aux_scopes_find_address(outlet->scopes, view, address);
        *place = (struct aux_call_place){address, reach.scope, view->id, reach.starts_function};
        if (!reach.scope)
            aux_outlet_fail(outlet, aux_error_memory());
    }
    return place;
}

static AUX_ALWAYS_INLINE bool enter(struct aux_follower *follower, const struct aux_scope *scope,
                                    enum aux_call_manner manner)
{
    const size_t depth = follower->open.count;
    if (AUX_UNLIKELY(!scope || !AUX_PUSH(&follower->open, scope))) {
        aux_outlet_fail(follower->outlet, aux_error_memory());
        return false;
    }
    emit(follower, AUX_CALL_ENTER, manner)->address =
        depth ? follower->stack->frames.list.items[depth - 1].resume : 0;
    return true;
}

static AUX_ALWAYS_INLINE void leave(struct aux_follower *follower, enum aux_call_manner manner)
{
    emit(follower, AUX_CALL_LEAVE, manner);
    follower->open.count--;
}

/* Frames are free if they are few, or if the thread has run as many instructions since the last. */
static bool may_reopen(struct aux_follower *follower, size_t frames)
{
    struct aux_call_outlet *outlet = follower->outlet;
    const uint64_t free_frames = SHALLOW_FRAMES + follower->instructions - follower->reopened_at;
    follower->reopened_at = follower->instructions;
    outlet->frames_reopened += frames - AUX_MIN(frames, free_frames);
    if (outlet->frames_reopened <= MOST_FRAMES_REOPENED)
        return true;
    aux_outlet_fail(
        outlet,
        aux_error_create(
            AUX_ERROR_UNSUPPORTED,
            "gaps or switches of stack keep cutting a very deep stack, past the limit of %d frames "
            "reopened; choose a part of the trace with --time or --tid",
            MOST_FRAMES_REOPENED));
    return false;
}

/* Opens the frames that wait on the stack, and whose calls we did not see. */
static AUX_COLD bool enter_waiting(struct aux_follower *follower)
{
    const struct aux_frames *frames = &follower->stack->frames;
    follower->called = false;
    if (!may_reopen(follower, frames->list.count - follower->open.count))
        return false;
    while (follower->open.count < frames->list.count) {
        const uint64_t address = aux_frame_waits_at(&frames->list.items[follower->open.count]);
        if (!enter(follower, place_at(follower, address)->scope, AUX_BY_CUT))
            return false;
    }
    return true;
}

/* Control has left the innermost frame's scope, and the stack has not changed. */
static void move(struct aux_follower *follower, const struct aux_scope *scope)
{
    if (scope->function == AUX_LAST(&follower->open)->function) {
        AUX_LAST(&follower->open) = scope;
        emit(follower, AUX_CALL_MOVE, 0);
        return;
    }
    const enum aux_call_manner manner = follower->returned ? AUX_BY_CALL : AUX_BY_JUMP;
    leave(follower, manner);
    const bool starts = follower->next_ip && place_at(follower, follower->next_ip)->starts_function;
    enter(follower, scope, starts ? manner : AUX_BY_CUT);
}

/* Brings the open frames up to date, now that the last event is known to have led to `scope`. */
static AUX_ALWAYS_INLINE void settle(struct aux_follower *follower, const struct aux_scope *scope)
{
    const size_t depth = follower->stack->frames.list.count;
    if (follower->open.count > depth) {
        if (AUX_LAST(&follower->open) != scope && scope)
            move(follower, scope);
    } else if (AUX_LIKELY(follower->open.count == depth) || enter_waiting(follower)) {
        enter(follower, scope, follower->called ? AUX_BY_CALL : AUX_BY_CUT);
    }
    follower->next_ip = 0;
}

/* The same, where no block tells. */
static void settle_by_address(struct aux_follower *follower)
{
    if (follower->next_ip)
        settle(follower, place_at(follower, follower->next_ip)->scope);
}

static void begin_absence(struct aux_follower *follower, enum aux_absence absence)
{
    follower->is_away = true;
    follower->absence = absence;
    emit(follower, AUX_CALL_AWAY, absence)->address = follower->stack->left_at;
}

static void end_absence(struct aux_follower *follower)
{
    if (follower->is_away)
        emit(follower, AUX_CALL_BACK, follower->absence)->address = follower->stack->left_at;
    follower->is_away = false;
}

static void advance(struct aux_follower *follower, uint64_t time)
{
    follower->time = AUX_MAX(follower->time, time);
}

void aux_follower_cut(struct aux_follower *follower)
{
    end_absence(follower);
    if (follower->open.count && follower->stack->frames.kept)
        settle_by_address(follower);
    while (follower->open.count)
        leave(follower, AUX_BY_CUT);
    follower->next_ip = follower->switched_out = 0;
    follower->called = follower->returned = follower->jumped_out = false;
    follower->stack->frames.kept = SIZE_MAX;
}

void aux_follower_switch_out(struct aux_follower *follower, uint64_t time, bool preempted)
{
    follower->switched_out = time;
    follower->was_preempted = preempted;
}

/* The kernel runs on a little after it records a switch, so an absence is told only at its end. */
void aux_follower_switch_in(struct aux_follower *follower, uint64_t time)
{
    const uint64_t from = AUX_MAX(follower->switched_out, follower->time);
    const bool was_out = follower->switched_out;
    follower->switched_out = 0;
    const bool may_be_over = follower->jumped_out && !aux_stack_depth(follower->stack);
    if (!was_out || time <= from || !follower->open.count || !follower->time || may_be_over)
        return;
    settle_by_address(follower);
    const bool was_away = follower->is_away;
    const enum aux_absence absence = follower->absence;
    advance(follower, from);
    end_absence(follower);
    begin_absence(follower, follower->was_preempted ? AUX_AWAY_PREEMPTED : AUX_AWAY_BLOCKED);
    advance(follower, time);
    end_absence(follower);
    if (was_away)
        begin_absence(follower, absence);
}

static AUX_ALWAYS_INLINE void apply(struct aux_follower *follower, const struct aux_event *event)
{
    if (aux_stack_needs(event) &&
        AUX_UNLIKELY(!aux_stack_apply(follower->stack, &follower->strand.context.view, event)))
        aux_outlet_fail(follower->outlet, aux_error_memory());
}

/* More than one frame has gone, or the outermost. */
static AUX_COLD void leave_many(struct aux_follower *follower, size_t kept)
{
    const enum aux_call_manner manner = kept ? AUX_BY_UNWINDING
                                        : follower->returned && follower->open.count == 1
                                            ? AUX_BY_CALL
                                            : AUX_BY_CUT;
    while (follower->open.count > kept)
        leave(follower, manner);
}

/* Takes a branch to the stack, and closes the frames that it ends. */
static AUX_ALWAYS_INLINE void branch(struct aux_follower *follower, const struct aux_event *event)
{
    struct aux_frames *frames = &follower->stack->frames;
    const size_t depth = frames->list.count;
    follower->returned = event->flags & AUX_FLAG_RETURN;
    follower->next_ip = event->target;
    apply(follower, event);
    /* With no frame to pop, a return still ends its function. */
    const size_t kept = follower->returned && !depth ? 0 : frames->kept;
    frames->kept = SIZE_MAX;
    follower->called = kept && frames->list.count > AUX_MIN(depth, kept - 1);
    if (follower->open.count <= kept)
        return;
    if (AUX_LIKELY(kept && follower->open.count == kept + 1))
        leave(follower, AUX_BY_CALL);
    else
        leave_many(follower, kept);
}

static void end_tracing(struct aux_follower *follower, const struct aux_event *event)
{
    const enum aux_stack_state state = follower->stack->state;
    follower->jumped_out &= state == AUX_STACK_FILTERED;
    if (state == AUX_STACK_FILTERED &&
        (event->target || event->flags & (AUX_FLAG_CALL | AUX_FLAG_RETURN)))
        settle(follower, place_at(follower, event->target)->scope);
    if (follower->open.count)
        begin_absence(follower, state == AUX_STACK_IN_SYSCALL    ? AUX_AWAY_SYSCALL
                                : state == AUX_STACK_INTERRUPTED ? AUX_AWAY_INTERRUPT
                                                                 : AUX_AWAY_UNTRACED);
}

static void take_gap(struct aux_follower *follower, const struct aux_event *gap)
{
    aux_follower_cut(follower);
    apply(follower, gap);
    follower->stack->frames.kept = SIZE_MAX;
    advance(follower, gap->time);
    emit(follower, AUX_CALL_GAP, 0)->source = gap;
}

/* If code that was jumped to leads to the start of a function, it has probably returned since. */
static bool cut_unseen_frame(struct aux_follower *follower, const struct aux_event *event)
{
    const bool jumped_out = follower->jumped_out;
    follower->jumped_out = false;
    if (!jumped_out || event->target == follower->stack->left_at ||
        follower->open.count <= aux_stack_depth(follower->stack) ||
        !place_at(follower, event->target)->starts_function)
        return false;
    end_absence(follower);
    leave(follower, AUX_BY_CUT);
    return true;
}

static void begin_tracing(struct aux_follower *follower, const struct aux_event *event)
{
    const bool is_new_call = cut_unseen_frame(follower, event);
    aux_follower_switch_in(follower, event->time);
    if (follower->is_away || !follower->open.count)
        advance(follower, event->time);
    end_absence(follower);
    branch(follower, event);
    follower->called |= is_new_call;
    advance(follower, event->time);
}

/* Accounts for the time and the instructions up to `event`. */
static void run_up_to(struct aux_follower *follower, const struct aux_event *event, uint64_t ran)
{
    if (follower->is_away || (!follower->open.count && !follower->next_ip))
        advance(follower, event->time);
    end_absence(follower);
    if (event->block)
        settle(follower, event->block->scope);
    else if (follower->next_ip)
        settle_by_address(follower);
    else if (follower->open.count <= aux_stack_depth(follower->stack))
        settle(follower, place_at(follower, event->ip)->scope);
    advance(follower, event->time);
    follower->instructions += ran;
}

static void take_note(struct aux_follower *follower, const struct aux_batch *batch,
                      const struct aux_event *note, uint64_t ran)
{
    if (ran || (note->note == AUX_NOTE_PTWRITE && !follower->is_away))
        run_up_to(follower, note, ran);
    if (note->note == AUX_NOTE_RESTART) {
        aux_stack_forget(follower->stack);
        aux_follower_cut(follower);
    } else if (note->note == AUX_NOTE_PTWRITE) {
        const struct aux_words payload = aux_annex_of(batch, note)->payload;
        advance(follower, note->time);
        emit(follower, AUX_CALL_PTWRITE, 0)->value =
            payload.count > 1 ? batch->words.items[payload.first + 1] : 0;
    }
}

/* Intel PT ends its trace at the jump, and ETM at the jump's target. */
static AUX_COLD bool ends_by_jump(struct aux_follower *follower, const struct aux_event *end)
{
    if (end->flags & (AUX_FLAG_CALL | AUX_FLAG_RETURN))
        return false;
    return end->target || (end->ip && end->ip == follower->next_ip && !follower->called &&
                           !follower->returned && place_at(follower, end->ip)->starts_function);
}

static AUX_ALWAYS_INLINE void fall_through(struct aux_follower *follower,
                                           const struct aux_event *run)
{
    follower->next_ip = run->ip + aux_block_insn_length(run->block, run->at);
    follower->returned = false;
}

static void take_run(struct aux_follower *follower, const struct aux_event *event, uint64_t ran)
{
    const bool is_branch = event->type == AUX_EVENT_BRANCH;
    if (is_branch && event->flags & AUX_FLAG_TRACE_END)
        follower->jumped_out = ends_by_jump(follower, event);
    if (ran || (is_branch && event->ip))
        run_up_to(follower, event, ran);
    else if (is_branch)
        end_absence(follower);
    if (follower->outlet->sink->wants_runs && (is_branch || event->instructions))
        emit(follower, AUX_CALL_RUN, 0)->source = event;
    if (is_branch) {
        branch(follower, event);
        if (event->flags & AUX_FLAG_TRACE_END)
            end_tracing(follower, event);
    } else if (event->instructions && event->block) {
        fall_through(follower, event);
    }
}

/* A snapshot starts in mid-function, which may run long before it gives another event. */
static void take_time_mark(struct aux_follower *follower, const struct aux_event *mark)
{
    if (follower->open.count || follower->next_ip || !mark->ip)
        return;
    advance(follower, mark->time);
    follower->next_ip = mark->ip;
}

/* The plain twin of aux_follower_show(). */
static void take_any(struct aux_follower *follower, const struct aux_batch *batch,
                     const struct aux_event *event, bool every_run)
{
    const uint64_t ran = !every_run                 ? event->ran
                         : aux_event_has_run(event) ? event->instructions
                                                    : 0;
    if (event->type == AUX_EVENT_GAP) {
        take_gap(follower, event);
    } else if (event->type == AUX_EVENT_NOTE) {
        take_note(follower, batch, event, ran);
    } else if (event->type == AUX_EVENT_BRANCH && event->flags & AUX_FLAG_TRACE_BEGIN) {
        if (ran)
            run_up_to(follower, event, ran);
        begin_tracing(follower, event);
    } else if (event->type == AUX_EVENT_RUN && !event->instructions && !ran) {
        take_time_mark(follower, event);
    } else if (aux_event_has_run(event) || ran) {
        take_run(follower, event, ran);
    }
}

/* The common cases of branch(), once the open frames are settled. False for any other. */
static AUX_ALWAYS_INLINE bool take_call_or_return(struct aux_follower *follower,
                                                  const struct aux_event *event)
{
    struct aux_stack *stack = follower->stack;
    if (AUX_UNLIKELY(follower->open.count != aux_stack_depth(stack) + 1))
        return false;
    if (aux_stack_take_call(stack, event)) {
        follower->called = true;
        follower->returned = false;
    } else if (aux_stack_take_return(stack, event)) {
        stack->frames.kept = SIZE_MAX;
        follower->called = false;
        follower->returned = true;
        leave(follower, AUX_BY_CALL);
    } else {
        return false;
    }
    follower->next_ip = event->target;
    return true;
}

/* Whether the thread runs in an open frame, and `event` has no more to it than its block. */
static AUX_ALWAYS_INLINE bool is_plain(const struct aux_follower *follower,
                                       const struct aux_event *event, bool every_run)
{
    const bool fits = every_run ? aux_event_has_run(event) && event->instructions
                                : event->type == AUX_EVENT_BRANCH;
    return fits && !(event->flags & ~PLAIN_FLAGS) && event->block && !follower->is_away &&
           follower->open.count;
}

/* A plain event reads its block's scope, and nothing else. */
static AUX_ALWAYS_INLINE void show(struct aux_follower *follower, const struct aux_batch *batch,
                                   const struct aux_event *events, size_t count, bool every_run)
{
    const bool wants_runs = every_run && follower->outlet->sink->wants_runs;
    for (const struct aux_event *event = events; event < events + count; event++) {
        if (events + count - event > PREFETCH_EVENTS)
            __builtin_prefetch(event[PREFETCH_EVENTS].block);
        if (AUX_UNLIKELY(!is_plain(follower, event, every_run))) {
            take_any(follower, batch, event, every_run);
            continue;
        }
        settle(follower, event->block->scope);
        advance(follower, event->time);
        follower->instructions += every_run ? event->instructions : event->ran;
        if (wants_runs)
            emit(follower, AUX_CALL_RUN, 0)->source = event;
        if (event->type != AUX_EVENT_BRANCH)
            fall_through(follower, event);
        else if (!take_call_or_return(follower, event))
            branch(follower, event);
    }
}

void aux_follower_show(struct aux_follower *follower, const struct aux_batch *batch,
                       const struct aux_event *events, size_t count)
{
    if (!follower->stack->frames.kept)
        aux_follower_cut(follower);
    if (follower->outlet->has_every_run)
        show(follower, batch, events, count, true);
    else
        show(follower, batch, events, count, false);
}

void aux_follower_hide(struct aux_follower *follower, const struct aux_event *event)
{
    aux_follower_cut(follower);
    if (event->type == AUX_EVENT_NOTE && event->note == AUX_NOTE_RESTART)
        aux_stack_forget(follower->stack);
    else
        apply(follower, event);
    follower->stack->frames.kept = SIZE_MAX;
}
