#include "analyse/last.h"

#include "analyse/wake.h"

#include <signal.h>

enum {
    /* A tail that is too short grows, but not to look far for a thread that only spins. */
    FIRST_TAIL_BYTES = 16 << 10,
    TAIL_GROWTH = 8,
    LONGEST_TAIL_BYTES = 1 << 20,
    BYTES_PER_STEP = 256,
    /* Each thread's tail costs a search of the sideband, and about as much as so many bytes. */
    FEW_THREADS = 1024,
    BYTES_PER_THREAD = 64 << 10,
};

struct search {
    struct aux_last *last;
    struct aux_session *session;
    const struct aux_selection *selection;
    const struct aux_run_options *run;
    const struct aux_last_options *options;
    bool takes_all; /* Of the trace, in place of tails. */
};

/* One decoding of a tail. */
struct attempt {
    const struct search *search;
    const struct aux_thread *thread; /* NULL for all. */
    struct aux_portions portions;
    struct aux_portion_reach reach;
    struct aux_intervals times;
    AUX_VEC(struct aux_wake) wakes; /* By strand. */
    struct aux_gap_log gaps;
};

static void attempt_deinit(struct attempt *attempt)
{
    AUX_EACH (wake, &attempt->wakes)
        aux_wake_deinit(wake);
    free(attempt->wakes.items);
    free(attempt->portions.items);
    free(attempt->times.items);
    aux_gap_log_deinit(&attempt->gaps);
}

static struct aux_error *take(void *self, const struct aux_strand *strand,
                              const struct aux_call_event *events, size_t count)
{
    struct attempt *attempt = self;
    if (attempt->thread && strand->context.thread != attempt->thread)
        return NULL;
    const struct aux_wake blank = {.options = attempt->search->options,
                                   .scopes = attempt->search->last->scopes};
    while (attempt->wakes.count <= strand->index)
        AUX_TRY_ALLOC(AUX_PUSH(&attempt->wakes, blank));
    AUX_TRY_ALLOC(aux_wake_follow(&attempt->wakes.items[strand->index], strand, events, count));
    return NULL;
}

/* Gives the selected times within `bounds`, or none if that leaves out nothing. */
static bool narrow_times(const struct aux_intervals *selected, struct aux_interval bounds,
                         struct aux_intervals *times)
{
    if (!selected->count)
        return (!bounds.first && bounds.last == UINT64_MAX) || AUX_PUSH(times, bounds);
    AUX_EACH (interval, selected) {
        const struct aux_interval part = {AUX_MAX(interval->first, bounds.first),
                                          AUX_MIN(interval->last, bounds.last)};
        if (part.first <= part.last && !AUX_PUSH(times, part))
            return false;
    }
    return true;
}

static struct aux_error *decode(struct attempt *attempt, uint64_t most_bytes)
{
    const struct search *search = attempt->search;
    struct aux_selection selection = *search->selection;
    const struct aux_portion_request request = {
        attempt->thread,
        {selection.times.count ? selection.times.items[0].first : 0, search->last->until},
        most_bytes};
    AUX_TRY_ALLOC(
        aux_find_portions(search->session, &request, &attempt->portions, &attempt->reach));
    const struct aux_interval bounds = {attempt->reach.since, search->last->until};
    AUX_TRY_ALLOC(narrow_times(&selection.times, bounds, &attempt->times));
    if (!attempt->portions.count || bounds.first > bounds.last ||
        (selection.times.count && !attempt->times.count))
        return NULL;

    selection.times = attempt->times;
    const uint64_t tid = attempt->thread ? (uint64_t)attempt->thread->tid : 0;
    struct aux_interval only_tid = {tid, tid};
    if (attempt->thread)
        selection.tids = (struct aux_intervals){&only_tid, 1, 1};
    struct aux_run_options run = *search->run;
    run.portions = &attempt->portions;
    if (!search->takes_all)
        run.progress = NULL;
    return aux_call_stream_run(
        search->session, &selection, &run, search->last->scopes,
        &(struct aux_call_sink){.self = attempt, .wants_runs = true, .take = take}, &attempt->gaps);
}

static bool suffices(const struct attempt *attempt, uint64_t bytes)
{
    const uint64_t count = attempt->search->options->count;
    bool has_any = false, has_enough = true;
    AUX_EACH (wake, &attempt->wakes) {
        has_any |= wake->has_run;
        has_enough &= !wake->has_run || wake->step_count >= count;
    }
    return attempt->reach.is_whole ||
           (has_any &&
            (has_enough || bytes >= AUX_MAX(LONGEST_TAIL_BYTES, count * BYTES_PER_STEP)));
}

static struct aux_error *keep(struct aux_last *last, struct attempt *attempt)
{
    AUX_EACH (wake, &attempt->wakes) {
        if (!wake->has_run)
            continue;
        const struct aux_thread *thread = wake->strand.context.thread;
        AUX_TRY_ALLOC(AUX_PUSH(
            &last->threads, (struct aux_last_thread){
                                .is_marked = last->mark && thread && last->mark->tid == thread->tid,
                                .is_whole = attempt->reach.is_whole,
                            }));
        AUX_TRY_ALLOC(aux_wake_report(wake, &AUX_LAST(&last->threads)));
    }
    AUX_TRY_ALLOC(aux_gap_log_join(&last->gaps, &attempt->gaps));
    return NULL;
}

static struct aux_error *follow(const struct search *search, const struct aux_thread *thread)
{
    struct aux_error *error = NULL;
    bool is_done = false;
    for (uint64_t bytes = search->takes_all ? UINT64_MAX : FIRST_TAIL_BYTES; !error && !is_done;
         bytes *= TAIL_GROWTH) {
        struct attempt attempt = {.search = search, .thread = thread};
        error = decode(&attempt, bytes);
        is_done = suffices(&attempt, bytes);
        if (!error && is_done)
            error = keep(search->last, &attempt);
        attempt_deinit(&attempt);
    }
    return error;
}

static bool is_selected(const struct aux_selection *selection, const struct aux_thread *thread)
{
    AUX_EACH (name, &thread->names)
        if (aux_selects_thread(selection, thread->pid, thread->tid, name->name))
            return true;
    return false;
}

static bool is_crowded(const struct aux_session *session, const struct aux_selection *selection)
{
    uint64_t threads = 0;
    AUX_EACH (thread, &session->machine.threads)
        threads += is_selected(selection, *thread);
    return threads > FEW_THREADS && session->queues.size <= threads * BYTES_PER_THREAD &&
           aux_session_places_threads(session);
}

/* A thread that has long been asleep has nothing in the tail of any CPU, so each gets its own. */
static struct aux_error *follow_all(const struct search *search)
{
    if (search->takes_all || !aux_session_places_threads(search->session))
        return follow(search, NULL);
    AUX_EACH (thread, &search->session->machine.threads)
        if (is_selected(search->selection, *thread))
            AUX_TRY(follow(search, *thread));
    return NULL;
}

/* The last crash, or else the last trigger. */
static const struct aux_mark *notable_mark(const struct aux_features *features)
{
    const struct aux_mark *found = NULL;
    AUX_EACH (mark, &features->marks)
        if (mark->cause == AUX_MARK_CRASH ||
            (mark->cause == AUX_MARK_TRIGGER && (!found || found->cause != AUX_MARK_CRASH)))
            found = mark;
    return found;
}

static struct aux_error *choose_end(const struct search *search)
{
    struct aux_last *last = search->last;
    const struct aux_session *session = search->session;
    const struct aux_last_options *options = search->options;
    const struct aux_intervals *times = &search->selection->times;
    const struct aux_features *features = session->recording ? &session->recording->features : NULL;
    const size_t marks = features ? features->marks.count : 0;
    if (options->snapshot > marks)
        return aux_error_create(AUX_ERROR_INPUT,
                                "%s marks no snapshot %u; `auxtrace info` lists those that it does",
                                session->name, options->snapshot);
    if (!last->has_clock && (options->at || (options->snapshot && options->snapshot < marks)))
        return aux_error_create(
            AUX_ERROR_INPUT, "%s has no timestamps, so only its end can be found", session->name);
    if (options->snapshot)
        last->mark = &features->marks.items[options->snapshot - 1];
    else if (marks && !options->at && !times->count)
        last->mark = notable_mark(features);

    last->until = options->at ? options->at : UINT64_MAX;
    if (last->mark && last->mark->time && last->has_clock && last->mark->cause != AUX_MARK_CRASH)
        last->until = last->mark->time;
    if (times->count)
        last->until = AUX_MIN(last->until, AUX_LAST(times).last);
    return NULL;
}

static bool is_in_abort(const struct aux_last_thread *thread)
{
    AUX_EACH (frame, &thread->frames)
        if (frame->locus.function && strcmp(frame->locus.function, "abort") == 0)
            return true;
    return false;
}

/* How much its end suggests that a thread caused that signal. 0 for not at all. */
static unsigned suspicion(const struct aux_last_thread *thread, uint32_t signal)
{
    if (signal == SIGABRT)
        return is_in_abort(thread);
    if (thread->state == AUX_LAST_AT_RETURN || thread->state == AUX_LAST_AT_INDIRECT)
        return signal == SIGSEGV ? 2 : 1;
    return thread->state != AUX_LAST_IN_SYSCALL;
}

/* With trace hardware, the recorder learns only the signal. */
static void find_suspect(struct aux_last *last)
{
    struct aux_last_thread *suspect = NULL;
    unsigned most = 0;
    AUX_EACH (thread, &last->threads) {
        const unsigned level = suspicion(thread, last->mark->signal);
        if (level >= most)
            suspect = level > most ? thread : NULL;
        most = AUX_MAX(most, level);
    }
    if (suspect)
        suspect->is_suspect = true;
}

static bool leaves_out_threads(const struct aux_selection *selection)
{
    return selection->pids.count || selection->tids.count || selection->cpus.count ||
           selection->comms;
}

static int by_interest(const void *a, const void *b)
{
    const struct aux_last_thread *one = a, *other = b;
    if (one->is_marked != other->is_marked)
        return one->is_marked ? -1 : 1;
    if (one->is_suspect != other->is_suspect)
        return one->is_suspect ? -1 : 1;
    if (one->time != other->time)
        return AUX_COMPARE(other->time, one->time);
    if (one->queue != other->queue)
        return AUX_COMPARE(one->queue->index, other->queue->index);
    return AUX_COMPARE(one->thread ? one->thread->index : SIZE_MAX,
                       other->thread ? other->thread->index : SIZE_MAX);
}

struct aux_error *aux_last_compute(struct aux_last *last, struct aux_session *session,
                                   const struct aux_selection *selection,
                                   const struct aux_run_options *run,
                                   const struct aux_last_options *options)
{
    if (!session->loaded)
        AUX_TRY(aux_session_load(session));
    AUX_TRY(aux_session_check_flow(session));
    AUX_TRY(aux_session_check_selection(session, selection));
    last->view = options->view;
    last->has_clock = aux_session_has_clock(session);
    last->scopes = aux_scopes_create(options->view == AUX_LAST_LINES ? AUX_DETAIL_LINES
                                                                     : AUX_DETAIL_FUNCTIONS);
    AUX_TRY_ALLOC(last->scopes);
    const struct search search = {last, session, selection,
                                  run,  options, options->full || is_crowded(session, selection)};
    AUX_TRY(choose_end(&search));
    AUX_TRY(follow_all(&search));
    if (last->mark && last->mark->cause == AUX_MARK_CRASH && last->mark->tid < 0 &&
        !leaves_out_threads(selection))
        find_suspect(last);
    AUX_SORT(&last->threads, by_interest);
    return NULL;
}

void aux_last_deinit(struct aux_last *last)
{
    AUX_EACH (thread, &last->threads) {
        free(thread->steps.items);
        free(thread->frames.items);
    }
    free(last->threads.items);
    aux_gap_log_deinit(&last->gaps);
    aux_scopes_destroy(last->scopes);
}
