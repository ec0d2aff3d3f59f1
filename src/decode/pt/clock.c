#include "decode/pt/clock.h"

enum {
    TSC_BITS = 56,
    TMA_CTC_BITS = 16,
};

/* A core that seems this much slower than its CBR says was stopped for part of the time. */
static const double MAX_SLOWDOWN = 1.25;

uint64_t aux_pt_whole_tsc(uint64_t payload, uint64_t reference)
{
    const uint64_t span = UINT64_C(1) << TSC_BITS;
    const uint64_t ahead = (payload - reference) & (span - 1);
    return ahead < span / 2 || reference < span - ahead ? reference + ahead
                                                        : reference - (span - ahead);
}

static uint64_t ctc_to_tsc(const struct aux_pt_rates *rates, uint64_t ticks)
{
    return ticks * rates->tsc_per_ctc / rates->ctc_per_tsc;
}

/* Returns the TSC at the MTC. */
static uint64_t count_mtc(struct aux_pt_ctc *ctc, const struct aux_pt_rates *rates, uint8_t payload)
{
    const unsigned periods = ((payload - ctc->last - 1U) & ctc->known) + 1;
    ctc->ticks += (uint64_t)periods << rates->mtc_shift;
    ctc->last = payload;
    ctc->known = UINT8_MAX;
    return ctc->origin + ctc_to_tsc(rates, ctc->ticks);
}

static bool stops_cycles(enum aux_pt_type type)
{
    return type == AUX_PT_END || type == AUX_PT_BAD || type == AUX_PT_TIP_PGD ||
           type == AUX_PT_OVF || type == AUX_PT_TRACESTOP || type == AUX_PT_TSC ||
           type == AUX_PT_CBR || type == AUX_PT_EXSTOP || type == AUX_PT_MWAIT ||
           type == AUX_PT_PWRE || type == AUX_PT_PWRX;
}

/* CBR gives the core's speed only roughly. The cycles up to the next MTC give it exactly. */
static double measure_cycle(const struct aux_pt_clock *clock, struct aux_pt_reader ahead,
                            uint64_t cycles)
{
    struct aux_pt_ctc ctc = clock->ctc;
    const uint8_t *cyc_end = NULL;
    struct aux_pt_packet packet;
    for (aux_pt_read(&ahead, &packet); !stops_cycles(packet.type); aux_pt_read(&ahead, &packet)) {
        if (packet.type == AUX_PT_CYC) {
            cycles += packet.payload;
            cyc_end = ahead.at;
        } else if (packet.type == AUX_PT_MTC) {
            const uint64_t then = count_mtc(&ctc, clock->rates, (uint8_t)packet.payload);
            if (packet.start != cyc_end)
                continue;
            if (then < clock->now || !cycles)
                break;
            const double measured = (double)(then - clock->now) / (double)cycles;
            const double nominal = clock->cycles.nominal;
            return nominal > 0 && measured > nominal * MAX_SLOWDOWN ? 0 : measured;
        }
    }
    return 0;
}

static void anchor_cycles(struct aux_pt_clock *clock)
{
    clock->cycles.anchor = clock->now;
    clock->cycles.count = 0;
    clock->cycles.measured = 0;
}

/* A TSC can slip past an MTC by some cycles, and so seem to go back. */
static void advance(struct aux_pt_clock *clock, uint64_t ticks)
{
    clock->now = AUX_MAX(clock->now, ticks);
}

static void take_tsc(struct aux_pt_clock *clock, const struct aux_pt_packet *packet)
{
    clock->tsc = aux_pt_whole_tsc(packet->payload, clock->now ? clock->now : clock->reference);
    clock->ctc.aligned = false;
    advance(clock, clock->tsc);
    if (!clock->cycles.anchor || packet->start == clock->cycles.end)
        anchor_cycles(clock);
}

static void take_tma(struct aux_pt_clock *clock, uint64_t payload)
{
    const struct aux_pt_rates *rates = clock->rates;
    if (!clock->tsc || !rates->tsc_per_ctc || !rates->ctc_per_tsc)
        return;
    const uint16_t ctc = (uint16_t)payload;
    const unsigned fast_counter = payload >> 24 & 0x1ff;
    const unsigned into_period = ctc & ((1U << rates->mtc_shift) - 1);
    clock->ctc = (struct aux_pt_ctc){
        .aligned = true,
        .last = (uint8_t)(ctc >> rates->mtc_shift),
        .known = (uint8_t)(((1U << TMA_CTC_BITS) - 1) >> rates->mtc_shift),
        .origin = clock->tsc - fast_counter - ctc_to_tsc(rates, into_period),
    };
}

bool aux_pt_clock_take_mtc(struct aux_pt_clock *clock, const struct aux_pt_packet *packet,
                           const struct aux_pt_reader *ahead, uint64_t cycles_passed)
{
    if (!clock->ctc.aligned)
        return false;
    advance(clock, count_mtc(&clock->ctc, clock->rates, (uint8_t)packet->payload));
    /* A CYC tells when the packet after it was sent. */
    if (packet->start == clock->cycles.end) {
        anchor_cycles(clock);
        clock->cycles.measured = measure_cycle(clock, *ahead, cycles_passed);
    }
    return true;
}

bool aux_pt_clock_take_cycs(struct aux_pt_clock *clock, uint64_t *values, size_t count,
                            const uint8_t *end)
{
    struct aux_pt_cycles *cycles = &clock->cycles;
    const double rate = cycles->measured > 0 ? cycles->measured : cycles->nominal;
    const uint64_t anchor = cycles->anchor;
    uint64_t sum = cycles->count;
    uint64_t now = clock->now;
    size_t told = 0;
    for (; told < count; told++) {
        sum += values[told];
        const double elapsed = (double)sum * rate;
        if (!anchor || rate <= 0 || elapsed >= (double)(UINT64_C(1) << TSC_BITS))
            break;
        const uint64_t ticks = anchor + (uint64_t)(int64_t)elapsed;
        values[told] = now = AUX_MAX(now, ticks);
    }
    cycles->count = sum;
    cycles->end = end;
    clock->now = now;
    return told == count;
}

static void take_cbr(struct aux_pt_clock *clock, uint8_t ratio)
{
    const double nominal = ratio ? (double)clock->rates->nominal_ratio / ratio : 0;
    if (nominal != clock->cycles.nominal)
        anchor_cycles(clock);
    clock->cycles.nominal = nominal;
}

bool aux_pt_clock_take(struct aux_pt_clock *clock, const struct aux_pt_packet *packet,
                       const struct aux_pt_reader *reader)
{
    switch (packet->type) {
    case AUX_PT_CYC:
        return aux_pt_clock_take_cycs(clock, &(uint64_t){packet->payload}, 1, reader->at);
    case AUX_PT_MTC:
        return aux_pt_clock_take_mtc(clock, packet, reader, 0);
    case AUX_PT_TSC:
        take_tsc(clock, packet);
        return true;
    case AUX_PT_TMA:
        take_tma(clock, packet->payload);
        return false;
    case AUX_PT_CBR:
        take_cbr(clock, (uint8_t)packet->payload);
        return false;
    default:
        return false;
    }
}

void aux_pt_clock_catch_up(struct aux_pt_clock *clock, struct aux_pt_reader *reader,
                           const uint8_t *until)
{
    while (reader->at < until) {
        struct aux_pt_packet packet;
        aux_pt_read(reader, &packet);
        if (packet.type == AUX_PT_END)
            return;
        if (aux_pt_is_timing(packet.type))
            aux_pt_clock_take(clock, &packet, reader);
    }
}
