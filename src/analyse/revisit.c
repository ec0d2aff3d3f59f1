#include "analyse/revisit.h"

void aux_revisit_deinit(struct aux_revisit *revisit)
{
    free(revisit->portions.items);
}

static struct aux_run_options quietly(const struct aux_run_options *options)
{
    return (struct aux_run_options){.workers = options->workers};
}

static struct aux_error *seek_by_time(struct aux_revisit *revisit)
{
    const struct aux_session *session = revisit->source->session;
    const struct aux_call *call = revisit->call;
    const struct aux_portion_request request = {
        call->has_thread ? session->machine.threads.items[call->owner] : NULL,
        {call->start, call->end},
        UINT64_MAX};
    struct aux_portion_reach reach;
    AUX_TRY_ALLOC(aux_find_portions(session, &request, &revisit->portions, &reach));
    revisit->seeks = revisit->goes_by_time = true;
    return NULL;
}

/* With no clock, only a count of instructions says where a call is, and counting is fast. */
struct counter {
    struct aux_revisit *revisit;
    uint64_t instructions;
    const struct aux_queue *queue; /* In which the thread has run. */
    bool moves;                    /* It has run in another too. */
    struct aux_portion portion;
};

struct counters {
    struct counter *items;
    size_t count, capacity;
};

static void count_batch(struct counter *counter, const struct aux_queue *queue,
                        const struct aux_batch *batch)
{
    struct aux_revisit *revisit = counter->revisit;
    const struct aux_call *call = revisit->call;
    if (queue == counter->queue && batch->position != AUX_NO_OFFSET) {
        if (counter->instructions < call->first_instruction) {
            counter->portion.from = batch->position;
            revisit->instructions = counter->instructions;
        } else if (counter->instructions > call->first_instruction + call->instructions) {
            counter->portion.to = AUX_MIN(counter->portion.to, batch->position);
        }
    }
    AUX_EACH (stint, &batch->stints)
        if (stint->counts.instructions && aux_call_is_of(call, stint->context.thread, queue) &&
            aux_selects_context(revisit->source->selection, &stint->context)) {
            counter->moves |= counter->queue && counter->queue != queue;
            counter->queue = queue;
            counter->portion.queue = queue->index;
            counter->instructions += stint->counts.instructions;
        }
}

static struct aux_error *admit(void *self, const struct aux_queue *queue, struct aux_batch *batch)
{
    const struct counters *counters = self;
    if (queue)
        AUX_EACH (counter, counters)
            count_batch(counter, queue, batch);
    return NULL;
}

static struct aux_error *count_up_to_calls(struct counters *counters, struct aux_revisit *revisits,
                                           size_t count)
{
    for (size_t i = 0; i < count; i++)
        AUX_TRY_ALLOC(AUX_PUSH(counters, (struct counter){&revisits[i], .portion.to = UINT64_MAX}));
    const struct aux_run_options options = quietly(revisits->source->run);
    AUX_TRY(aux_session_run(revisits->source->session,
                            &(struct aux_consumer){.self = counters, .admit = admit}, &options));
    AUX_EACH (counter, counters) {
        struct aux_revisit *revisit = counter->revisit;
        revisit->seeks = !counter->moves;
        revisit->instructions = revisit->seeks ? revisit->instructions : 0;
        AUX_TRY_ALLOC(AUX_PUSH(&revisit->portions, counter->portion));
    }
    return NULL;
}

struct aux_error *aux_revisits_seek(struct aux_revisit *revisits, size_t count)
{
    if (aux_session_has_clock(revisits->source->session)) {
        for (size_t i = 0; i < count; i++)
            AUX_TRY(seek_by_time(&revisits[i]));
        return NULL;
    }
    struct counters counters = {0};
    struct aux_error *error = count_up_to_calls(&counters, revisits, count);
    free(counters.items);
    return error;
}

struct player {
    struct aux_revisit *revisit;
    const struct aux_revisit_visitor *visitor;
    struct aux_entry_counter entries;
    bool is_inside, is_whole, has_stopped;
    struct aux_replay replay;
};

static bool begins_call(struct player *player, const struct aux_call_event *event)
{
    const struct aux_revisit *revisit = player->revisit;
    const struct aux_call *call = revisit->call;
    if (event->type != AUX_CALL_ENTER || event->manner == AUX_BY_CUT ||
        aux_call_target_kinship(revisit->source->target, event->scope->function) == AUX_KIN_NONE)
        return false;
    if (!revisit->goes_by_time)
        return revisit->instructions + event->instructions == call->first_instruction;
    return aux_number_entry(&player->entries, event->time) == call->ordinal &&
           event->time == call->start;
}

/* Passes over the events before the call. */
static void look_for_call(struct player *player)
{
    struct aux_revisit *revisit = player->revisit;
    struct aux_replay *replay = &player->replay;
    while (replay->next < replay->end && !begins_call(player, replay->next))
        replay->next++;
    if (replay->next == replay->end)
        return;
    player->is_inside = true;
    replay->depth = replay->next->depth;
    replay->clock = aux_replay_clock(replay, replay->next);
    revisit->goes_by_time = false;
    revisit->instructions = revisit->call->first_instruction - replay->next->instructions;
}

static struct aux_error *play(struct player *player)
{
    const struct aux_revisit *revisit = player->revisit;
    struct aux_replay *replay = &player->replay;
    const struct aux_call_event *leave = replay->next;
    while (leave < replay->end && !aux_ends_call(leave, replay->depth))
        leave++;
    const bool ends = leave < replay->end;
    replay->end = leave + ends;
    AUX_TRY(player->visitor->see(player->visitor->self, replay));
    const bool had_enough = replay->next < replay->end;
    player->is_whole = ends && !had_enough &&
                       revisit->instructions + leave->instructions ==
                           revisit->call->first_instruction + revisit->call->instructions;
    player->has_stopped = ends || had_enough;
    /* Only an error stops the engine. */
    return player->has_stopped ? aux_error_create(AUX_ERROR_USAGE, "the call is over") : NULL;
}

static struct aux_error *take(void *self, const struct aux_strand *strand,
                              const struct aux_call_event *events, size_t count)
{
    struct player *player = self;
    if (player->has_stopped ||
        !aux_call_is_of(player->revisit->call, strand->context.thread, strand->queue))
        return NULL;
    player->replay.next = events;
    player->replay.end = events + count;
    player->replay.view = &strand->context.view;
    if (!player->is_inside)
        look_for_call(player);
    return player->is_inside ? play(player) : NULL;
}

struct aux_error *aux_revisit_run(struct aux_revisit *revisit,
                                  const struct aux_revisit_visitor *visitor, bool *is_whole)
{
    const struct aux_revisit_source *source = revisit->source;
    struct player player = {
        .revisit = revisit, .visitor = visitor, .replay.in_instructions = source->in_instructions};
    struct aux_run_options options = quietly(source->run);
    options.portions = revisit->seeks ? &revisit->portions : NULL;
    const struct aux_call_sink sink = {
        .self = &player, .wants_runs = visitor->wants_runs, .take = take};
    struct aux_error *error = aux_call_stream_run(source->session, source->selection, &options,
                                                  source->scopes, &sink, NULL);
    *is_whole = player.is_whole;
    if (!player.has_stopped)
        return error;
    aux_error_destroy(error);
    return NULL;
}
