/*
 * The published errata that need to be known by CPU model, because the packets that they produce
 * would mean something else on a sound CPU.
 *
 * The others are handled on every CPU: BDM70 (a PSB+ with a FUP just before TIP.PGE), SKD010 (no
 * FUP after OVF), SKL014 (no IP in the TIP.PGD of a direct branch), APL11 (TIP.PGD after OVF), and
 * SKL168 (a CYC dropped before a PSB, across which the clock never calibrates).
 */
#pragma once

enum aux_pt_erratum {
    AUX_PT_BDM64 = 1 << 0,         /* The branch just before a TSX abort may be traced wrongly. */
    AUX_PT_SKD007 = 1 << 1,        /* OVF may replace the later bytes of a CYC. */
    AUX_PT_SKD022 = 1 << 2,        /* A VM entry that ends tracing may send a FUP. */
    AUX_PT_APL12 = 1 << 3,         /* OVF may be followed by a FUP though tracing is off. */
    AUX_PT_SKZ84 = 1 << 4,         /* In a guest, a TMA may be corrupt and a byte too long. */
    AUX_PT_FUP_AFTER_INT = 1 << 5, /* The FUP of a software interrupt may give the next IP. */
};

/* The errata of a CPU named as perf does, "GenuineIntel,6,85,4". `cpuid` may be NULL. */
unsigned aux_pt_errata(const char *cpuid);
