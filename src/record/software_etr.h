/*
 * The one ETR that all virtual CPUs share, behind its formatter. It fills rings of its own, which
 * count as those of CPU 0.
 *
 * perf decodes the trace of each AUX record by itself, and looks for it within one AUXTRACE record.
 * So before a report every source must have stopped, and after it each must synchronise.
 */
#pragma once

#include "encode/formatter.h"
#include "record/software_rings.h"

enum {
    /*
     * The reader frees only what has been reported, so the ring must hold what the sources write
     * between a report falling due and their stopping. A snapshot's ring may be smaller.
     */
    AUX_ETR_LEAST_SIZE = 256 << 10,
};

struct aux_etr {
    struct aux_rings rings;
    struct aux_formatter formatter;
};

static inline uint8_t aux_etr_trace_id(uint32_t cpu)
{
    return (uint8_t)(0x10 + cpu);
}

/* False if it dropped the packets. */
bool aux_etr_write(struct aux_etr *etr, uint32_t cpu, struct aux_bytes packets);
/* Empties the formatter, and reports the trace since the last report, if there is any. */
void aux_etr_report(struct aux_etr *etr, struct aux_stamp stamp);

void aux_etr_attach(struct aux_etr *etr, uint32_t cpu);
/* True for the last source. */
bool aux_etr_detach(struct aux_etr *etr, uint32_t cpu);
