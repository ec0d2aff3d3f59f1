#include "decode/spe/source.h"

#include "base/compiler.h"

#include <linux/perf_event.h>

#define HIT(level, number)                                                                         \
    (PERF_MEM_S(LVL, HIT) | PERF_MEM_S(LVL, level) | PERF_MEM_S(LVLNUM, number))
#define NO_LEVEL (PERF_MEM_S(LVL, NA) | PERF_MEM_S(LVLNUM, NA))

#define OWN_L1 (HIT(L1, L1) | PERF_MEM_S(SNOOP, NONE))
#define OWN_L2 (HIT(L2, L2) | PERF_MEM_S(SNOOP, NONE))
#define PEER_CORE (HIT(L2, L2) | PERF_MEM_S(SNOOPX, PEER))
#define CLUSTER (HIT(L3, L3) | PERF_MEM_S(SNOOPX, PEER))
#define SYSTEM_CACHE (HIT(L3, L3) | PERF_MEM_S(SNOOP, HIT))
#define OTHER_CHIP (NO_LEVEL | PERF_MEM_S(REMOTE, REMOTE) | PERF_MEM_S(SNOOPX, PEER))
#define DRAM (HIT(LOC_RAM, RAM) | PERF_MEM_S(SNOOP, NONE))

static const uint64_t sources[][16] = {
    [AUX_SPE_ENCODING_ARM] = {[0] = OWN_L1,
                              [8] = OWN_L2,
                              [9] = PEER_CORE,
                              [10] = CLUSTER,
                              [11] = SYSTEM_CACHE,
                              [12] = CLUSTER,
                              [13] = OTHER_CHIP,
                              [14] = DRAM},
    [AUX_SPE_ENCODING_AMPERE] = {[0] = PEER_CORE,
                                 [3] = SYSTEM_CACHE,
                                 [5] = OTHER_CHIP,
                                 [7] = DRAM,
                                 [8] = OWN_L1,
                                 [9] = OWN_L2},
};

enum aux_spe_encoding aux_spe_encoding_of(uint64_t midr)
{
    /* MIDR_EL1's implementer and part number. */
    switch ((midr >> 24 & 0xff) << 12 | (midr >> 4 & 0xfff)) {
    case 0x41d0c: /* Neoverse N1 */
    case 0x41d40: /* Neoverse V1 */
    case 0x41d44: /* Cortex-X1 */
    case 0x41d49: /* Neoverse N2 */
    case 0x41d4b: /* Cortex-A78C */
    case 0x41d4c: /* Cortex-X1C */
    case 0x41d4d: /* Cortex-A715 */
    case 0x41d4e: /* Cortex-X3 */
    case 0x41d4f: /* Neoverse V2 */
    case 0x41d81: /* Cortex-A720 */
    case 0x41d82: /* Cortex-X4 */
    case 0x41d84: /* Neoverse V3 */
    case 0x41d85: /* Cortex-X925 */
    case 0x41d87: /* Cortex-A725 */
    case 0x41d89: /* Cortex-A720AE */
    case 0x4e010: /* NVIDIA Olympus */
        return AUX_SPE_ENCODING_ARM;
    case 0xc0ac4: /* AmpereOne */
        return AUX_SPE_ENCODING_AMPERE;
    default:
        return AUX_SPE_ENCODING_UNKNOWN;
    }
}

/* The events tell only of the first and the last level of cache. The last passes for the third. */
static uint64_t level_by_events(uint64_t events)
{
    const uint64_t remote = events & AUX_SPE_REMOTE_ACCESS ? PERF_MEM_S(REMOTE, REMOTE) : 0;
    const bool last = events & (AUX_SPE_LLC_ACCESS | AUX_SPE_LLC_MISS);
    if (!last && !(events & (AUX_SPE_L1D_ACCESS | AUX_SPE_L1D_REFILL)))
        return remote;
    const bool missed = events & (last ? AUX_SPE_LLC_MISS : AUX_SPE_L1D_REFILL);
    return remote | (last ? PERF_MEM_S(LVL, L3) : PERF_MEM_S(LVL, L1)) |
           (missed ? PERF_MEM_S(LVL, MISS) : PERF_MEM_S(LVL, HIT));
}

static uint64_t level_of(const struct aux_spe_record *record, enum aux_spe_encoding encoding)
{
    /* The cores whose encoding we know do not follow a store into the caches. */
    if (encoding && record->stores)
        return NO_LEVEL | PERF_MEM_S(SNOOP, NA);
    if (!encoding || !record->seen[AUX_SPE_SOURCE])
        return level_by_events(record->events);
    return record->source < AUX_COUNT(sources[0]) ? sources[encoding][record->source] : 0;
}

static uint64_t translation_of(uint64_t events)
{
    if (events & AUX_SPE_TLB_WALK)
        return PERF_MEM_S(TLB, WK) | PERF_MEM_S(TLB, MISS);
    return events & AUX_SPE_TLB_ACCESS ? PERF_MEM_S(TLB, WK) | PERF_MEM_S(TLB, HIT) : 0;
}

uint64_t aux_spe_data_source(const struct aux_spe_record *record, enum aux_spe_encoding encoding)
{
    if (!record->accesses_memory)
        return 0;
    return (record->stores ? PERF_MEM_S(OP, STORE) : PERF_MEM_S(OP, LOAD)) |
           level_of(record, encoding) | translation_of(record->events);
}
