/* Intel PT's Table of Physical Addresses and output registers: Intel SDM, "Trace Output". */
#pragma once

#include "sink/sink.h"

enum {
    AUX_TOPA_ENTRY_SIZE = 8,
    AUX_TOPA_END = 1 << 0, /* The address is that of the next table. */
    AUX_TOPA_INT = 1 << 2,
    AUX_TOPA_STOP = 1 << 4,
    AUX_TOPA_SIZE_SHIFT = 6, /* Four bits: the region has 4 KiB << n. */
    AUX_TOPA_MAX_REGION = 128 << 20,

    /* In MASK_PTRS, bits 31:7 are the entry's index or the range's mask, and 63:32 the offset. */
    AUX_PT_LOWER_MASK = 0x7f,
    AUX_PT_INDEX_SHIFT = 7,
    AUX_PT_OFFSET_SHIFT = 32,
};

#define AUX_TOPA_ADDRESS UINT64_C(0x000ffffffffff000)
#define AUX_TOPA_RESERVED UINT64_C(0xfff0000000000c2a)

static inline uint64_t aux_topa_region_size(uint64_t entry)
{
    return (uint64_t)AUX_SINK_PAGE << (entry >> AUX_TOPA_SIZE_SHIFT & 0xf);
}

/*
 * Rounds the sink's `stop` down and its `wakeup` up to the ends of regions, and moves the STOP and
 * INT marks to those regions' entries.
 */
void aux_topa_place_marks(struct aux_sink *sink, struct aux_window window);
/* Clears the marks of every entry, without trusting the sink to know which are set. */
void aux_topa_clear_marks(struct aux_sink *sink, struct aux_window window);
