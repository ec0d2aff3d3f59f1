/* One operation that a CPU sampled and followed through its pipeline: see AUX_NOTE_OPERATION. */
#pragma once

#include <stdint.h>

/* What it met with, in the order in which perf makes a sample of each. */
enum aux_outcome {
    AUX_OUTCOME_L1D_MISS,
    AUX_OUTCOME_L1D_ACCESS,
    AUX_OUTCOME_LLC_MISS,
    AUX_OUTCOME_LLC_ACCESS,
    AUX_OUTCOME_TLB_MISS,
    AUX_OUTCOME_TLB_ACCESS,
    AUX_OUTCOME_BRANCH_MISS,
    AUX_OUTCOME_REMOTE_ACCESS,
    AUX_OUTCOME_MEMORY, /* It is a load or a store. */
    AUX_OUTCOME_COUNT,
};

/* What the trace does not give is 0. */
struct aux_operation {
    uint64_t branch_target, data_address, physical_address;
    uint64_t data_source; /* A union perf_mem_data_src. */
    uint32_t latency;     /* In cycles, from its dispatch to its end. */
    uint32_t outcomes;    /* A bit for each enum aux_outcome. */
};
