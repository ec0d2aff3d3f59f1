#include "synth/stream.h"

#include "session/gap_selection.h"
#include "synth/operation.h"
#include "synth/sampler.h"
#include "synth/split.h"
#include "synth/tracker.h"

enum {
    /* Branches in the kernel between an interrupt and the code that records a sample. */
    MAX_KERNEL_LAG = 1024,
    PREFETCH_EVENTS = 16,
};

struct stream {
    struct aux_synth synth;
    const struct aux_sample_sink *sink;
    struct aux_needs shown; /* The branches that go past the sampler. */
    bool samples, tracks, has_pebs, sees_kernel;
    struct aux_sampler sampler;
    struct aux_splitter splitter;
    struct aux_tracker tracker;
    uint64_t skipped;
};

static struct aux_error *sift(void *self, const struct aux_record *record, bool *keep)
{
    struct stream *stream = self;
    aux_pebs_events_apply(&stream->synth.pebs, record);
    const struct aux_sample_sink *sink = stream->sink;
    return sink->sift ? sink->sift(sink->self, record, keep) : NULL;
}

static struct aux_error *begin(void *self)
{
    struct stream *stream = self;
    struct aux_synth *synth = &stream->synth;
    const struct aux_session *session = synth->session;
    const struct aux_itrace *itrace = &synth->options->itrace;
    const struct aux_decoder *decoder = session->decoder;
    if (decoder) {
        AUX_TRY_ALLOC(aux_synth_attrs_init(&synth->attrs, session, itrace));
        aux_sampler_init(&stream->sampler, itrace, &decoder->timebase, stream->shown,
                         synth->options->ipc);
        /* A trace with no flow gives a sample at each address, asked for or not. */
        stream->samples |= decoder->no_flow != NULL;
        stream->sees_kernel = !decoder->attr || !decoder->attr->attr.exclude_kernel;
        if (itrace->record_histories)
            stream->tracker.history_size += stream->sees_kernel ? MAX_KERNEL_LAG : 1;
    }
    if (session->recording)
        AUX_EACH (attr, &session->recording->attrs)
            stream->has_pebs |= (*attr)->attr.aux_output;
    AUX_TRY_ALLOC(!stream->tracks || aux_find_breaks(session, &synth->options->selection->times,
                                                     &stream->tracker.breaks));
    return stream->sink->begin ? stream->sink->begin(stream->sink->self, synth) : NULL;
}

static bool is_asked_for(const struct stream *stream, const struct aux_event *event)
{
    const struct aux_itrace *itrace = &stream->synth.options->itrace;
    switch (event->type) {
    case AUX_EVENT_BRANCH:
        return event->flags & itrace->branches;
    case AUX_EVENT_GAP:
        return itrace->gaps >> event->cause & 1;
    case AUX_EVENT_NOTE:
        if (event->note == AUX_NOTE_OPERATION)
            return true; /* The sampler has chosen. */
        return event->note == AUX_NOTE_PEBS ? stream->has_pebs
                                            : !!stream->synth.attrs.by_kind[event->note].name;
    default:
        return true;
    }
}

static bool is_selected(const struct stream *stream, const struct aux_batch *batch,
                        const struct aux_event *event)
{
    const struct aux_selection *selection = stream->synth.options->selection;
    const struct aux_context *context = aux_context_of(batch, event);
    if (event->type == AUX_EVENT_GAP)
        return aux_selects_gap(selection, stream->synth.session, context, event);
    return aux_selects_time(selection, event->time) && aux_selects_context(selection, context);
}

static void drop_unwanted(const struct stream *stream, struct aux_batch *batch)
{
    const struct aux_selection *selection = stream->synth.options->selection;
    bool keeps_all = !batch->has_gaps && !batch->annexes.count && !selection->times.count;
    AUX_EACH (stint, &batch->stints)
        keeps_all &= aux_selects_context(selection, &stint->context);
    if (keeps_all && !stream->has_pebs)
        return;
    size_t kept = 0;
    AUX_EACH (event, &batch->events)
        if (is_asked_for(stream, event) && is_selected(stream, batch, event))
            batch->events.items[kept++] = *event;
    batch->events.count = kept;
}

static struct aux_error *admit(void *self, const struct aux_queue *queue, struct aux_batch *batch)
{
    struct stream *stream = self;
    const struct aux_sample_sink *sink = stream->sink;
    if (queue && sink->admit)
        AUX_TRY(sink->admit(sink->self, batch));
    /* Most batches of branches have no note, and then need no second look. */
    if (queue && (stream->samples || batch->annexes.count))
        AUX_TRY(aux_sampler_apply(&stream->sampler, queue->index, batch));
    const bool has_records = !queue || queue->samples.count;
    if ((queue && stream->has_pebs) || (has_records && !stream->synth.options->whole_samples))
        AUX_TRY(aux_splitter_apply(&stream->splitter, &stream->synth, batch));
    if (!stream->tracks)
        drop_unwanted(stream, batch);
    return NULL;
}

/* A return shows at the depth of its call. */
static uint16_t depth_of(const struct aux_track *track, const struct aux_event *event)
{
    const size_t frames = aux_stack_depth(&track->stack) + !!(event->flags & AUX_FLAG_RETURN);
    return (uint16_t)AUX_MIN(frames, UINT16_MAX);
}

/* Brings the track up to date, and gives the depth at which a branch shows. */
static bool follow(struct stream *stream, struct aux_track *track, const struct aux_view *view,
                   const struct aux_event *event, uint16_t *depth)
{
    struct aux_tracker *tracker = &stream->tracker;
    if (AUX_UNLIKELY(tracker->breaks_passed < tracker->breaks.count))
        aux_tracker_pass_breaks(tracker, event->time);
    if (event->type == AUX_EVENT_NOTE && event->note == AUX_NOTE_RESTART)
        aux_track_forget(track);
    const bool is_branch = event->type == AUX_EVENT_BRANCH;
    if (is_branch && tracker->history_size)
        aux_history_add(&track->history, event);
    if (!tracker->keeps_stacks || (!is_branch && event->type != AUX_EVENT_GAP))
        return true;
    if (aux_stack_needs(event) && !aux_stack_apply(&track->stack, view, event))
        return false;
    *depth = depth_of(track, event);
    return true;
}

static bool add_stacks(const struct stream *stream, const struct aux_track *track,
                       struct aux_batch *batch, struct aux_event *event)
{
    const struct aux_itrace *itrace = &stream->synth.options->itrace;
    const bool late = event->type == AUX_EVENT_RECORD;
    bool chain = late ? itrace->record_chains : itrace->chains;
    bool history = late ? itrace->record_histories : itrace->histories;
    uint64_t ip = event->ip;
    if (late && (chain || history)) {
        struct aux_sample sample;
        if (!aux_synth_sample(&stream->synth, batch, event, &sample, NULL))
            return true;
        chain &= !(sample.origin.attr->attr.sample_type & PERF_SAMPLE_CALLCHAIN);
        history &= !(sample.origin.attr->attr.sample_type & PERF_SAMPLE_BRANCH_STACK);
        ip = sample.ip;
    }
    /* An interrupt leaves frames only if the trace follows it. */
    const bool deeper = late && stream->sees_kernel;
    return (!chain || aux_track_add_chain(track, itrace->chain_size, ip, deeper, batch, event)) &&
           (!history || aux_track_add_history(track, itrace->history_size, ip, late, batch, event));
}

static bool is_skipped(struct stream *stream, const struct aux_event *event)
{
    if (stream->skipped == stream->synth.options->itrace.skip || event->type == AUX_EVENT_GAP ||
        event->type == AUX_EVENT_RECORD)
        return false;
    stream->skipped++;
    return true;
}

/* Whether nothing but its flags decides what becomes of a branch. */
static bool is_steady(const struct stream *stream)
{
    const struct aux_synth_options *options = stream->synth.options;
    return stream->tracker.breaks_passed == stream->tracker.breaks.count &&
           stream->skipped == options->itrace.skip && !options->selection->times.count;
}

static bool is_bare_branch(const struct aux_event *event, uint32_t stint)
{
    return event->type == AUX_EVENT_BRANCH && event->stint == stint && !event->annex;
}

/*
 * A fast twin of order_event(), for branches that only go into the history. Returns the first event
 * that it did not take.
 */
static const struct aux_event *note_branches(struct aux_track *track, struct aux_stretch stretch)
{
    const uint32_t stint = stretch.at->stint;
    struct aux_history history = track->history;
    for (; stretch.at < stretch.end && is_bare_branch(stretch.at, stint); stretch.at++)
        aux_history_add(&history, stretch.at);
    track->history = history;
    return stretch.at;
}

/*
 * Another, for those that go to the stack, and are shown if they have any of `shown`. Each is
 * copied and then kept or not, and its block is fetched ahead. NULL when memory runs out.
 */
static const struct aux_event *stack_branches(struct aux_track *track, struct aux_stretch stretch,
                                              unsigned shown, struct aux_batch *ordered)
{
    const uint32_t stint = stretch.at->stint;
    const struct aux_context *context = aux_context_of(stretch.batch, stretch.at);
    uint32_t new_stint;
    if (!AUX_RESERVE(&ordered->events, (size_t)(stretch.end - stretch.at)) ||
        !aux_batch_find_stint(ordered, context, &new_stint))
        return NULL;
    struct aux_event *out = ordered->events.items + ordered->events.count;
    const struct aux_event *event = stretch.at;
    for (; event < stretch.end && is_bare_branch(event, stint); event++) {
        if (stretch.end - event > PREFETCH_EVENTS)
            __builtin_prefetch(event[PREFETCH_EVENTS].block);
        if (!aux_stack_take_call(&track->stack, event) &&
            !aux_stack_take_return(&track->stack, event) && aux_stack_needs(event) &&
            !aux_stack_apply(&track->stack, &context->view, event))
            return NULL;
        *out = *event;
        out->stint = new_stint;
        out->depth = depth_of(track, event);
        out += (event->flags & shown) != 0;
    }
    ordered->events.count = (size_t)(out - ordered->events.items);
    return event;
}

/* False when memory runs out. */
static bool order_event(struct stream *stream, struct aux_track *track, bool selected,
                        const struct aux_batch *batch, const struct aux_event *event,
                        struct aux_batch *ordered)
{
    uint16_t depth = 0;
    if (!follow(stream, track, &aux_context_of(batch, event)->view, event, &depth))
        return false;
    if (!is_asked_for(stream, event) || is_skipped(stream, event))
        return true;
    if (event->type == AUX_EVENT_GAP
            ? !is_selected(stream, batch, event)
            : !selected || !aux_selects_time(stream->synth.options->selection, event->time))
        return true;
    struct aux_event *copy = aux_batch_copy_event(ordered, batch, event);
    if (!copy)
        return false;
    copy->depth = depth;
    return event->type == AUX_EVENT_BRANCH || event->type == AUX_EVENT_GAP ||
           aux_is_operation(event) || add_stacks(stream, track, ordered, copy);
}

static struct aux_error *order_stretch(struct stream *stream, struct aux_stretch stretch,
                                       struct aux_batch *ordered)
{
    const struct aux_synth_options *options = stream->synth.options;
    struct aux_tracker *tracker = &stream->tracker;
    const struct aux_context *context = NULL;
    struct aux_track *track = NULL;
    bool selected = false;
    while (stretch.at < stretch.end) {
        if (context != aux_context_of(stretch.batch, stretch.at)) {
            context = aux_context_of(stretch.batch, stretch.at);
            selected = aux_selects_context(options->selection, context);
            AUX_TRY_ALLOC(track = aux_tracker_find(tracker, context));
        }
        const unsigned shown = selected ? options->itrace.branches : 0;
        const bool fast = is_bare_branch(stretch.at, stretch.at->stint) && is_steady(stream);
        if (fast && tracker->keeps_stacks && !tracker->history_size)
            AUX_TRY_ALLOC(stretch.at = stack_branches(track, stretch, shown, ordered));
        else if (fast && tracker->history_size && !tracker->keeps_stacks && !shown)
            stretch.at = note_branches(track, stretch);
        else
            AUX_TRY_ALLOC(
                order_event(stream, track, selected, stretch.batch, stretch.at++, ordered));
    }
    return NULL;
}

/*
 * Says whether each stretch can be followed on its own, as it can unless a thread changes CPU
 * within the slice. That leaves the merging, of far fewer events, to the workers that render.
 */
static struct aux_error *check_apart(struct stream *stream, const struct aux_merge *events,
                                     bool *apart)
{
    const struct aux_itrace *itrace = &stream->synth.options->itrace;
    struct aux_tracker *tracker = &stream->tracker;
    *apart = stream->skipped == itrace->skip && tracker->breaks_passed == tracker->breaks.count &&
             !itrace->record_chains && !itrace->record_histories;
    AUX_TRY_ALLOC(aux_tracker_check_apart(tracker, events, apart));
    return NULL;
}

static struct aux_error *order(void *self, struct aux_merge *events, struct aux_ordered *ordered)
{
    struct stream *stream = self;
    bool apart;
    AUX_TRY(check_apart(stream, events, &apart));
    if (apart) {
        AUX_EACH (stretch, events) {
            AUX_TRY(order_stretch(stream, *stretch, &ordered->batch));
            AUX_TRY_ALLOC(aux_ordered_end_part(ordered));
        }
        return NULL;
    }
    aux_merge_start(events);
    for (struct aux_stretch stretch; aux_merge_next(events, &stretch);)
        AUX_TRY(order_stretch(stream, stretch, &ordered->batch));
    AUX_TRY_ALLOC(aux_ordered_end_part(ordered));
    return NULL;
}

static struct aux_error *render(void *self, unsigned worker, struct aux_merge *events,
                                struct aux_text *text)
{
    const struct aux_sample_sink *sink = ((const struct stream *)self)->sink;
    return sink->render(sink->self, worker, events, text);
}

/* Sets what the stream does, and returns what the decoder has to give for that. */
static struct aux_needs plan(struct stream *stream)
{
    const struct aux_synth_options *options = stream->synth.options;
    const struct aux_itrace *itrace = &options->itrace;
    struct aux_tracker *tracker = &stream->tracker;
    tracker->keeps_stacks = options->depths || itrace->chains || itrace->record_chains;
    tracker->history_size =
        itrace->histories || itrace->record_histories ? itrace->history_size : 0;
    stream->tracks = tracker->keeps_stacks || tracker->history_size || itrace->skip;
    stream->shown = (struct aux_needs){
        .branches = itrace->branches | (tracker->keeps_stacks ? AUX_STACK_BRANCHES : 0) |
                    (tracker->history_size ? AUX_FLAG_BRANCH : 0),
        .indirect = tracker->keeps_stacks,
    };

    const bool cycles = itrace->cycles || options->ipc;
    struct aux_needs needs = stream->shown;
    needs.quick = itrace->quick;
    needs.runs = itrace->instructions || cycles;
    needs.ticks = needs.runs && itrace->unit != AUX_PERIOD_INSTRUCTIONS;
    needs.notes = itrace->notes | (cycles ? 1 << AUX_NOTE_CYCLES | 1 << AUX_NOTE_ROUGH_CYCLES : 0) |
                  (stream->tracks ? 1 << AUX_NOTE_RESTART : 0) |
                  (itrace->outcomes ? 1 << AUX_NOTE_OPERATION : 0);
    stream->samples = needs.runs || needs.quick;
    return needs;
}

struct aux_error *aux_synth_run(struct aux_session *session,
                                const struct aux_synth_options *options,
                                const struct aux_sample_sink *sink,
                                const struct aux_run_options *run)
{
    struct stream stream = {.synth = {.session = session, .options = options}, .sink = sink};
    const struct aux_needs needs = plan(&stream);
    const struct aux_consumer consumer = {
        .needs = needs,
        .ignores_trace = aux_needs_only_counts(needs) && !options->itrace.gaps,
        .times = &options->selection->times,
        .self = &stream,
        .sift = sift,
        .begin = begin,
        .admit = admit,
        .order = stream.tracks ? order : NULL,
        .render = render,
        .renders_in_order = sink->renders_in_order,
        .writer = sink->writer,
    };
    struct aux_error *error = aux_session_run(session, &consumer, run);
    aux_tracker_deinit(&stream.tracker);
    aux_splitter_deinit(&stream.splitter);
    aux_sampler_deinit(&stream.sampler);
    aux_synth_attrs_deinit(&stream.synth.attrs);
    return error;
}
