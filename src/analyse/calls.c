#include "analyse/calls.h"

/* A call that has not returned. What depends on its end is not yet set. */
struct open_call {
    struct aux_call call;
    uint32_t depth;
    enum aux_kinship kinship;
};

struct caller {
    AUX_VEC(struct open_call) open; /* Outermost first, and at most one at each depth. */
    struct aux_entry_counter entries;
    const char *comm;
    struct aux_call blank; /* With what all its calls share while it has that name. */
    bool has_called;
};

struct timer {
    struct aux_calls *calls;
    const struct aux_calls_options *options;
    AUX_VEC(struct caller) callers; /* By strand. */
};

static void identify(struct caller *caller, const struct aux_strand *strand)
{
    const struct aux_thread *thread = strand->context.thread;
    const bool has_thread = thread && thread->tid != 0;
    caller->comm = strand->context.comm;
    caller->blank = (struct aux_call){
        .owner = (uint32_t)(has_thread ? thread->index : strand->queue->index),
        .pid = thread ? thread->pid : -1,
        .tid = thread ? thread->tid : -1,
        .has_thread = has_thread,
    };
    if (thread)
        memcpy(caller->blank.comm, caller->comm, strnlen(caller->comm, AUX_COMM_SIZE));
}

/* A loop of tail calls is one call, and so is f with the f.part.0 that it calls. */
static bool continues(const struct caller *caller, uint32_t depth, enum aux_kinship kinship)
{
    const struct open_call *last = caller->open.count ? &AUX_LAST(&caller->open) : NULL;
    return last && (last->depth == depth || (last->depth + 1 == depth && kinship == AUX_KIN_CLONE &&
                                             last->kinship == AUX_KIN_WHOLE));
}

static bool begin_call(const struct timer *timer, struct caller *caller,
                       const struct aux_strand *strand, const struct aux_call_event *event,
                       enum aux_kinship kinship)
{
    const bool is_cut = event->manner == AUX_BY_CUT;
    const uint32_t ordinal = is_cut ? 0 : aux_number_entry(&caller->entries, event->time);
    if (continues(caller, event->depth, kinship) ||
        (timer->options->outermost && caller->open.count))
        return true;
    if (!AUX_RESERVE(&caller->open, 1))
        return false;
    if (!caller->has_called || caller->comm != strand->context.comm)
        identify(caller, strand);
    timer->calls->threads += !caller->has_called;
    caller->has_called = true;

    struct open_call *open = &caller->open.items[caller->open.count++];
    *open = (struct open_call){caller->blank, event->depth, kinship};
    open->call.start = event->time;
    open->call.first_instruction = event->instructions;
    open->call.ordinal = ordinal;
    open->call.cpu = strand->context.cpu;
    open->call.lacks_start = is_cut;
    return true;
}

static bool end_call(struct aux_calls *calls, struct caller *caller,
                     const struct aux_call_event *event)
{
    struct aux_call *call = &caller->open.items[--caller->open.count].call;
    call->end = event->time;
    call->instructions = event->instructions - call->first_instruction;
    call->latency = calls->in_instructions ? call->instructions : call->end - call->start;
    call->lacks_end = event->manner == AUX_BY_CUT;
    if (call->lacks_start || call->lacks_end) {
        calls->cut_count++;
        return aux_longest_calls_offer(&calls->cut, call);
    }
    calls->nested += caller->open.count > 0;
    calls->unwound += event->manner == AUX_BY_UNWINDING;
    return aux_latencies_add(&calls->latencies, call) &&
           aux_longest_calls_offer(&calls->slowest, call);
}

static struct aux_error *take(void *self, const struct aux_strand *strand,
                              const struct aux_call_event *events, size_t count)
{
    struct timer *timer = self;
    struct aux_call_target *target = &timer->calls->target;
    while (timer->callers.count <= strand->index)
        AUX_TRY_ALLOC(AUX_PUSH(&timer->callers, (struct caller){0}));
    struct caller *caller = &timer->callers.items[strand->index];
    for (const struct aux_call_event *event = events; event < events + count; event++) {
        if (event->type == AUX_CALL_ENTER) {
            const enum aux_kinship kinship =
                aux_call_target_kinship(target, event->scope->function);
            AUX_TRY_ALLOC(kinship == AUX_KIN_NONE ||
                          begin_call(timer, caller, strand, event, kinship));
        } else if (caller->open.count && aux_ends_call(event, AUX_LAST(&caller->open).depth)) {
            AUX_TRY_ALLOC(end_call(timer->calls, caller, event));
        }
    }
    timer->calls->has_flow |= count && events[count - 1].instructions;
    AUX_TRY_ALLOC(!target->out_of_memory);
    return NULL;
}

static struct aux_error *time_calls(struct aux_calls *calls,
                                    const struct aux_revisit_source *source,
                                    const struct aux_calls_options *options)
{
    struct timer timer = {.calls = calls, .options = options};
    struct aux_error *error =
        aux_call_stream_run(source->session, source->selection, source->run, calls->scopes,
                            &(struct aux_call_sink){.self = &timer, .take = take}, &calls->gaps);
    AUX_EACH (caller, &timer.callers)
        free(caller->open.items);
    free(timer.callers.items);
    aux_latencies_finish(&calls->latencies);
    aux_longest_calls_finish(&calls->slowest);
    aux_longest_calls_finish(&calls->cut);
    return error;
}

struct aux_error *aux_calls_compute(struct aux_calls *calls, struct aux_session *session,
                                    const struct aux_selection *selection,
                                    const struct aux_run_options *run,
                                    const struct aux_calls_options *options)
{
    if (!session->loaded)
        AUX_TRY(aux_session_load(session));
    AUX_TRY(aux_session_check_flow(session));
    AUX_TRY(aux_call_target_init(&calls->target, &session->machine, options->function,
                                 options->binary));
    AUX_TRY_ALLOC(calls->scopes = aux_scopes_create(AUX_DETAIL_FUNCTIONS));
    calls->has_clock = aux_session_has_clock(session);
    calls->has_switches = aux_session_has_switches(session);
    calls->in_instructions = options->in_instructions || !calls->has_clock;
    calls->slowest.most = calls->cut.most = options->top;
    const struct aux_revisit_source source = {
        session, selection, run, calls->scopes, &calls->target, calls->in_instructions};
    AUX_TRY(time_calls(calls, &source, options));

    if (!options->explain || options->explain > calls->slowest.count)
        return NULL;
    const struct aux_call *slow = &calls->slowest.items[options->explain - 1];
    const struct aux_call *median = aux_latencies_percentile(&calls->latencies, 50);
    if (slow->latency <= median->latency)
        return NULL;
    calls->explained = options->explain;
    return aux_explain(&calls->explanation, &source, slow, median);
}

void aux_calls_deinit(struct aux_calls *calls)
{
    aux_call_target_deinit(&calls->target);
    aux_latencies_deinit(&calls->latencies);
    free(calls->slowest.items);
    free(calls->cut.items);
    aux_explanation_deinit(&calls->explanation);
    aux_gap_log_deinit(&calls->gaps);
    aux_scopes_destroy(calls->scopes);
}
