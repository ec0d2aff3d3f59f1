/* A virtual CPU: its encoder, and the rings that it fills as the kernel and the hardware would. */
#pragma once

#include "encode/pt.h"
#include "record/ring.h"
#include "record/software_link.h"
#include "sink/sink.h"

struct aux_cpu_setup {
    uint64_t data_size, aux_size;
    bool snapshot, lossy;
    struct aux_pt_controls controls;
    struct aux_software_link *link;
};

/* Who and when a record is about. */
struct aux_stamp {
    int32_t pid, tid;
    uint64_t time;
};

struct aux_cpu {
    const struct aux_cpu_setup *setup;
    struct aux_ring ring;
    struct aux_window window; /* The control page, the records, the trace and the ToPA tables. */
    struct aux_sink sink;
    struct aux_encoder *encoder;

    uint64_t reported; /* AUX records cover the trace up to here. */
    bool report_due;
    bool stopped;         /* The sink filled up, and the reader has not emptied it since. */
    bool loss_unreported; /* Trace was dropped after the head. */
};

AUX_MUST_USE struct aux_error *aux_cpu_init(struct aux_cpu *cpu, uint32_t index,
                                            const struct aux_cpu_setup *setup);
void aux_cpu_deinit(struct aux_cpu *cpu);

static inline uint64_t aux_cpu_event_id(const struct aux_cpu *cpu)
{
    return cpu->ring.queue + UINT64_C(1);
}

/* Writes a record of `body` and then `text`, which may be NULL. It waits for room. */
void aux_cpu_record(struct aux_cpu *cpu, uint32_t type, uint16_t misc, struct aux_bytes body,
                    const char *text, struct aux_stamp stamp);
/* Writes an AUX record for the trace since the last one, if there is any. */
void aux_cpu_report_trace(struct aux_cpu *cpu, struct aux_stamp stamp);
