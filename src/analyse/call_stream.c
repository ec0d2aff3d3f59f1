/* Gives each strand's events to its follower, in order, in the engine's one serial stage. */
#include "analyse/call_stream.h"

#include "analyse/call_follower.h"
#include "session/gap_selection.h"
#include "session/roster.h"
#include "synth/tracker.h"

struct member {
    struct aux_follower follower;
    size_t lane; /* In which it was last seen. */
};

struct stream {
    struct aux_session *session;
    const struct aux_selection *selection;
    struct aux_gap_log *gaps;
    struct aux_tracker tracker;
    AUX_VEC(struct member *) members;
    struct aux_table member_of_track;
    struct aux_table holder_of_lane; /* The member that was last seen in each. */
    struct aux_call_outlet outlet;
};

static struct aux_error *sift(void *self, const struct aux_record *record, bool *keep)
{
    const struct aux_decoder *decoder = ((const struct stream *)self)->session->decoder;
    *keep = (record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE) &&
            decoder && decoder->timebase.mult && record->origin.time && record->origin.tid > 0;
    return NULL;
}

static struct aux_error *begin(void *self)
{
    struct stream *stream = self;
    AUX_TRY(aux_session_check_flow(stream->session));
    AUX_TRY(aux_session_check_selection(stream->session, stream->selection));
    AUX_TRY_ALLOC(
        aux_find_breaks(stream->session, &stream->selection->times, &stream->tracker.breaks));
    return NULL;
}

static struct aux_error *admit(void *self, const struct aux_queue *queue, struct aux_batch *batch)
{
    const struct stream *stream = self;
    if (queue && stream->selection->roster)
        AUX_TRY(aux_roster_check(stream->selection->roster, batch));
    return queue && stream->gaps
               ? aux_gap_log_add(stream->gaps, batch, stream->session, stream->selection)
               : NULL;
}

/* The tracker tells threadless flows apart by their CPUs, which a queue may lack. */
static struct aux_track *track_of(struct stream *stream, const struct aux_context *context,
                                  size_t lane)
{
    struct aux_context owner = *context;
    owner.cpu = (int32_t)lane;
    return aux_tracker_find(&stream->tracker, &owner);
}

/* NULL when memory runs out. */
static struct member *member_of(struct stream *stream, const struct aux_context *context,
                                size_t lane)
{
    struct aux_track *track = track_of(stream, context, lane);
    struct member *member = aux_table_get(&stream->member_of_track, (uintptr_t)track);
    if (member || !track)
        return member;
    member = calloc(1, sizeof *member);
    if (!member || !AUX_PUSH(&stream->members, member)) {
        free(member);
        return NULL;
    }
    member->follower = (struct aux_follower){
        .strand = {stream->members.count - 1, stream->session->queues.all.items[lane - 1],
                   *context},
        .outlet = &stream->outlet,
        .stack = &track->stack,
    };
    return aux_table_put(&stream->member_of_track, (uintptr_t)track, member) ? member : NULL;
}

static struct aux_follower *turn_to(struct stream *stream, struct member *member)
{
    aux_outlet_flush(&stream->outlet);
    stream->outlet.strand = &member->follower.strand;
    return &member->follower;
}

static struct aux_error *take_switch(struct stream *stream, const struct aux_batch *batch,
                                     const struct aux_event *event)
{
    const struct aux_context *context = aux_context_of(batch, event);
    struct aux_record record;
    if (!context->thread || !aux_event_record(stream->session->recording, batch, event, &record))
        return NULL;
    struct aux_track *track = track_of(stream, context, 0);
    AUX_TRY_ALLOC(track);
    struct member *member = aux_table_get(&stream->member_of_track, (uintptr_t)track);
    if (!member)
        return NULL;
    struct aux_follower *follower = turn_to(stream, member);
    if (!track->stack.frames.kept || !aux_selects_time(stream->selection, event->time) ||
        (context->cpu >= 0 && !aux_selects_context(stream->selection, context)))
        aux_follower_cut(follower);
    else if (record.context_switch.out)
        aux_follower_switch_out(follower, event->time,
                                record.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
    else
        aux_follower_switch_in(follower, event->time);
    return NULL;
}

static bool has_breaks_ahead(const struct stream *stream)
{
    return stream->tracker.breaks_passed < stream->tracker.breaks.count;
}

static void take_singly(struct stream *stream, struct aux_follower *follower,
                        struct aux_stretch part, bool selected)
{
    for (const struct aux_event *event = part.at; event < part.end; event++) {
        aux_tracker_pass_breaks(&stream->tracker, event->time);
        /* A frame that opened before the clock started would seem to have run since boot. */
        if (event->time && !follower->time)
            aux_follower_cut(follower);
        if (event->type == AUX_EVENT_GAP
                ? aux_selects_gap(stream->selection, stream->session, &follower->strand.context,
                                  event)
                : selected && aux_selects_time(stream->selection, event->time))
            aux_follower_show(follower, part.batch, event, 1);
        else
            aux_follower_hide(follower, event);
    }
}

/* Takes events that have one context. */
static struct aux_error *take_stint(struct stream *stream, struct aux_stretch part)
{
    const struct aux_selection *selection = stream->selection;
    const struct aux_context *context = aux_context_of(part.batch, part.at);
    struct member *member = member_of(stream, context, part.lane);
    AUX_TRY_ALLOC(member);
    struct aux_follower *follower = turn_to(stream, member);
    /* In a trace of the kernel, a thread is back before the record that says so. */
    if (member->lane != part.lane || aux_table_get(&stream->holder_of_lane, part.lane) != member) {
        member->lane = part.lane;
        AUX_TRY_ALLOC(aux_table_put(&stream->holder_of_lane, part.lane, member));
        if (follower->stack->frames.kept && aux_selects_time(selection, part.at->time))
            aux_follower_switch_in(follower, part.at->time);
        aux_outlet_flush(&stream->outlet);
    }
    if (selection->roster &&
        !aux_roster_has_thread(selection->roster, context->thread, part.batch->queue)) {
        aux_tracker_pass_breaks(&stream->tracker, part.end[-1].time);
        return NULL;
    }
    follower->strand.context = *context;
    const bool selected = aux_selects_context(selection, context);
    const bool clock_starts = !follower->time && part.end[-1].time;
    if (selected && !selection->times.count && !has_breaks_ahead(stream) && !clock_starts)
        aux_follower_show(follower, part.batch, part.at, (size_t)(part.end - part.at));
    else
        take_singly(stream, follower, part, selected);
    return NULL;
}

static struct aux_error *take_stretch(struct stream *stream, struct aux_stretch stretch)
{
    for (struct aux_stretch part = stretch; part.at < stretch.end; part.at = part.end) {
        part.end = part.at->stint == stretch.end[-1].stint ? stretch.end : part.at + 1;
        while (part.end < stretch.end && part.end->stint == part.at->stint)
            part.end++;
        AUX_TRY(stretch.lane ? take_stint(stream, part) : take_switch(stream, part.batch, part.at));
    }
    return NULL;
}

static struct aux_error *take_error(struct stream *stream)
{
    aux_outlet_flush(&stream->outlet);
    struct aux_error *error = stream->outlet.error;
    stream->outlet.error = NULL;
    return error;
}

static struct aux_error *render(void *self, unsigned worker, struct aux_merge *events,
                                struct aux_text *text)
{
    (void)worker;
    (void)text;
    struct stream *stream = self;
    /* Unless a thread changes CPU or is switched within a slice, its stretches need no merging. */
    bool apart = !has_breaks_ahead(stream);
    AUX_EACH (stretch, events)
        apart &= stretch->at->type != AUX_EVENT_RECORD;
    AUX_TRY_ALLOC(aux_tracker_check_apart(&stream->tracker, events, &apart));
    if (apart)
        AUX_EACH (stretch, events)
            AUX_TRY(take_stretch(stream, *stretch));
    else
        for (struct aux_stretch stretch; aux_merge_next(events, &stretch);)
            AUX_TRY(take_stretch(stream, stretch));
    return take_error(stream);
}

static struct aux_error *finish(struct stream *stream)
{
    AUX_TRY(aux_session_check_flow(stream->session));
    AUX_EACH (member, &stream->members)
        aux_follower_cut(turn_to(stream, *member));
    return take_error(stream);
}

static void destroy(struct stream *stream)
{
    AUX_EACH (member, &stream->members) {
        aux_follower_deinit(&(*member)->follower);
        free(*member);
    }
    free(stream->members.items);
    aux_table_deinit(&stream->member_of_track);
    aux_table_deinit(&stream->holder_of_lane);
    aux_tracker_deinit(&stream->tracker);
    aux_error_destroy(stream->outlet.error);
    free(stream);
}

struct aux_error *aux_call_stream_run(struct aux_session *session,
                                      const struct aux_selection *selection,
                                      const struct aux_run_options *options,
                                      struct aux_scopes *scopes, const struct aux_call_sink *sink,
                                      struct aux_gap_log *gaps)
{
    struct stream *stream = calloc(1, sizeof *stream);
    AUX_TRY_ALLOC(stream);
    /* As in `stats`, a range of time selects block by block. */
    const bool runs = sink->wants_runs || selection->times.count;
    stream->session = session;
    stream->selection = selection;
    stream->gaps = gaps;
    stream->outlet.sink = sink;
    stream->outlet.scopes = scopes;
    stream->outlet.has_every_run = runs;
    const struct aux_consumer consumer = {
        .needs = {.branches = AUX_STACK_BRANCHES,
                  .notes = 1 << AUX_NOTE_PTWRITE | 1 << AUX_NOTE_RESTART,
                  .runs = runs,
                  .scopes = !runs},
        .scopes = scopes,
        .times = &selection->times,
        .self = stream,
        .sift = sift,
        .begin = begin,
        .admit = admit,
        .render = render,
        .renders_in_order = true,
    };
    struct aux_error *error = aux_session_run(session, &consumer, options);
    if (!error)
        error = finish(stream);
    destroy(stream);
    return error;
}

const char *aux_absence_name(enum aux_absence absence)
{
    static const char *const names[AUX_AWAY_COUNT] = {
        [AUX_AWAY_SYSCALL] = "[syscall]",   [AUX_AWAY_INTERRUPT] = "[interrupt]",
        [AUX_AWAY_BLOCKED] = "[blocked]",   [AUX_AWAY_PREEMPTED] = "[preempted]",
        [AUX_AWAY_UNTRACED] = "[untraced]",
    };
    return names[absence];
}
