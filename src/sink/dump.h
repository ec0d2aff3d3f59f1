/*
 * The reading side: from a sink's registers and an image of memory, which are not trusted, to the
 * trace as a linear stream. The ranges point into the image. The caller frees their list, even
 * after an error.
 */
#pragma once

#include "sink/memory.h"
#include "sink/sink.h"

struct aux_pt_output {
    uint64_t base;      /* IA32_RTIT_OUTPUT_BASE */
    uint64_t mask_ptrs; /* IA32_RTIT_OUTPUT_MASK_PTRS */
    bool single_range;  /* IA32_RTIT_CTL.ToPA is clear. */
    /* No register tells of a wrap. If there was none, `start` is what `base` was at first. */
    bool has_start;
    uint64_t start;
};

struct aux_etr_output {
    enum aux_sink_kind kind;
    uint64_t base;          /* DBA: the buffer, or its first scatter-gather table. */
    uint64_t size;          /* In bytes: 4 times RSZ. Scatter-gather tables give their own. */
    uint64_t write_pointer; /* RWP. Behind a CATU, this and `base` are virtual addresses. */
    bool full;              /* STS.Full: the buffer has wrapped. */
    uint64_t catu_table;    /* The CATU's SLADDR: the table for `base`. */
};

/* Zeros at the start of the stream are left out: they are memory never written, or padding. */
AUX_MUST_USE struct aux_error *aux_pt_output_read(const struct aux_memory *memory,
                                                  const struct aux_pt_output *output,
                                                  struct aux_ranges *ranges);
/* After a wrap, the first range is a barrier packet, which makes a deformatter start afresh. */
AUX_MUST_USE struct aux_error *aux_etr_output_read(const struct aux_memory *memory,
                                                   const struct aux_etr_output *output,
                                                   struct aux_ranges *ranges);

/* The registers that hardware would show at the head of one of our own sinks. */
struct aux_pt_output aux_sink_pt_output(const struct aux_sink *sink, struct aux_window window);
struct aux_etr_output aux_sink_etr_output(const struct aux_sink *sink, struct aux_window window);
