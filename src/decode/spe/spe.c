#include "decode/spe/spe.h"

#include "decode/spe/listing.h"
#include "decode/spe/walk.h"

static const uint8_t *find_sync(const struct aux_decoder *decoder, const uint8_t *from,
                                const uint8_t *before, const uint8_t *limit)
{
    (void)decoder;
    (void)limit;
    return aux_spe_find_boundary((struct aux_bytes){from, (size_t)(before - from)});
}

const struct aux_format aux_spe_format = {
    .type = 4,
    .name = "spe",
    .title = "Arm SPE",
    .create = aux_spe_create,
    .destroy = aux_spe_destroy,
    .describe = aux_spe_describe,
    .find_sync = find_sync,
    .sync_stride = 16 << 10,
    .start_ticks = aux_spe_start_ticks,
    .walker_size = sizeof(struct aux_spe_walker),
    .begin = aux_spe_begin,
    .walk = aux_spe_walk,
    .list_packet = aux_spe_list_packet,
};
