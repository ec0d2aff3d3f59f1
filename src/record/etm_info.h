/* The words of a CoreSight AUXTRACE_INFO, in perf's version 2. */
#pragma once

#include "data/writer.h"

/* The byte that fills the first word of a CPU's block. */
enum aux_etm_info_kind {
    AUX_ETM_INFO_V3 = 0x30,
    AUX_ETM_INFO_V4 = 0x40,
    AUX_ETM_INFO_ETE = 0x50,
};

enum {
    AUX_TRCCONFIGR_BB = 1 << 3,
    AUX_TRCCONFIGR_CCI = 1 << 4,
    AUX_TRCCONFIGR_CID = 1 << 6,
    AUX_TRCCONFIGR_VMID = 1 << 7,
    AUX_TRCCONFIGR_TS = 1 << 11,
    AUX_TRCCONFIGR_RS = 1 << 12,
    AUX_TRCCONFIGR_VMIDOPT = 1 << 15,
};

static inline void aux_put_etm_header(struct aux_text *info, uint32_t pmu_type, uint64_t cpu_count,
                                      bool snapshots)
{
    aux_put_u64(info, 2);
    aux_put_u64(info, (uint64_t)pmu_type << 32 | cpu_count);
    aux_put_u64(info, snapshots);
}

/* The values are the configuration, the trace id, the ID registers, and from ETMv4 on ts_source. */
static inline void aux_put_etm_cpu(struct aux_text *info, enum aux_etm_info_kind kind, uint64_t cpu,
                                   const uint64_t *values, size_t count)
{
    aux_put_u64(info, kind * UINT64_C(0x0101010101010101));
    aux_put_u64(info, cpu);
    aux_put_u64(info, count);
    for (size_t i = 0; i < count; i++)
        aux_put_u64(info, values[i]);
}
