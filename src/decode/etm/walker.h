/* The state of the walk through one segment, and the changes to it that many elements make. */
#pragma once

#include "decode/etm/returns.h"
#include "decode/etm/speculation.h"
#include "queue/format.h"

enum aux_etm_state {
    AUX_ETM_OFF,
    AUX_ETM_LOST, /* In a gap, which an address may end. */
    /* `address` is where the flow will start. Its context and its time may be yet to come. */
    AUX_ETM_READY,
    AUX_ETM_ON, /* The flow's `ip` is where the program is. */

    /* Control has left, and an address has to say for where: */
    AUX_ETM_BRANCHED, /* by the last instruction of the flow's block, which has not run yet, */
    AUX_ETM_CALLED,   /* the same, by a system call, */
    AUX_ETM_DIVERTED, /* or by an exception at the flow's `ip`. */
    AUX_ETM_SKIPPED,  /* A Q element has stood for `skipped` instructions. */
};

/* Whether the elements since a Trace Info have said all that a walk needs to start from them. */
struct aux_etm_bearings {
    bool informed, has_context;
    bool has_address; /* And no P0 element has come since. */
    bool traced_on;   /* The same for a Trace On. */
};

struct aux_etm_walker {
    const struct aux_etm_config *config;
    const struct aux_timebase *timebase;
    struct aux_flow *flow;
    struct aux_segment segment;
    struct aux_etm_reader reader;
    const uint8_t *element_start; /* Of the one being walked, for telling where damage lies. */

    struct aux_etm_bearings bearings;
    bool started; /* The segment before has handed over. */
    bool leaving; /* The next segment's Trace Info has come. */
    bool done;
    bool is_plain; /* It takes no fast path. */

    enum aux_etm_state state;
    uint64_t address;
    bool begins;                    /* The flow starts with a branch that says so. */
    uint16_t diversion;             /* The flags of the exception that waits for its address. */
    uint32_t skipped;               /* 0 if the trace does not say. */
    struct aux_etm_context context; /* It comes into force at the next address, or at once if ON. */
    int32_t tid;                    /* That the context in force names, or -1. */
    struct aux_etm_returns returns;

    uint64_t ticks;          /* The latest timestamp. */
    bool dated;              /* One has come since the state last changed. */
    const uint8_t *searched; /* Where the last look ahead for one has stopped. */

    /* The last gap in this segment. It also takes the blame for returns that it made us forget. */
    bool had_gap;
    bool in_gap;
    enum aux_gap_cause gap_cause;
    const struct aux_region *gap_region;

    struct aux_etm_speculation speculation; /* Last, as it is large and has its own init. */
};

static inline bool aux_etm_awaits_address(const struct aux_etm_walker *walker)
{
    return walker->state > AUX_ETM_ON;
}

static inline void aux_etm_set_state(struct aux_etm_walker *walker, enum aux_etm_state state)
{
    walker->state = state;
    walker->dated = false;
}

/* Gives the flow the time of the latest timestamp. */
void aux_etm_stamp(struct aux_etm_walker *walker);
/* Puts the latest context and time in force, and moves the flow to `address`. */
void aux_etm_enter(struct aux_etm_walker *walker, uint64_t address);
/* An address in the flow's instruction set, with AUX_ETM_THUMB. */
uint64_t aux_etm_address_at(const struct aux_flow *flow, uint64_t ip);

/* An Address element, or what stands for one. */
void aux_etm_arrive(struct aux_etm_walker *walker, uint64_t address);
/*
 * Before a P0 element: settles where the flow is, and returns whether it is ON. If the element
 * `needs_code`, a gap goes on for as long as the code that it lacked.
 */
bool aux_etm_prepare(struct aux_etm_walker *walker, bool needs_code);
/* Tracing has stopped. */
void aux_etm_stop(struct aux_etm_walker *walker);

/* Reports a gap at the flow's `ip`, and loses track of the program. */
void aux_etm_lose(struct aux_etm_walker *walker, enum aux_gap_cause cause,
                  const struct aux_region *region);
/* The trace does not fit the code at the flow's `ip`. */
void aux_etm_lose_to_mismatch(struct aux_etm_walker *walker);
/* The flow's block. If there is none to run, that is a gap, and gives NULL. */
const struct aux_block *aux_etm_block(struct aux_etm_walker *walker);
