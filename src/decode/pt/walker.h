/* The state of the walk through one segment, and the changes to it that many packets make. */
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

/* What MODE.Exec and PIP set. It waits for the next IP, and comes into force there. */
struct aux_pt_mode {
    uint8_t exec;
    bool guest;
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
    struct aux_pt_mode mode, next_mode;
    unsigned pips;            /* Since the last packet that was bound. Each is for one MOV CR3. */
    struct aux_pt_packet tnt; /* The one being walked. `count` is how many bits are left. */
    const uint8_t *held;      /* The first of the packets whose notes wait for an IP, or NULL. */
    bool halted;              /* An EXSTOP has come, and no sign of waking since. */
    const uint8_t *value_end; /* How far the last stand-in for PTWRITE has read ahead. */
    uint64_t switch_ip;       /* Where the kernel switches threads, or 0. */

    /* The last gap in this segment. It also takes the blame for returns that it made us forget. */
    bool had_gap;
    enum aux_gap_cause gap_cause;
    const struct aux_region *gap_region;

    const uint8_t *plain_until; /* The fast path has declined the bytes before this. */
    bool has_waited; /* For the counting loop, since the plain walk last took a packet. */

    /* For telling where damage lies. */
    struct aux_pt_packet packet; /* The one that the plain walk is at. */
    struct aux_segment segment;
};

/* Reads on to a packet that needs the walk's attention, and takes in those before it. */
void aux_pt_next_packet(struct aux_pt_walker *walker, struct aux_pt_packet *packet);

/* Whether `packet` shows that the whole trace ends here. */
static inline bool aux_pt_trace_ends(const struct aux_pt_walker *walker,
                                     const struct aux_pt_packet *packet)
{
    return packet->type == AUX_PT_END && walker->reader.end == walker->limit;
}

void aux_pt_set_state_flag(struct aux_pt_walker *walker, unsigned flag, bool set);

static inline bool aux_pt_mode_waits(const struct aux_pt_walker *walker)
{
    return walker->mode.exec != walker->next_mode.exec ||
           walker->mode.guest != walker->next_mode.guest;
}

void aux_pt_apply_mode(struct aux_pt_walker *walker);
/*
 * Goes to `target` and puts the waiting mode in force: by the last instruction of the flow's block
 * or, if `flags` is not 0, by no instruction.
 */
void aux_pt_transfer(struct aux_pt_walker *walker, uint64_t target, unsigned flags);

/* Tracing starts at `ip`: if `enabling`, by a TIP.PGE or after an overflow, else after a gap. */
void aux_pt_begin_at(struct aux_pt_walker *walker, uint64_t ip, bool enabling);
/* Ends a gap at `ip`, unless that lies in the very code whose lack caused it. */
void aux_pt_resume_at(struct aux_pt_walker *walker, uint64_t ip);
void aux_pt_end_tracing(struct aux_pt_walker *walker);

/* Reports a gap at the flow's `ip`, and loses track of the program. */
void aux_pt_lose(struct aux_pt_walker *walker, enum aux_gap_cause cause,
                 const struct aux_region *region);
/* The same, at the last instruction of the flow's block, which the packet cannot be about. */
void aux_pt_lose_at_branch(struct aux_pt_walker *walker, enum aux_gap_cause cause,
                           const struct aux_region *region);
void aux_pt_lose_to_mismatch(struct aux_pt_walker *walker);
/* Something is missing between two packets, and no instruction is to blame. */
void aux_pt_lose_between_packets(struct aux_pt_walker *walker);
