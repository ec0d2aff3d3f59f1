#include "synth/sampler.h"

#include "synth/attrs.h"
#include "synth/operation.h"

/* With no clock, perf lets each instruction pass for a tick and a nanosecond. */
static uint64_t period_in_ticks(const struct aux_itrace *itrace,
                                const struct aux_timebase *timebase)
{
    const bool convert = itrace->unit == AUX_PERIOD_NANOSECONDS && timebase->mult;
    const uint64_t ticks =
        convert ? aux_duration_to_ticks(timebase, itrace->period) : itrace->period;
    /* perf rounds down to a power of two. */
    return UINT64_C(1) << (63 - __builtin_clzll(ticks | 1));
}

void aux_sampler_init(struct aux_sampler *sampler, const struct aux_itrace *itrace,
                      const struct aux_timebase *timebase, struct aux_needs kept, bool ipc)
{
    *sampler = (struct aux_sampler){
        .itrace = itrace,
        .ticks = itrace->unit == AUX_PERIOD_INSTRUCTIONS ? 0 : period_in_ticks(itrace, timebase),
        .kept = kept,
        .ipc = ipc,
    };
}

void aux_sampler_deinit(struct aux_sampler *sampler)
{
    free(sampler->queues.items);
}

/* How many instructions from now, at `ticks`, the next sample is: 1 for the very next. */
static uint64_t distance_to_sample(const struct aux_sampler *sampler,
                                   struct aux_sampler_queue *state, uint64_t ticks)
{
    if (!sampler->ticks)
        return sampler->itrace->period - state->since_sample;

    /* The periods that went by while tracing was off give no sample. */
    ticks += !state->continuous;
    const uint64_t window = ticks & -sampler->ticks;
    if (window > state->window) {
        if (state->continuous)
            return 1;
        state->window = window;
        state->continuous = true;
    }
    return sampler->ticks - (window < state->window ? 0 : ticks - window);
}

static void start_next_period(const struct aux_sampler *sampler, struct aux_sampler_queue *state,
                              uint64_t ticks)
{
    const uint64_t window = ticks & -sampler->ticks;
    state->window = window > state->window ? window : state->window + sampler->ticks;
    state->since_sample = 0;
}

/* `at` is where the sampled instruction lies in the block of `run`. */
static struct aux_event make_sample(const struct aux_event *run, unsigned at,
                                    const struct aux_sampler_queue *state)
{
    struct aux_event sample = *run;
    sample.type = AUX_EVENT_SAMPLE;
    sample.period = state->since_sample;
    if (at == run->at)
        return sample;
    /* The run's time and branch are those of its last instruction. */
    sample.ip -= run->at - at;
    sample.at = (uint16_t)at;
    sample.target = 0;
    sample.flags &= AUX_FLAG_IN_TX | AUX_FLAG_INTERRUPTS_OFF;
    sample.time = state->time ? AUX_MIN(state->time, run->time) : run->time;
    return sample;
}

/* The queue's cycles at a sample, or 0 if the trace does not tell them there. */
static uint64_t cycles_at(const struct aux_sampler *sampler, struct aux_sampler_queue *state,
                          bool ends_run)
{
    if (sampler->itrace->approximate_ipc)
        return ends_run ? state->now.cycles : state->earlier_cycles;
    if (ends_run && state->fresh)
        state->known_cycles = state->now.cycles;
    return state->rough || (ends_run && state->fresh) ? state->known_cycles : 0;
}

/* Gives `event` what has passed since `last`, if any cycles have. */
static bool attach_ipc(struct aux_batch *batch, struct aux_event *event, struct aux_tally now,
                       struct aux_tally *last)
{
    if (now.cycles <= last->cycles)
        return true;
    struct aux_annex *annex = aux_batch_annex(batch, event);
    if (!annex)
        return false;
    annex->instructions = now.instructions - last->instructions;
    annex->cycles = now.cycles - last->cycles;
    *last = now;
    return true;
}

static struct aux_event *add(struct aux_sampler *sampler, const struct aux_event *event)
{
    struct aux_event *added = &sampler->made[sampler->made_count++];
    *added = *event;
    return added;
}

static bool add_samples(struct aux_sampler *sampler, struct aux_sampler_queue *state,
                        struct aux_batch *batch, const struct aux_event *sample,
                        struct aux_tally now)
{
    if (sampler->itrace->instructions) {
        struct aux_event *added = add(sampler, sample);
        if (sampler->ipc && !attach_ipc(batch, added, now, &state->at_sample))
            return false;
    }
    if (!sampler->itrace->cycles || now.cycles <= state->at_cycles_sample.cycles)
        return true;
    struct aux_event *added = add(sampler, sample);
    added->type = AUX_EVENT_NOTE;
    added->note = AUX_NOTE_CYCLES_SAMPLE;
    added->period = now.cycles - state->at_cycles_sample.cycles;
    return attach_ipc(batch, added, now, &state->at_cycles_sample);
}

static bool sample_run(struct aux_sampler *sampler, struct aux_sampler_queue *state,
                       struct aux_batch *batch, const struct aux_event *run)
{
    unsigned done = 0;
    unsigned next_at = 0;
    while (done < run->instructions) {
        const uint64_t distance = distance_to_sample(sampler, state, run->ticks + done);
        if (distance > run->instructions - done)
            break;
        unsigned at = next_at;
        for (unsigned i = 0; i < distance; i++) {
            at = next_at;
            next_at += aux_block_insn_length(run->block, at);
        }
        done += (unsigned)distance;
        state->since_sample += distance;
        const struct aux_event sample = make_sample(run, at, state);
        const struct aux_tally now = {state->now.instructions + done,
                                      cycles_at(sampler, state, at == run->at)};
        if (!add_samples(sampler, state, batch, &sample, now))
            return false;
        start_next_period(sampler, state, run->ticks + done);
    }
    state->since_sample += run->instructions - done;
    return true;
}

/* Direct jumps pass for indirect ones here, which spares a look at the block. */
static bool is_kept(struct aux_needs kept, const struct aux_event *run)
{
    const bool jumps = kept.indirect & !(run->flags & AUX_FLAG_CONDITIONAL);
    return (run->type == AUX_EVENT_BRANCH) & (((run->flags & kept.branches) != 0) | jumps);
}

/* How far a batch has been rewritten in place. Its events from `out` up to `in` are free. */
struct cursor {
    size_t out, in;
};

/* The fast twin of take_run(), for the runs before the next sample when only instructions count. */
static AUX_ALWAYS_INLINE struct cursor skim(const struct aux_sampler *sampler,
                                            struct aux_sampler_queue *state,
                                            struct aux_batch *batch, struct cursor cursor,
                                            bool keeps_branches)
{
    const struct aux_needs kept = sampler->kept;
    const uint64_t distance =
        sampler->itrace->instructions ? sampler->itrace->period - state->since_sample : UINT64_MAX;
    struct aux_event *const events = batch->events.items;
    const struct aux_event *const end = events + batch->events.count;
    const struct aux_event *event = events + cursor.in;
    struct aux_event *out = events + cursor.out;
    uint64_t passed = 0;
    uint64_t time = state->time;
    for (; event < end && aux_event_has_run(event) && passed + event->instructions < distance;
         event++) {
        passed += event->instructions;
        time = event->time;
        const bool keep = keeps_branches ? event->type == AUX_EVENT_BRANCH : is_kept(kept, event);
        *out = *event;
        out += keep;
    }
    state->since_sample += passed;
    state->time = time;
    return (struct cursor){(size_t)(out - events), (size_t)(event - events)};
}

static bool take_run(struct aux_sampler *sampler, struct aux_sampler_queue *state,
                     struct aux_batch *batch, const struct aux_event *run)
{
    const struct aux_itrace *itrace = sampler->itrace;
    if ((itrace->instructions || itrace->cycles) && !sample_run(sampler, state, batch, run))
        return false;
    state->now.instructions += run->instructions;
    state->continuous &= !(run->flags & AUX_FLAG_TRACE_END);
    /* A branch that is not taken makes no sample, so the cycles noted for it go unused. */
    const bool is_branch = run->type == AUX_EVENT_BRANCH;
    const struct aux_tally now = {state->now.instructions,
                                  cycles_at(sampler, state, is_branch || !run->instructions)};
    state->fresh = false;
    state->earlier_cycles = state->now.cycles;
    if (!is_kept(sampler->kept, run))
        return true;
    struct aux_event *added = add(sampler, run);
    return !sampler->ipc || !(run->flags & itrace->branches) ||
           attach_ipc(batch, added, now, &state->at_branch);
}

static void take_operation(struct aux_sampler *sampler, struct aux_sampler_queue *state,
                           const struct aux_batch *batch, struct aux_event note)
{
    const struct aux_itrace *itrace = sampler->itrace;
    note.period = 1;
    for (unsigned left = aux_operation_of(batch, &note).outcomes & itrace->outcomes; left;
         left &= left - 1)
        add(sampler, &note)->target = AUX_KIND_OUTCOMES + (unsigned)__builtin_ctz(left);
    if (!aux_itrace_counts_instructions(itrace) || ++state->since_sample < itrace->period)
        return;
    note.period = state->since_sample;
    state->since_sample = 0;
    add(sampler, &note)->target = AUX_KIND_INSTRUCTION;
}

static void take_note(struct aux_sampler *sampler, struct aux_sampler_queue *state,
                      const struct aux_batch *batch, const struct aux_event *note)
{
    if (note->note == AUX_NOTE_CYCLES || note->note == AUX_NOTE_ROUGH_CYCLES) {
        state->now.cycles += note->target;
        state->fresh = true;
        state->rough = note->note == AUX_NOTE_ROUGH_CYCLES;
        return;
    }
    /* Each sync point repeats the frequency, and only a change is news. */
    if (note->note == AUX_NOTE_FREQUENCY) {
        const struct aux_bytes payload = aux_bytes_of(batch, aux_annex_of(batch, note)->payload);
        const uint8_t frequency = payload.data ? payload.data[4] : 0;
        if (frequency == state->frequency)
            return;
        state->frequency = frequency;
    }
    add(sampler, note);
}

/* Puts what comes of one event in `made`. */
static bool take(struct aux_sampler *sampler, struct aux_sampler_queue *state,
                 struct aux_batch *batch, const struct aux_event *event)
{
    sampler->made_count = 0;
    if (aux_event_has_run(event)) {
        if (!take_run(sampler, state, batch, event))
            return false;
    } else if (aux_is_operation(event)) {
        take_operation(sampler, state, batch, *event);
    } else if (event->type == AUX_EVENT_NOTE) {
        take_note(sampler, state, batch, event);
    } else if (event->type != AUX_EVENT_SAMPLE || sampler->itrace->instructions) {
        add(sampler, event);
    }
    if (event->type != AUX_EVENT_NOTE)
        state->time = event->time;
    return true;
}

/* If the unread events are in the way, they move by as many places as there are of them. */
static bool put_made(const struct aux_sampler *sampler, struct aux_batch *batch,
                     struct cursor *cursor)
{
    if (cursor->in - cursor->out < sampler->made_count) {
        const size_t unread = batch->events.count - cursor->in;
        const size_t shift = unread + sampler->made_count;
        if (!AUX_RESERVE(&batch->events, shift))
            return false;
        struct aux_event *rest = batch->events.items + cursor->in;
        memcpy(rest + shift, rest, unread * sizeof *rest);
        batch->events.count += shift;
        cursor->in += shift;
    }
    for (size_t i = 0; i < sampler->made_count; i++)
        batch->events.items[cursor->out++] = sampler->made[i];
    return true;
}

struct aux_error *aux_sampler_apply(struct aux_sampler *sampler, size_t queue,
                                    struct aux_batch *batch)
{
    if (!batch->events.count)
        return NULL;
    while (sampler->queues.count <= queue)
        AUX_TRY_ALLOC(AUX_PUSH(&sampler->queues, (struct aux_sampler_queue){0}));
    struct aux_sampler_queue *state = &sampler->queues.items[queue];
    const bool skims = !sampler->ipc && !sampler->itrace->cycles &&
                       !(sampler->itrace->instructions && sampler->ticks);
    const bool keeps_branches = sampler->kept.branches & AUX_FLAG_BRANCH;
    struct cursor cursor = {0};
    for (;;) {
        if (skims)
            cursor = keeps_branches ? skim(sampler, state, batch, cursor, true)
                                    : skim(sampler, state, batch, cursor, false);
        if (cursor.in == batch->events.count)
            break;
        AUX_TRY_ALLOC(take(sampler, state, batch, &batch->events.items[cursor.in++]) &&
                      put_made(sampler, batch, &cursor));
    }
    batch->events.count = cursor.out;
    return NULL;
}
