#include "synth/sampler.h"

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

struct aux_error *aux_sampler_init(struct aux_sampler *sampler, const struct aux_itrace *itrace,
                                   const struct aux_timebase *timebase, size_t queue_count)
{
    const bool by_count = itrace->unit == AUX_PERIOD_INSTRUCTIONS;
    *sampler = (struct aux_sampler){
        .instructions = by_count ? itrace->period : 0,
        .ticks = by_count ? 0 : period_in_ticks(itrace, timebase),
        .branches = itrace->branches,
        .queues = calloc(queue_count, sizeof *sampler->queues),
    };
    AUX_TRY_ALLOC(sampler->queues);
    return NULL;
}

void aux_sampler_deinit(struct aux_sampler *sampler)
{
    free(sampler->queues);
    free(sampler->made.events.items);
}

/* How many instructions from now, at `ticks`, the next sample is: 1 for the very next. */
static uint64_t distance_to_sample(const struct aux_sampler *sampler,
                                   struct aux_period_state *state, uint64_t ticks)
{
    if (!sampler->ticks)
        return sampler->instructions - state->since_sample;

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

static void start_next_period(const struct aux_sampler *sampler, struct aux_period_state *state,
                              uint64_t ticks)
{
    const uint64_t window = ticks & -sampler->ticks;
    state->window = window > state->window ? window : state->window + sampler->ticks;
    state->since_sample = 0;
}

/* `at` is where the sampled instruction lies in the block of `run`. */
static struct aux_event make_sample(const struct aux_event *run, unsigned at,
                                    const struct aux_period_state *state)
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

static struct aux_event *sample_run(const struct aux_sampler *sampler,
                                    struct aux_period_state *state, const struct aux_event *run,
                                    struct aux_event *out)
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
        *out++ = make_sample(run, at, state);
        start_next_period(sampler, state, run->ticks + done);
    }
    state->since_sample += run->instructions - done;
    return out;
}

struct aux_error *aux_sampler_apply(struct aux_sampler *sampler, size_t queue,
                                    struct aux_batch *batch)
{
    struct aux_period_state *state = &sampler->queues[queue];
    struct aux_batch *made = &sampler->made;
    made->events.count = 0;
    AUX_EACH (event, &batch->events) {
        AUX_TRY_ALLOC(AUX_RESERVE(&made->events, AUX_BLOCK_MAX_INSTRUCTIONS + 1));
        struct aux_event *out = made->events.items + made->events.count;
        if (event->type != AUX_EVENT_GAP)
            out = sample_run(sampler, state, event, out);
        if (event->type == AUX_EVENT_GAP ||
            (event->type == AUX_EVENT_BRANCH && event->flags & sampler->branches))
            *out++ = *event;
        made->events.count = (size_t)(out - made->events.items);
        state->time = event->time;
        state->continuous &= !(event->flags & AUX_FLAG_TRACE_END);
    }
    const struct aux_batch spent = *batch;
    batch->events = made->events;
    made->events = spent.events;
    return NULL;
}
