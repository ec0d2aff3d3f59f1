/*
 * The packets of ETMv4 and ETE instruction trace: Arm IHI 0064 chapter 6, and chapter D5 of the
 * Arm ARM. The reader undoes their compression, so a packet can be understood alone.
 */
#pragma once

#include "base/bytes.h"
#include "decode/etm/config.h"

enum aux_etm_packet_type {
    /* P0 elements, which are what speculation counts. So may the next one be. */
    AUX_ETM_ATOMS,
    AUX_ETM_EXCEPTION,
    AUX_ETM_SOURCE_ADDRESS,
    AUX_ETM_Q,
    AUX_ETM_UNSEEN, /* No packet: the speculative elements from before a Trace Info. */

    /* These stand or fall with the P0 element before them. */
    AUX_ETM_TRANSACTION_START,
    AUX_ETM_TRANSACTION_COMMIT,
    AUX_ETM_TRANSACTION_FAILURE,
    AUX_ETM_ADDRESS,
    AUX_ETM_CONTEXT,
    AUX_ETM_TRACE_ON,
    AUX_ETM_EXCEPTION_RETURN,

    /* These outlive a cancel. */
    AUX_ETM_TRACE_INFO,
    AUX_ETM_TIMESTAMP,
    AUX_ETM_CYCLE_COUNT,
    AUX_ETM_INSTRUMENTATION,
    AUX_ETM_DISCARD,
    AUX_ETM_OVERFLOW,

    /* These have no place in the flow. */
    AUX_ETM_COMMIT,
    AUX_ETM_CANCEL,
    AUX_ETM_MISPREDICT,
    AUX_ETM_TIMESTAMP_MARKER,
    AUX_ETM_EVENT,
    AUX_ETM_ASYNC,
    AUX_ETM_IGNORE,
    AUX_ETM_PADDING, /* Zeros before an A-sync or the end, which no trace unit makes. */

    AUX_ETM_BAD,
    AUX_ETM_CUT, /* The bytes end within it. */
    AUX_ETM_END,
};

/* An Exception packet's TYPE, for the A and R profiles. */
enum aux_etm_exception {
    AUX_ETM_RESET = 0,
    AUX_ETM_DEBUG_HALT = 1,
    AUX_ETM_CALL = 2,
    AUX_ETM_TRAP = 3,
    AUX_ETM_SYSTEM_ERROR = 4,
    AUX_ETM_INSTRUCTION_DEBUG = 6,
    AUX_ETM_DATA_DEBUG = 7,
    AUX_ETM_ALIGNMENT = 10,
    AUX_ETM_INSTRUCTION_FAULT = 11,
    AUX_ETM_DATA_FAULT = 12,
    AUX_ETM_IRQ = 14,
    AUX_ETM_FIQ = 15,
    AUX_ETM_FAILED_TRANSACTION = 24,
};

enum {
    /* Set in an address of IS1, which is T32. No instruction's own address is odd. */
    AUX_ETM_THUMB = 1,
    AUX_ETM_ASYNC_SIZE = 12,
    AUX_ETM_FIRST_ATOM_HEADER = 0xc0,
};

/* The bits of a context's first byte. */
enum {
    AUX_ETM_LEVEL = 3,
    AUX_ETM_NSE = 1 << 3,
    AUX_ETM_AARCH64 = 1 << 4,
    AUX_ETM_NON_SECURE = 1 << 5,
    AUX_ETM_HAS_VMID = 1 << 6,
    AUX_ETM_HAS_CONTEXT_ID = 1 << 7,
};

/* An id that a packet leaves out keeps its value. */
struct aux_etm_context {
    uint32_t id, vmid;
    uint8_t info;
};

/* The oldest is bit 0, and E is 1. */
struct aux_etm_atoms {
    uint64_t bits;
    uint32_t count;
};

struct aux_etm_packet {
    const uint8_t *start;
    union {
        uint64_t address; /* With AUX_ETM_THUMB. */
        uint64_t value;   /* A timestamp, cycles, events or what TRCIT wrote. */
    };
    struct aux_etm_atoms atoms; /* Those of a Cancel or a Mispredict come before it. */
    struct aux_etm_context context;
    /* Elements to resolve, a Trace Info's depth, Q's instructions, or a timestamp's cycles. */
    uint32_t count;
    union {
        uint16_t exception; /* enum aux_etm_exception */
        uint16_t level;     /* At which TRCIT ran. */
    };
    uint8_t type; /* enum aux_etm_packet_type */
    bool has_address : 1, has_context : 1, has_count : 1;
    bool at_target : 1; /* An exception's address is also the target of the element before it. */
    bool mispredicts : 1;
    bool in_transaction : 1; /* At a Trace Info. */
};

/* What later packets are compressed against. A Trace Info zeroes it. */
struct aux_etm_history {
    uint64_t addresses[3]; /* The latest first. */
    uint64_t timestamp;
    struct aux_etm_context context;
    uint32_t cycle_threshold;
};

struct aux_etm_reader {
    const struct aux_etm_config *config;
    const uint8_t *at, *end;
    struct aux_etm_history history;
};

/* A bad packet takes one byte. One that is cut takes none. */
void aux_etm_read(struct aux_etm_reader *reader, struct aux_etm_packet *packet);

static inline void aux_etm_remember(struct aux_etm_history *history, uint64_t address)
{
    history->addresses[2] = history->addresses[1];
    history->addresses[1] = history->addresses[0];
    history->addresses[0] = address;
}

/* For each header from AUX_ETM_FIRST_ATOM_HEADER on: its atoms, above 8 bits that count them. */
extern const uint32_t aux_etm_atom_table[64];

static inline struct aux_etm_atoms aux_etm_atoms_of(uint8_t header)
{
    const uint32_t entry = aux_etm_atom_table[header - AUX_ETM_FIRST_ATOM_HEADER];
    return (struct aux_etm_atoms){entry >> 8, entry & 0xff};
}
