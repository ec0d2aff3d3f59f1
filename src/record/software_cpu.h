/* A virtual CPU: its encoder, its rings, and the way from one to the other. */
#pragma once

#include "record/software_etr.h"
#include "record/software_event.h"

struct aux_cpu {
    struct aux_rings rings;
    struct aux_etr *etr; /* Where its trace goes, or NULL if that is to its own rings. */
    struct aux_encoder *encoder;
};

AUX_MUST_USE struct aux_error *aux_cpu_init(struct aux_cpu *cpu, uint32_t index,
                                            const struct aux_software_event *event,
                                            const struct aux_rings_setup *setup,
                                            struct aux_etr *etr);
void aux_cpu_deinit(struct aux_cpu *cpu);

/* A thread gets or gives up the CPU, whose encoder is disabled and flushed. */
void aux_cpu_switch_in(struct aux_cpu *cpu, int32_t tid);
void aux_cpu_switch_out(struct aux_cpu *cpu, struct aux_stamp stamp);

static inline bool aux_cpu_report_is_due(const struct aux_cpu *cpu)
{
    return (cpu->etr ? &cpu->etr->rings : &cpu->rings)->report_due;
}

/* Unless the rings are for snapshots, writes an AUX record for any trace that has none. */
void aux_cpu_report_trace(struct aux_cpu *cpu, struct aux_stamp stamp);
