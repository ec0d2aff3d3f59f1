/* SDM volume 3, "Branch Trace Store (BTS)": one record for each taken branch and interrupt. */
#pragma once

#include "base/bytes.h"

enum {
    AUX_BTS_RECORD_SIZE = 24,
    AUX_BTS_PREDICTED = 1 << 4,
};

/* An interrupt is `from` the instruction that it kept from running. */
struct aux_bts_record {
    uint64_t from, to, flags;
};

static inline struct aux_bts_record aux_bts_record_at(const uint8_t *at)
{
    return (struct aux_bts_record){aux_load_le(at, 8), aux_load_le(at + 8, 8),
                                   aux_load_le(at + 16, 8)};
}

/* The driver fills the ends of its pages with zeros. */
static inline bool aux_bts_is_padding(struct aux_bts_record record)
{
    return !record.from && !record.to;
}
