#include "decode/pt/pt.h"

#include "decode/pt/count.h"
#include "decode/pt/listing.h"
#include "decode/pt/walk.h"

static uint64_t start_ticks(const struct aux_decoder *decoder, const struct aux_segment *segment)
{
    struct aux_pt_reader reader = {
        .at = segment->begin, .end = segment->end, .errata = aux_pt_config_of(decoder)->errata};
    const uint64_t tsc = aux_pt_read_psb(&reader).tsc;
    return tsc ? aux_pt_whole_tsc(tsc, segment->reference) : 0;
}

static bool has_guest(const struct aux_decoder *decoder, const struct aux_segment *segment)
{
    struct aux_pt_reader reader = {
        .at = segment->begin, .end = segment->end, .errata = aux_pt_config_of(decoder)->errata};
    for (;;) {
        struct aux_pt_packet packet;
        aux_pt_read(&reader, &packet);
        if (packet.type == AUX_PT_END || packet.type == AUX_PT_BAD)
            return false;
        if (packet.type == AUX_PT_PIP && packet.payload & AUX_PT_PIP_GUEST)
            return true;
    }
}

static const uint8_t *find_sync(const struct aux_decoder *decoder, const uint8_t *from,
                                const uint8_t *before, const uint8_t *limit)
{
    (void)decoder;
    return aux_pt_find_psb(from, before, limit);
}

const struct aux_format aux_pt_format = {
    .type = 1,
    .name = "pt",
    .title = "Intel PT",
    .create = aux_pt_create,
    .destroy = aux_pt_destroy,
    .describe = aux_pt_describe,
    .find_sync = find_sync,
    .start_ticks = start_ticks,
    .has_guest = has_guest,
    .walker_size = sizeof(struct aux_pt_walker),
    .begin = aux_pt_begin,
    .walk = aux_pt_walk,
    .count_abreast = aux_pt_count_abreast,
    .list_packet = aux_pt_list_packet,
};
