#include "queue/stamp.h"

enum {
    /* How far, in nanoseconds, the CPU that saved a buffer may lag the one that filled it. */
    MAX_SKEW = 1000000
};

static uint64_t time_at(const struct aux_stream *stream, const struct aux_decoder *decoder,
                        uint64_t sync)
{
    const uint64_t ticks = aux_stream_ticks(stream, decoder, sync);
    return ticks ? aux_ticks_to_time(&decoder->timebase, ticks) : 0;
}

static uint64_t sync_after(const struct aux_stream *stream, const struct aux_decoder *decoder,
                           uint64_t sync)
{
    return aux_stream_find_sync(stream, decoder, sync + 1, stream->size);
}

/* A snapshot's ring may go on filling after its reference is taken. */
static uint64_t ceiling_at(const struct aux_stream *stream, const struct aux_decoder *decoder,
                           uint64_t position)
{
    const uint64_t saved = decoder->snapshots ? 0 : aux_stream_saved_at(stream, position);
    return saved ? aux_ticks_to_time(&decoder->timebase, saved) + MAX_SKEW : UINT64_MAX;
}

/*
 * It takes two witnesses, as either may be the damaged one: the buffer's reference, and the next
 * two sync points. Where no sync point follows, the reference has to do.
 */
static bool is_too_late(const struct aux_stream *stream, const struct aux_decoder *decoder,
                        const struct aux_stamp *stamp)
{
    const bool over_ceiling = stamp->time > stamp->ceiling;
    const uint64_t second = time_at(stream, decoder, stamp->next);
    const bool over_second = second && aux_is_past(stamp->time, second);
    if (!over_ceiling && !over_second)
        return false;
    const uint64_t third_sync = sync_after(stream, decoder, stamp->next);
    const uint64_t third = time_at(stream, decoder, third_sync);
    const bool over_third = third && aux_is_past(stamp->time, third);
    const bool refuted = over_ceiling ? over_second || over_third || !second : over_third;
    return refuted && !aux_stream_in_guest(stream, decoder, stamp->sync) &&
           !aux_stream_in_guest(stream, decoder, stamp->next) &&
           !aux_stream_in_guest(stream, decoder, third_sync);
}

struct aux_stamp aux_stamp_at(const struct aux_stream *stream, const struct aux_decoder *decoder,
                              uint64_t sync)
{
    struct aux_stamp stamp = {
        .sync = sync, .next = sync_after(stream, decoder, sync), .ceiling = UINT64_MAX};
    if (sync >= stream->size || !decoder->timebase.mult)
        return stamp;
    stamp.time = time_at(stream, decoder, sync);
    stamp.ceiling = ceiling_at(stream, decoder, stamp.next - 1);
    stamp.damaged = !decoder->bare && is_too_late(stream, decoder, &stamp);
    if (stamp.damaged)
        stamp.time = 0;
    return stamp;
}
