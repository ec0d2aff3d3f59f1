#include "record/software_etr.h"

#include "base/compiler.h"
#include "encode/encoder.h"

enum {
    STOP_SIZE = AUX_FORMATTED_SIZE(0), /* So much room is always kept. */
    MOST_UNREPORTED = 1 << 20,
};

static void write_frames(struct aux_etr *etr, const uint8_t *frames, const uint8_t *end)
{
    aux_rings_write(&etr->rings, (struct aux_bytes){frames, (size_t)(end - frames)});
}

bool aux_etr_write(struct aux_etr *etr, uint32_t cpu, struct aux_bytes packets)
{
    struct aux_rings *rings = &etr->rings;
    if (!aux_rings_admit(rings, AUX_FORMATTED_SIZE(packets.size) + STOP_SIZE))
        return false;
    uint8_t frames[AUX_FORMATTED_SIZE(AUX_ENCODER_BATCH)];
    write_frames(etr, frames,
                 aux_formatter_add(&etr->formatter, frames, aux_etr_trace_id(cpu), packets));
    const uint64_t limit = AUX_MIN(rings->setup->aux_size / 4, MOST_UNREPORTED);
    rings->report_due |= !rings->setup->snapshot && rings->head - rings->reported >= limit;
    return true;
}

void aux_etr_report(struct aux_etr *etr, struct aux_stamp stamp)
{
    struct aux_rings *rings = &etr->rings;
    uint8_t frames[STOP_SIZE];
    if (rings->head != rings->reported || etr->formatter.used)
        write_frames(etr, frames, aux_formatter_stop(&etr->formatter, frames));
    const bool urgent = rings->report_due;
    if (aux_rings_have_news(rings))
        aux_rings_report(rings, stamp);
    if (urgent)
        eventfd_write(rings->setup->link->attention, 1);
}

void aux_etr_attach(struct aux_etr *etr, uint32_t cpu)
{
    aux_shared_sink_attach(&etr->rings.sink, etr->rings.window, aux_etr_trace_id(cpu));
}

bool aux_etr_detach(struct aux_etr *etr, uint32_t cpu)
{
    return !aux_shared_sink_detach(&etr->rings.sink, etr->rings.window, aux_etr_trace_id(cpu));
}
