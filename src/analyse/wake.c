#include "analyse/wake.h"

enum {
    MOST_FRAMES = 256
};

/* A step whose addresses have not been looked up, since most steps are soon forgotten. */
struct aux_footprint {
    enum aux_step_kind kind;
    uint64_t time, instructions, repeats;
    int64_t level;
    uint32_t depth;
    unsigned detail; /* Its flags, or the cause of a gap. */
    const struct aux_scope *scope;
    struct aux_whence from;
    uint64_t to;
};

struct aux_wake_frame {
    uint64_t resume; /* Where its caller goes on, or 0. */
    bool is_handler; /* `resume` is the instruction that was interrupted, and follows no call. */
    uint64_t step;   /* How many steps there were with the one that entered it, or 0. */
};

void aux_wake_deinit(struct aux_wake *wake)
{
    free(wake->ring.items);
    free(wake->frames.items);
}

static struct aux_footprint *footprint_at(const struct aux_wake *wake, uint64_t step)
{
    return &wake->ring.items[step % ((uint64_t)wake->options->count + 1)];
}

static struct aux_footprint *latest(const struct aux_wake *wake)
{
    return wake->step_count ? footprint_at(wake, wake->step_count - 1) : NULL;
}

static bool is_again(const struct aux_footprint *last, const struct aux_footprint *next)
{
    return last && last->kind == next->kind && last->level == next->level &&
           last->scope == next->scope && last->detail == next->detail && last->to == next->to &&
           (next->kind == AUX_STEP_LINE || last->from.address == next->from.address);
}

static bool add(struct aux_wake *wake, const struct aux_call_event *event,
                struct aux_footprint footprint)
{
    footprint.time = event->time;
    footprint.instructions = event->instructions;
    footprint.depth = event->depth + (footprint.kind == AUX_STEP_SYSCALL);
    footprint.level = wake->base + footprint.depth;
    footprint.from.view = wake->strand.context.view;
    footprint.repeats = 1;
    struct aux_footprint *last = latest(wake);
    if (is_again(last, &footprint)) {
        footprint.repeats += footprint.kind == AUX_STEP_LINE ? 0 : last->repeats;
        *last = footprint;
        return true;
    }
    if (wake->ring.count <= wake->options->count && !AUX_PUSH(&wake->ring, footprint))
        return false;
    *footprint_at(wake, wake->step_count++) = footprint;
    return true;
}

/* The function that a PLT stub leads to takes the stub's place. */
static bool forget_stub(struct aux_wake *wake, const struct aux_call_event *event)
{
    const struct aux_footprint *last = latest(wake);
    if (event->manner != AUX_BY_JUMP || !last || last->kind > AUX_STEP_TAIL_CALL ||
        last->depth != event->depth || last->repeats > 1 ||
        !strstr(last->scope->function->name, "@plt"))
        return false;
    wake->step_count--;
    return true;
}

static bool enter(struct aux_wake *wake, const struct aux_call_event *event)
{
    while (wake->frames.count <= event->depth)
        if (!AUX_PUSH(&wake->frames, (struct aux_wake_frame){0}))
            return false;
    struct aux_wake_frame *frame = &wake->frames.items[event->depth];
    const bool was_handler = frame->is_handler && frame->resume == event->address;
    *frame = (struct aux_wake_frame){
        event->address, event->manner == AUX_BY_CALL ? wake->expects_handler : was_handler, 0};
    if (wake->options->view != AUX_LAST_CALLS || event->manner == AUX_BY_CUT ||
        !event->scope->function->binary)
        return true;

    struct aux_footprint call = {.scope = event->scope, .from.address = wake->place.address};
    call.kind = event->manner == AUX_BY_JUMP ? AUX_STEP_TAIL_CALL
                : frame->is_handler          ? AUX_STEP_HANDLER
                                             : AUX_STEP_CALL;
    if (forget_stub(wake, event)) {
        call.kind = footprint_at(wake, wake->step_count)->kind;
        call.from = footprint_at(wake, wake->step_count)->from;
    }
    if (!add(wake, event, call))
        return false;
    frame->step = wake->step_count;
    return true;
}

/* A fault at a line counts as a visit, though no instruction of it may have run. */
static bool add_line(struct aux_wake *wake, const struct aux_call_event *event)
{
    const struct aux_event *run = event->source;
    const struct aux_scope *scope =
        run->instructions
            ? event->scope
            : aux_scopes_find_address(wake->scopes, &wake->strand.context.view, run->ip).scope;
    return scope &&
           add(wake, event,
               (struct aux_footprint){AUX_STEP_LINE, .scope = scope, .from.address = run->ip});
}

/* A signal handler returns to the kernel's restorer, and a retpoline to its target. */
static bool misses_caller(const struct aux_wake *wake, const struct aux_call_event *event)
{
    const struct aux_wake_frame *frame = &wake->frames.items[event->depth];
    const char *name = event->scope->function->name;
    return frame->resume && frame->resume != event->source->target && !frame->is_handler &&
           !strstr(name, "_thunk") && !strstr(name, "retpoline");
}

static bool goes_astray(const struct aux_wake *wake, const struct aux_call_event *event)
{
    const struct aux_event *run = event->source;
    if (run->type != AUX_EVENT_BRANCH || !aux_is_plain_branch(run->flags) ||
        run->flags & AUX_FLAG_TRACE_END || !run->block || !event->scope)
        return false;
    const enum aux_exit exit = run->block->last.exit;
    return (exit == AUX_EXIT_RETURN && misses_caller(wake, event)) ||
           ((exit == AUX_EXIT_RETURN || exit == AUX_EXIT_INDIRECT) &&
            !aux_view_find(&wake->strand.context.view, run->target));
}

/* The block of an interrupt starts at the instruction that it came before. */
static enum aux_last_state state_after(const struct aux_event *run)
{
    if (!(run->flags & AUX_FLAG_ASYNC))
        return run->type == AUX_EVENT_BRANCH && run->flags & AUX_FLAG_SYSCALL &&
                       run->flags & AUX_FLAG_CALL
                   ? AUX_LAST_IN_SYSCALL
                   : AUX_LAST_RUNNING;
    const enum aux_exit exit =
        run->block && run->block->instructions == 1 ? run->block->last.exit : AUX_EXIT_NEXT;
    return exit == AUX_EXIT_RETURN     ? AUX_LAST_AT_RETURN
           : exit == AUX_EXIT_INDIRECT ? AUX_LAST_AT_INDIRECT
                                       : AUX_LAST_INTERRUPTED;
}

static bool take_run(struct aux_wake *wake, const struct aux_call_event *event)
{
    const struct aux_event *run = event->source;
    wake->expects_handler = aux_may_precede_handler(run);
    if (!run->ip)
        return true;
    wake->has_run = true;
    wake->time = event->time;
    wake->instructions = event->instructions;
    wake->place = (struct aux_whence){.view = wake->strand.context.view, .address = run->ip};
    wake->cpu = wake->strand.context.cpu;
    wake->comm = wake->strand.context.comm;
    wake->depth = event->depth;
    wake->state = state_after(run);
    const bool is_syscall = wake->state == AUX_LAST_IN_SYSCALL;

    const enum aux_last_view view = wake->options->view;
    struct aux_footprint branch = {AUX_STEP_BRANCH, .detail = run->flags, .from.address = run->ip,
                                   .to = run->target};
    if (view == AUX_LAST_BRANCHES)
        return run->type != AUX_EVENT_BRANCH || add(wake, event, branch);
    if (view == AUX_LAST_LINES && !add_line(wake, event))
        return false;
    branch.kind = is_syscall ? AUX_STEP_SYSCALL : AUX_STEP_STRAY;
    return !(is_syscall ? view == AUX_LAST_CALLS : goes_astray(wake, event)) ||
           add(wake, event, branch);
}

static bool take_gap(struct aux_wake *wake, const struct aux_call_event *event)
{
    const struct aux_event *gap = event->source;
    wake->state = AUX_LAST_IN_GAP;
    wake->time = event->time;
    return add(wake, event,
               (struct aux_footprint){AUX_STEP_GAP, .detail = gap->cause, .from.address = gap->ip});
}

bool aux_wake_follow(struct aux_wake *wake, const struct aux_strand *strand,
                     const struct aux_call_event *events, size_t count)
{
    wake->strand = *strand;
    for (const struct aux_call_event *event = events; event < events + count; event++) {
        if (event->type == AUX_CALL_LEAVE)
            wake->base -= !event->depth && event->manner == AUX_BY_CALL;
        else if (!(event->type == AUX_CALL_RUN     ? take_run(wake, event)
                   : event->type == AUX_CALL_ENTER ? enter(wake, event)
                   : event->type == AUX_CALL_GAP   ? take_gap(wake, event)
                                                   : true))
            return false;
    }
    return true;
}

/* A call that has yet to run an instruction is one deeper than the last that ran. */
static bool is_open(const struct aux_wake *wake, uint64_t step)
{
    const struct aux_footprint *footprint = footprint_at(wake, step);
    return footprint->kind <= AUX_STEP_HANDLER &&
           (footprint->depth <= wake->depth || footprint->instructions == wake->instructions) &&
           wake->frames.items[footprint->depth].step == step + 1;
}

static bool report_steps(const struct aux_wake *wake, struct aux_last_thread *thread)
{
    const uint64_t first = wake->step_count - AUX_MIN(wake->step_count, wake->options->count);
    int64_t lowest = INT64_MAX;
    for (uint64_t i = first; i < wake->step_count; i++)
        if (footprint_at(wake, i)->kind != AUX_STEP_GAP)
            lowest = AUX_MIN(lowest, footprint_at(wake, i)->level);
    for (uint64_t i = first; i < wake->step_count; i++) {
        const struct aux_footprint *footprint = footprint_at(wake, i);
        const bool is_gap = footprint->kind == AUX_STEP_GAP;
        struct aux_last_step step = {
            .kind = footprint->kind,
            .time = footprint->time,
            .instructions = wake->instructions - footprint->instructions,
            .repeats = footprint->repeats,
            .level = is_gap ? 0 : (unsigned)(footprint->level - lowest),
            .is_open = is_open(wake, i),
            .flags = is_gap ? 0 : footprint->detail,
            .cause = is_gap ? footprint->detail : 0,
            .callee = footprint->kind <= AUX_STEP_HANDLER ? footprint->scope->function->name : NULL,
        };
        const struct aux_whence to = {.view = footprint->from.view, .address = footprint->to};
        if (!aux_locus_find(wake->scopes, &footprint->from, &step.from) ||
            !aux_locus_find(wake->scopes, &to, &step.to) || !AUX_PUSH(&thread->steps, step))
            return false;
    }
    return true;
}

static bool report_frame(const struct aux_wake *wake, const struct aux_whence *whence,
                         uint64_t repeats, struct aux_last_thread *thread)
{
    if (thread->frames.count >= MOST_FRAMES) {
        thread->frames_left_out += repeats;
        return true;
    }
    struct aux_last_frame frame = {.repeats = repeats};
    if (!aux_locus_find(wake->scopes, whence, &frame.locus))
        return false;
    struct aux_source_frame sources[AUX_MAX_SOURCE_FRAMES] = {0};
    const size_t count = aux_whence_frames(whence, sources);
    for (size_t i = 0; i < AUX_MAX(count, 1); i++) {
        frame.locus.source = sources[i];
        if (!AUX_PUSH(&thread->frames, frame))
            return false;
    }
    return true;
}

static bool report_frames(const struct aux_wake *wake, struct aux_last_thread *thread)
{
    if (!report_frame(wake, &wake->place, 1, thread))
        return false;
    for (uint32_t depth = wake->depth; depth;) {
        const struct aux_wake_frame *frame = &wake->frames.items[depth];
        uint64_t repeats = 0;
        for (; depth && wake->frames.items[depth].resume == frame->resume; depth--)
            repeats++;
        const struct aux_whence caller = {wake->place.view, frame->resume,
                                          frame->resume && !frame->is_handler};
        if (!report_frame(wake, &caller, repeats, thread))
            return false;
    }
    return true;
}

bool aux_wake_report(const struct aux_wake *wake, struct aux_last_thread *thread)
{
    thread->thread = wake->strand.context.thread;
    thread->queue = wake->strand.queue;
    thread->comm = wake->comm;
    thread->cpu = wake->cpu;
    thread->time = wake->time;
    thread->state = wake->state;
    return report_steps(wake, thread) && report_frames(wake, thread);
}
