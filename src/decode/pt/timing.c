#include "decode/pt/timing.h"

#include "queue/stamp.h"

enum {
    CYCLES_PER_INSTRUCTION = 2, /* perf's guess. */
    /* How far, in nanoseconds, the clock may lag the record of a switch when the switch comes. */
    MAX_SWITCH_LAG = 20000,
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
        .counts_cycles = aux_flow_wants(flow, AUX_NOTE_CYCLES),
        .has_cyc = config->has_cyc,
    };
    catch_up(timing, reader);
    timing->eager = timebase->mult && !aux_needs_only_counts(flow->needs);

    const uint64_t next_ticks = aux_pt_whole_tsc(next->tsc, segment->reference);
    if (timebase->mult && next->tsc && !segment->next_is_mistimed &&
        next_ticks >= timing->clock.now) {
        timing->horizon = aux_ticks_to_time(timebase, next_ticks);
        timing->horizon_ticks = next_ticks;
        timing->enabled_at_horizon = next->enabled;
    }
    flow->ticks = timing->clock.now;
    flow->time = timing->time = aux_pt_timing_now(timing);
    /* If this PSB+ has lost its TSC, the next is the best guide. With neither, any time will do. */
    aux_flow_begin(flow, flow->time ? flow->time : timing->horizon);
}

/* With no CYC packets, the time and the core's speed have to do. */
static void add_elapsed_cycles(struct aux_pt_timing *timing, uint64_t from, uint64_t to)
{
    if (from && to > from && timing->clock.cycles.nominal > 0)
        timing->cycles += (double)(to - from) / timing->clock.cycles.nominal;
}

void aux_pt_timing_add_cycles(struct aux_pt_timing *timing, const struct aux_pt_packet *packet,
                              uint64_t ticks_before, bool enabled)
{
    timing->has_cyc |= packet->type == AUX_PT_CYC;
    if (packet->type != (timing->has_cyc ? AUX_PT_CYC : AUX_PT_MTC))
        return;
    timing->cycles_are_news = true;
    if (enabled && timing->has_cyc)
        timing->cycles += (double)packet->payload;
    else if (enabled)
        add_elapsed_cycles(timing, ticks_before, timing->clock.now);
}

void aux_pt_timing_note_cycles(struct aux_pt_timing *timing)
{
    const double most = 1e18;
    const uint64_t whole = (uint64_t)AUX_MIN(timing->cycles, most);
    aux_flow_note(timing->flow, timing->has_cyc ? AUX_NOTE_CYCLES : AUX_NOTE_ROUGH_CYCLES)->target =
        whole;
    timing->cycles = timing->cycles < most ? timing->cycles - (double)whole : 0;
    timing->cycles_are_news = false;
}

void aux_pt_timing_finish(struct aux_pt_timing *timing, bool enabled)
{
    if (timing->counts_cycles && enabled && !timing->has_cyc)
        add_elapsed_cycles(timing, timing->clock.now, timing->horizon_ticks);
    if (timing->cycles >= 1)
        aux_pt_timing_note_cycles(timing);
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
    const double cycles = (double)(flow->ticks - clock->now) * (double)CYCLES_PER_INSTRUCTION;
    const double ticks = cycles * (clock->cycles.nominal > 0 ? clock->cycles.nominal : 1);
    const uint64_t guess = aux_ticks_to_time(timing->timebase, clock->now + (uint64_t)ticks);
    /* A guess gives way to what is known. */
    const uint64_t latest = AUX_MIN(timing->horizon, flow->context.until - 1);
    flow->time = AUX_MAX(flow->time, AUX_MIN(guess, latest));
}

/*
 * The clock at a TIP.PGE may date from before the system call or the context switch that led to
 * it. Any time that the trace gives while it stays on is sure to come after them. Another TIP.PGE
 * shows that it did not stay on, and stopping there reads no packet twice.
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
            packet.type == AUX_PT_TIP_PGD || packet.type == AUX_PT_TIP_PGE ||
            packet.type == AUX_PT_OVF)
            return aux_pt_timing_now(timing);
        if (aux_pt_is_timing(packet.type) && aux_pt_clock_take(&clock, &packet, &ahead))
            return aux_ticks_to_time(timing->timebase, clock.now);
    }
}

/* A damaged clock must not give the trace to a thread that ran only after the segment. */
static void enter_context(struct aux_pt_timing *timing, uint64_t time)
{
    aux_flow_enter_context(timing->flow,
                           aux_is_past(time, timing->horizon) ? timing->horizon : time);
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
        enter_context(timing, time);
}

void aux_pt_timing_switch_thread(struct aux_pt_timing *timing, const struct aux_pt_reader *reader)
{
    if (aux_pt_timing_is_settled(timing))
        return;
    catch_up(timing, reader);
    const uint64_t now = aux_pt_timing_now(timing);
    const uint64_t until = timing->flow->context.until;
    if (now + MAX_SWITCH_LAG >= until)
        enter_context(timing, AUX_MAX(now, until));
}
