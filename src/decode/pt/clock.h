/* The time in a PT stream, in TSC ticks: SDM volume 3, "Tracking Time". */
#pragma once

#include "decode/pt/packet.h"

/* How the timing packets relate to the TSC. A ratio of 0 is one that is not known. */
struct aux_pt_rates {
    uint32_t tsc_per_ctc, ctc_per_tsc; /* A fraction, from CPUID leaf 0x15. */
    uint8_t mtc_shift;                 /* An MTC comes every 2^shift ticks of the crystal clock. */
    uint8_t nominal_ratio;             /* The core-to-bus ratio at which a cycle is one tick. */
};

/* The crystal clock, which MTC packets count from the last TMA. */
struct aux_pt_ctc {
    bool aligned;    /* There has been a TMA since the last TSC. */
    uint8_t last;    /* The last MTC payload, or as many of its bits as the TMA gave. */
    uint8_t known;   /* Those bits. */
    uint64_t origin; /* The TSC at the MTC period in which the TMA fell. */
    uint64_t ticks;  /* Of the crystal clock, since then. */
};

/* Core cycles, which CYC packets count from an anchor: a moment whose time is known. */
struct aux_pt_cycles {
    uint64_t anchor, count;
    double nominal;     /* Ticks per cycle, by the last CBR. */
    double measured;    /* The same, between the anchor and the next MTC. Or 0. */
    const uint8_t *end; /* Of the last CYC. */
};

/* A clock starts at a PSB, with the first two fields set and the rest zero. */
struct aux_pt_clock {
    const struct aux_pt_rates *rates;
    uint64_t reference; /* A whole TSC value from about this time, or 0. */
    uint64_t now;       /* 0 until the first TSC. It never goes back. */
    uint64_t tsc;       /* The last TSC packet. */
    struct aux_pt_ctc ctc;
    struct aux_pt_cycles cycles;
};

/* The TSC value nearest to `reference` whose low 56 bits are `payload`. */
uint64_t aux_pt_whole_tsc(uint64_t payload, uint64_t reference);

/* Takes the timing packet that `reader` has just read. Says whether it told the time. */
bool aux_pt_clock_take(struct aux_pt_clock *clock, const struct aux_pt_packet *packet,
                       const struct aux_pt_reader *reader);
/*
 * The same for an MTC, at which the clock reads ahead to the next. `ahead` may have passed some
 * TNTs, TIPs and CYCs already, but not the last CYC before that.
 */
bool aux_pt_clock_take_mtc(struct aux_pt_clock *clock, const struct aux_pt_packet *packet,
                           const struct aux_pt_reader *ahead, uint64_t cycles_passed);
/*
 * The same for CYCs with no other timing packet between them, the last of which stops at `end`.
 * Each payload gives way to the time that it tells. It stops at the first that tells none.
 */
bool aux_pt_clock_take_cycs(struct aux_pt_clock *clock, uint64_t *values, size_t count,
                            const uint8_t *end);
/* Takes all the timing packets from `reader` up to `until`. */
void aux_pt_clock_catch_up(struct aux_pt_clock *clock, struct aux_pt_reader *reader,
                           const uint8_t *until);
