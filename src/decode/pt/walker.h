/* The state of the walk through one segment. */
#pragma once

#include "decode/pt/returns.h"
#include "decode/pt/timing.h"

enum aux_pt_state {
    AUX_PT_OFF,
    AUX_PT_ON,         /* The flow's `ip` is where the program is. */
    AUX_PT_LOST,       /* In a gap, which the next packet with a usable IP ends. */
    AUX_PT_OVERFLOWED, /* The same, just after OVF, when a bare FUP has such an IP. */
};

/* Which packet has claimed the next FUP. */
enum aux_pt_binding {
    AUX_PT_UNBOUND,     /* None: the FUP tells of an interrupt, and a TIP follows. */
    AUX_PT_BOUND_ABORT, /* A TSX abort, also with a TIP. */
    AUX_PT_BOUND_FLOW,  /* One that is sent only while tracing is on. */
    AUX_PT_BOUND_EVENT, /* One that may be sent while it is off. */
};

struct aux_pt_walker {
    const struct aux_pt_config *config;
    struct aux_flow *flow;
    struct aux_pt_reader reader;
    const uint8_t *limit;   /* Of the next segment's bytes. */
    struct aux_pt_psb next; /* Its PSB+. */
    struct aux_pt_timing timing;
    struct aux_pt_returns returns;

    enum aux_pt_state state;
    enum aux_pt_binding binding;
    uint8_t exec, next_exec; /* MODE.Exec: in force, and waiting for its IP. */
    bool guest, next_guest;  /* The NR bit of PIP, likewise. */
    unsigned pips;           /* Since the last packet that was bound. Each is for one MOV CR3. */

    /* The last gap in this segment. It also takes the blame for returns that it made us forget. */
    bool had_gap;
    enum aux_gap_cause gap_cause;
    const struct aux_region *gap_region;

    const uint8_t *plain_until; /* The fast path has declined the bytes before this. */
};

static inline bool aux_pt_mode_waits(const struct aux_pt_walker *walker)
{
    return walker->exec != walker->next_exec || walker->guest != walker->next_guest;
}
