/* A CoreSight trace source: what it is, how it was set up, and the decoder for its bytes. */
#pragma once

#include "queue/format.h"

enum aux_etm_protocol {
    AUX_ETM_UNKNOWN, /* Nothing describes the source, or it is of a kind that we do not know. */
    AUX_ETM_V4,
    AUX_ETM_ETE,
    AUX_ETM_V3,
    AUX_ETM_PTM,
    AUX_ETM_NO_FLOW, /* STM, ITM, and any source that the user has left out. */
    AUX_ETM_PROTOCOL_COUNT,
};

enum aux_etm_register {
    AUX_TRCCONFIGR,
    AUX_TRCTRACEIDR,
    AUX_TRCIDR0,
    AUX_TRCIDR1,
    AUX_TRCIDR2,
    AUX_TRCIDR8,
    AUX_TRCDEVARCH,
    AUX_ETMCR,
    AUX_ETMTRACEIDR,
    AUX_ETMCCER,
    AUX_ETMIDR,
    AUX_ITMTCR,
    AUX_STMTCSR,
    AUX_ETM_REGISTER_COUNT,
};

struct aux_etm_source {
    const char *name; /* For people. */
    const char *type; /* As a snapshot folder gives it, or NULL. */
    const char *core; /* The type of its CPU, such as "Cortex-A7", or NULL. */
    enum aux_etm_protocol protocol;
    int32_t cpu;   /* Or -1. */
    uint32_t sink; /* Trace ids are unique only within a sink. */
    uint8_t id;
    bool is_announced;    /* The kernel gave `id` and `sink` in a record. */
    bool has_kernel_time; /* Its timestamps are of the counter that the kernel's clock reads. */
    bool names_threads;   /* Its context packets can be matched with a recording's threads. */
    uint32_t registers[AUX_ETM_REGISTER_COUNT];
    unsigned given; /* A bit for each of the registers that the input has. */

    /* What demultiplexing finds. */
    uint64_t size; /* Of its trace. */
    uint64_t breaks_seen;
    struct aux_queue *queue;     /* NULL if it has no trace, or that is in the queues of threads. */
    struct aux_decoder *decoder; /* NULL if it has no trace, or none that we decode. */
};

const char *aux_etm_register_name(enum aux_etm_register which);
/* Whatever the letter case. AUX_ETM_REGISTER_COUNT for one that decoding has no use for. */
enum aux_etm_register aux_etm_register_named(const char *name);
/* By a device's type, such as "ETM4.2" or "PFT1.1". */
enum aux_etm_protocol aux_etm_protocol_of_type(const char *type);
/* ETMv3 or PTM, which only ETMIDR tells apart. */
enum aux_etm_protocol aux_etm_protocol_of_idr(uint32_t etmidr);

static inline void aux_etm_source_set(struct aux_etm_source *source, enum aux_etm_register which,
                                      uint32_t value)
{
    source->registers[which] = value;
    source->given |= 1U << which;
}

static inline bool aux_etm_source_has(const struct aux_etm_source *source,
                                      enum aux_etm_register which)
{
    return source->given >> which & 1;
}

/* The trace id that its registers give. */
uint8_t aux_etm_source_id(const struct aux_etm_source *source);
bool aux_etm_source_has_timestamps(const struct aux_etm_source *source);

/* Creates its decoder, which shares the clock and the mode of `whole`, if its protocol has one. */
AUX_MUST_USE struct aux_error *aux_etm_source_open(struct aux_etm_source *source,
                                                   const struct aux_decoder *whole);
void aux_etm_source_close(struct aux_etm_source *source);
/* These two are for ETMv4 and ETE. The first has an open source follow its changed registers. */
void aux_etm_source_reconfigure(struct aux_etm_source *source);
/* How many segments of `trace` have a packet that such a source cannot have made. */
size_t aux_etm_source_count_bad_packets(const struct aux_etm_source *source,
                                        struct aux_bytes trace);

/* Appends a phrase such as "ETMv4.2, timestamps". */
void aux_etm_source_describe(const struct aux_etm_source *source, struct aux_text *text);
