/* How one ETMv4 or ETE trace unit was built and set up, as far as decoding depends on it. */
#pragma once

#include "base/text.h"

/* TRCCONFIGR, TRCIDRn and TRCDEVARCH. The last is 0 where it is not known, as for ETMv4. */
struct aux_etm_registers {
    uint32_t configr, idr0, idr1, idr2, idr8, devarch;
};

/* Which field of a context holds the id of the thread. */
enum aux_etm_tid_field {
    AUX_ETM_NO_TID,
    AUX_ETM_TID_IN_CONTEXT_ID, /* The kernel runs at EL1. */
    AUX_ETM_TID_IN_VMID,       /* It runs at EL2, and the unit traces CONTEXTIDR_EL2 as the VMID. */
};

struct aux_etm_config {
    struct aux_etm_registers registers;
    bool ete;
    uint8_t revision;                   /* The 3 of ETMv4.3 or of ETE 1.3. */
    uint8_t context_id_size, vmid_size; /* In bytes. */
    uint32_t max_speculation;
    bool cycle_counts_commit; /* Cycle Count packets have a commit field. */
    bool transactions_are_p0; /* A Transaction Start element is committed like an atom. */
    bool waits_are_p0;        /* WFI, WFE and their timed forms have atoms. */
    bool has_q_elements;      /* It can make them, whether or not it was told to. */
    bool branch_broadcast, cycle_counts, timestamps, return_stack, q_elements;
    /* As TRCCONFIGR suggests. The owner clears it if the input has no threads to name. */
    enum aux_etm_tid_field tid_field;
    const char *no_flow; /* Why we cannot follow such a trace, or NULL if we can. */
};

struct aux_etm_config aux_etm_configure(const struct aux_etm_registers *registers);
/* Appends a phrase such as "ETMv4.2, timestamps, context ids". */
void aux_etm_describe(const struct aux_etm_config *config, struct aux_text *text);
