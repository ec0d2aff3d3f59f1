/*
 * Nearly all timing packets are CYCs, and those between two MTCs count at one rate. So each is read
 * once, for the MTC before it as well, and the clock takes the whole series in one loop.
 */
#include "decode/pt/moments.h"

/* CYCs with no other timing packet between them. */
struct series {
    size_t count;
    const uint8_t *last, *end; /* Of the last. */
    uint64_t before_last;      /* The sum of the others. */
};

/* Reads the payloads of the CYCs from timing packet `first` on. */
static struct series read_series(struct aux_pt_reader reader, const struct aux_pt_run *run,
                                 size_t first, uint64_t *payloads)
{
    const size_t most = run->total.timings - first;
    const union aux_pt_mark *marks = run->timings + first;
    size_t count = 0;
    uint64_t sum = 0;
    struct aux_pt_packet packet;
    for (; count < most; sum += payloads[count++]) {
        const uint8_t *const at = aux_pt_run_at(run, marks[count]);
        if (AUX_LIKELY(aux_pt_is_short_cyc(at))) {
            payloads[count] = aux_pt_short_cyc_payload(at);
            continue;
        }
        reader.at = at;
        aux_pt_read(&reader, &packet);
        if (packet.type != AUX_PT_CYC)
            break;
        payloads[count] = packet.payload;
    }
    if (!count)
        return (struct series){0};
    reader.at = aux_pt_run_at(run, marks[count - 1]);
    aux_pt_read(&reader, &packet);
    return (struct series){count, packet.start, reader.at, sum - packet.payload};
}

/* A CYC tells the time of the packet after it, and PADs may lie between the two. */
static const uint8_t *start_of(const uint8_t *packet, const uint8_t *cyc_end)
{
    const uint8_t *start = packet;
    while (cyc_end && start > cyc_end && start[-1] == 0)
        start--;
    return start == cyc_end ? start : packet;
}

/* Takes the packet at `reader`. The series after it spares the clock most of its reading ahead. */
static bool take_mtc(struct aux_pt_clock *clock, struct aux_pt_reader reader, struct series next)
{
    struct aux_pt_packet mtc;
    aux_pt_read(&reader, &mtc);
    mtc.start = start_of(mtc.start, clock->cycles.end);
    if (next.count)
        reader.at = next.last;
    return mtc.type == AUX_PT_MTC && aux_pt_clock_take_mtc(clock, &mtc, &reader, next.before_last);
}

static bool read_ticks(struct aux_pt_clock *clock, struct aux_pt_reader reader,
                       const struct aux_pt_run *run, uint64_t *ticks)
{
    for (size_t first = 0; first <= run->total.timings;) {
        const struct series series = read_series(reader, run, first, ticks + first);
        if (first) {
            reader.at = aux_pt_run_at(run, run->timings[first - 1]);
            if (!take_mtc(clock, reader, series))
                return false;
            ticks[first - 1] = clock->now;
        }
        if (series.count && !aux_pt_clock_take_cycs(clock, ticks + first, series.count, series.end))
            return false;
        first += series.count + 1;
    }
    return true;
}

bool aux_pt_moments_read(struct aux_pt_moments *moments, const struct aux_pt_timing *timing,
                         struct aux_pt_reader reader, const struct aux_pt_run *run)
{
    moments->clock = timing->clock;
    if (!read_ticks(&moments->clock, reader, run, moments->ticks + 1))
        return false;
    const struct aux_timebase timebase = *timing->timebase;
    const size_t count = run->total.timings;
    uint64_t time = AUX_MAX(timing->flow->time, timing->time);
    moments->ticks[0] = 0;
    moments->times[0] = time;
    for (size_t i = 1; i <= count; i++) {
        const uint64_t told = aux_ticks_to_time(&timebase, moments->ticks[i]);
        moments->times[i] = time = AUX_MAX(time, told);
    }
    return true;
}
