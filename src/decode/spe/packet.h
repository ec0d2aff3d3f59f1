/* The Arm ARM (DDI 0487), "Statistical Profiling Extension Sample Record Specification". */
#pragma once

#include "base/cursor.h"

enum {
    AUX_SPE_LONGEST_PACKET = 17, /* Two bytes of header, and 15 more to the widest alignment. */
    AUX_SPE_PC_HEADER = 0xb0,
};

enum aux_spe_type {
    AUX_SPE_BAD,
    AUX_SPE_CUT, /* The bytes end within it. */
    AUX_SPE_PAD,
    AUX_SPE_ALIGNMENT,
    AUX_SPE_END,
    AUX_SPE_TIMESTAMP,
    AUX_SPE_EVENTS,
    AUX_SPE_SOURCE,
    AUX_SPE_CONTEXT,
    AUX_SPE_OPERATION,
    AUX_SPE_ADDRESS,
    AUX_SPE_COUNTER,
    AUX_SPE_TYPE_COUNT,
};

/* The indexes of address packets, counter packets and operation packets. */
enum {
    AUX_SPE_PC,
    AUX_SPE_BRANCH_TARGET,
    AUX_SPE_DATA_VIRTUAL,
    AUX_SPE_DATA_PHYSICAL,
    AUX_SPE_PREVIOUS_TARGET,
};

enum {
    AUX_SPE_TOTAL_LATENCY
};

enum {
    AUX_SPE_CLASS_OTHER,
    AUX_SPE_CLASS_MEMORY,
    AUX_SPE_CLASS_BRANCH,
};

/* The bits of an events packet that make samples. */
enum {
    AUX_SPE_L1D_ACCESS = 1 << 2,
    AUX_SPE_L1D_REFILL = 1 << 3,
    AUX_SPE_TLB_ACCESS = 1 << 4,
    AUX_SPE_TLB_WALK = 1 << 5,
    AUX_SPE_MISPREDICTED = 1 << 7,
    AUX_SPE_LLC_ACCESS = 1 << 8,
    AUX_SPE_LLC_MISS = 1 << 9,
    AUX_SPE_REMOTE_ACCESS = 1 << 10,
};

/* The top byte of an address's payload is about the address, and not part of it. */
#define AUX_SPE_ADDRESS_MASK (UINT64_MAX >> 8)

struct aux_spe_packet {
    enum aux_spe_type type;
    unsigned index; /* Below 32. */
    uint64_t payload;
    size_t size; /* At least 1. */
};

/* The packet at the start of `bytes`, which are not empty and lie at `offset` in their buffer. */
struct aux_spe_packet aux_spe_read_packet(struct aux_bytes bytes, uint64_t offset);

static inline bool aux_spe_ends_record(enum aux_spe_type type)
{
    return type == AUX_SPE_END || type == AUX_SPE_TIMESTAMP;
}

static inline bool aux_spe_is_filler(enum aux_spe_type type)
{
    return type == AUX_SPE_PAD || type == AUX_SPE_ALIGNMENT;
}
