/* A ring of records and a ring of trace, filled as the kernel and the hardware would fill them. */
#pragma once

#include "record/ring.h"
#include "record/software_link.h"
#include "sink/shared.h"

struct aux_rings_setup {
    uint64_t data_size, aux_size;
    bool snapshot, lossy;
    struct aux_software_link *link;
};

enum aux_rings_kind {
    AUX_RINGS_NO_TRACE,
    AUX_RINGS_TOPA, /* The reader sees trace as soon as it is written. */
    AUX_RINGS_ETR,  /* It sees only what an AUX record covers. */
};

/* Who and when a record is about. */
struct aux_stamp {
    int32_t pid, tid;
    uint64_t time;
};

struct aux_rings {
    const struct aux_rings_setup *setup;
    struct aux_ring ring;
    struct aux_window window; /* The control page, the records, the trace and the sink's tables. */
    struct aux_shared_sink sink;

    uint64_t head;     /* So much trace has been written. */
    uint64_t reported; /* AUX records cover it up to here. */
    bool report_due;
    bool stopped;         /* The sink filled up, and the reader has not emptied it since. */
    bool loss_unreported; /* Trace was dropped after the head. */
};

AUX_MUST_USE struct aux_error *aux_rings_init(struct aux_rings *rings, uint32_t cpu,
                                              enum aux_rings_kind kind,
                                              const struct aux_rings_setup *setup);
void aux_rings_deinit(struct aux_rings *rings);

static inline uint64_t aux_rings_event_id(const struct aux_rings *rings)
{
    return rings->ring.queue + UINT64_C(1);
}

/* Writes a record of `body` and then `text`, which may be NULL. It waits for room. */
void aux_rings_record(struct aux_rings *rings, uint32_t type, uint16_t misc, struct aux_bytes body,
                      const char *text, struct aux_stamp stamp);

/* Waits for room for so much trace. False if it has to be dropped. */
bool aux_rings_admit(struct aux_rings *rings, size_t size);
/* Takes trace that was admitted. True if the sink raised an interrupt. */
bool aux_rings_write(struct aux_rings *rings, struct aux_bytes trace);

static inline bool aux_rings_have_news(const struct aux_rings *rings)
{
    return rings->head != rings->reported || rings->loss_unreported;
}

/* Writes an AUX record for the trace since the last one, and lets the reader see that trace. */
void aux_rings_report(struct aux_rings *rings, struct aux_stamp stamp);
