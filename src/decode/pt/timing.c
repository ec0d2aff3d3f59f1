#include "decode/pt/timing.h"

enum {
    CYCLES_PER_INSTRUCTION = 2 /* perf's guess. */
};

static void catch_up(struct aux_pt_timing *timing, const struct aux_pt_reader *reader)
{
    if (!timing->eager && timing->timebase->mult)
        aux_pt_clock_catch_up(&timing->clock, &timing->behind, reader->at);
}

void aux_pt_timing_init(struct aux_pt_timing *timing, const struct aux_pt_config *config,
                        const struct aux_segment *segment, const struct aux_pt_reader *reader,
                        const struct aux_pt_psb *next, struct aux_flow *flow)
{
    const struct aux_timebase *timebase = &config->decoder.timebase;
    *timing = (struct aux_pt_timing){
        .flow = flow,
        .timebase = timebase,
        .clock = {.rates = &config->rates, .reference = segment->reference},
        .behind = {.at = segment->begin, .end = segment->end, .errata = config->errata},
        .horizon = UINT64_MAX,
    };
    catch_up(timing, reader);
    timing->eager = timebase->mult && !aux_flow_only_counts(flow);

    const uint64_t next_ticks = aux_pt_whole_tsc(next->tsc, segment->reference);
    if (timebase->mult && next->tsc && next_ticks >= timing->clock.now) {
        timing->horizon = aux_ticks_to_time(timebase, next_ticks);
        timing->enabled_at_horizon = next->enabled;
    }
    flow->ticks = timing->clock.now;
    flow->time = aux_pt_timing_now(timing);
    /* If this PSB+ has lost its TSC, the next is the best guide. With neither, any time will do. */
    aux_flow_enter_context(flow, flow->time ? flow->time : timing->horizon);
}

void aux_pt_timing_stamp_gap(struct aux_pt_timing *timing, const struct aux_pt_reader *reader)
{
    catch_up(timing, reader);
    timing->flow->time = AUX_MAX(timing->flow->time, aux_pt_timing_now(timing));
}

void aux_pt_timing_estimate(struct aux_pt_timing *timing)
{
    const struct aux_pt_clock *clock = &timing->clock;
    struct aux_flow *flow = timing->flow;
    if (!timing->eager || !clock->now)
        return;
    const double cycles = (double)(flow->ticks - clock->now) * CYCLES_PER_INSTRUCTION;
    const double ticks = cycles * (clock->cycles.nominal > 0 ? clock->cycles.nominal : 1);
    const uint64_t guess = aux_ticks_to_time(timing->timebase, clock->now + (uint64_t)ticks);
    /* A guess gives way to what is known. */
    const uint64_t latest = AUX_MIN(timing->horizon, flow->context.until - 1);
    flow->time = AUX_MAX(flow->time, AUX_MIN(guess, latest));
}

/*
 * The clock at a TIP.PGE may date from before the system call or the context switch that led to
 * it. Any time that the trace gives while it stays on is sure to come after them.
 */
static uint64_t time_while_enabled(const struct aux_pt_timing *timing, struct aux_pt_reader ahead)
{
    struct aux_pt_clock clock = timing->clock;
    for (;;) {
        struct aux_pt_packet packet;
        aux_pt_read(&ahead, &packet);
        if (packet.type == AUX_PT_END && timing->enabled_at_horizon)
            return timing->horizon;
        if (packet.type == AUX_PT_END || packet.type == AUX_PT_BAD ||
            packet.type == AUX_PT_TIP_PGD || packet.type == AUX_PT_OVF)
            return aux_pt_timing_now(timing);
        if (aux_pt_is_timing(packet.type) && aux_pt_clock_take(&clock, &packet, &ahead))
            return aux_ticks_to_time(timing->timebase, clock.now);
    }
}

void aux_pt_timing_update_context(struct aux_pt_timing *timing, const struct aux_pt_reader *reader,
                                  bool enabling)
{
    if (aux_pt_timing_is_settled(timing))
        return;
    catch_up(timing, reader);
    const uint64_t time =
        enabling ? time_while_enabled(timing, *reader) : aux_pt_timing_now(timing);
    if (time >= timing->flow->context.until)
        aux_flow_enter_context(timing->flow, time);
}
