#include "decode/etm/fit.h"

#include "decode/etm/packet.h"

bool aux_etm_has_bad_packet(const struct aux_etm_config *config, struct aux_bytes segment)
{
    struct aux_etm_reader reader = {
        .config = config, .at = segment.data, .end = segment.data + segment.size};
    struct aux_etm_packet packet;
    do
        aux_etm_read(&reader, &packet);
    while (packet.type < AUX_ETM_BAD);
    return packet.type == AUX_ETM_BAD;
}

bool aux_etm_fits_other_unit(const struct aux_etm_config *config, struct aux_bytes segment)
{
    struct aux_etm_config other = *config;
    other.context_id_size = sizeof(uint32_t);
    for (other.vmid_size = 1; other.vmid_size <= sizeof(uint32_t); other.vmid_size *= 2)
        for (unsigned commits = 0; commits < 2; commits++) {
            other.cycle_counts_commit = commits;
            if (!aux_etm_has_bad_packet(&other, segment))
                return true;
        }
    return false;
}
