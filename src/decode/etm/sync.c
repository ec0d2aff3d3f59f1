#include "decode/etm/etm.h"
#include "decode/etm/packet.h"

/* Only Ignore, Event, Discard and Overflow packets may come between the two. */
static bool leads_to_trace_info(const uint8_t *async, const uint8_t *limit)
{
    const uint8_t *const end = async + AUX_MIN(limit - async, AUX_SYNC_SIZE);
    const uint8_t *at = async + AUX_ETM_ASYNC_SIZE;
    while (at < end && *at != 0x01) {
        if (*at >> 4 == 7)
            at++;
        else if (*at == 0 && end - at >= 2 && (at[1] == 0x03 || at[1] == 0x05))
            at += 2;
        else
            return false;
    }
    return at < end;
}

/*
 * An A-sync is eleven zeros and 0x80. Wherever it starts, its zeros cover four bytes at a multiple
 * of the stride, so only those are tested.
 */
const uint8_t *aux_etm_find_sync(const uint8_t *from, const uint8_t *before, const uint8_t *limit)
{
    enum {
        ZEROS = AUX_ETM_ASYNC_SIZE - 1,
        PROBE = 4,
        STRIDE = ZEROS - PROBE + 1,
    };
    static const uint8_t async[AUX_ETM_ASYNC_SIZE] = {[ZEROS] = 0x80};
    const ptrdiff_t starts = AUX_MIN(before - from, limit - from - ZEROS);
    for (ptrdiff_t first = 0; first < starts; first += STRIDE) {
        if (AUX_LIKELY(aux_load_le(from + first + STRIDE - 1, PROBE)))
            continue;
        for (ptrdiff_t at = first; at < AUX_MIN(first + STRIDE, starts); at++)
            if (!memcmp(from + at, async, sizeof async) && leads_to_trace_info(from + at, limit))
                return from + at;
    }
    return NULL;
}

uint64_t aux_etm_start_ticks(const struct aux_etm_config *config, const struct aux_segment *segment)
{
    struct aux_etm_reader reader = {.config = config, .at = segment->begin, .end = segment->limit};
    struct aux_etm_packet packet;
    do
        aux_etm_read(&reader, &packet);
    while (packet.type != AUX_ETM_TIMESTAMP && packet.type < AUX_ETM_BAD);
    return packet.type == AUX_ETM_TIMESTAMP ? packet.value : 0;
}
