/* Where a load or store found its data. The values of the data source packet depend on the core. */
#pragma once

#include "decode/spe/record.h"

enum aux_spe_encoding {
    AUX_SPE_ENCODING_UNKNOWN,
    AUX_SPE_ENCODING_ARM,
    AUX_SPE_ENCODING_AMPERE,
};

enum aux_spe_encoding aux_spe_encoding_of(uint64_t midr);
/* A union perf_mem_data_src. 0 for an operation that is no load or store. */
uint64_t aux_spe_data_source(const struct aux_spe_record *record, enum aux_spe_encoding encoding);
