/*
 * The decoder interface. A trace format supplies sync points, a walk and a listing of its packets.
 * Queueing, scheduling, ordering and output exist once, for all formats.
 */
#pragma once

#include "base/text.h"
#include "data/recording.h"
#include "flow/flow.h"
#include "queue/eviction.h"

enum {
    /* A sync point, and what it takes to recognise one, is no longer than this. */
    AUX_SYNC_SIZE = 32,
    /* How much a walk may read past the end of its segment. */
    AUX_LOOKAHEAD = 512,
    /* How many nanoseconds a sync point's time can slip behind the time worked out before it. */
    AUX_MAX_SLIP = 100000,
    /* How many words a listing carries from packet to packet. */
    AUX_LISTING_WORDS = 8,
};

/* The trace from one sync point up to the next. Each segment decodes on its own. */
struct aux_segment {
    const uint8_t *begin, *end;
    const uint8_t *limit;   /* How far the next segment can be read, or `end` if there is none. */
    uint64_t reference;     /* The trace's clock at about this time, or 0. */
    const uint8_t *decoded; /* The flow up to here was given before, and is left out. Or NULL. */
    uint64_t position;      /* Of `begin`, among all the trace of its queue. */
    const struct aux_stream *stream; /* That it is part of, or NULL. */
    bool next_is_mistimed;           /* The clock at the start of the next segment is damaged. */
};

/* Where the segment's byte `at` lies in the input, or AUX_NO_OFFSET. */
uint64_t aux_segment_file_offset(const struct aux_segment *segment, const uint8_t *at);

/* What a decoder is set up from. */
struct aux_format_setup {
    const struct aux_recording *recording; /* NULL for a bare trace. */
    struct aux_bytes details;              /* Of the recording's AUXTRACE_INFO. */
    const char *cpuid, *address_filter;    /* From the user. If NULL, the recording's apply. */
    const char *registers, *framing;       /* Of a bare CoreSight buffer, from the user. Or NULL. */
    bool ignore_clock;
    bool trust_clock; /* The trace's clock is perf's, though the recording does not vouch for it. */
};

/* The start of every format's own configuration. It is constant, and workers share it. */
struct aux_decoder {
    const struct aux_format *format;
    const struct aux_attr *attr;  /* The event that made the trace, or NULL. */
    struct aux_timebase timebase; /* `mult` is 0 if the trace has no clock that we can use. */
    bool per_cpu;                 /* Each queue is of a CPU, and not of a thread. */
    uint16_t notes;               /* A bit for each enum aux_note that the trace can hold. */
    bool snapshots;               /* Buffers may overlap, or have holes between them. */
    bool bare; /* It has no recording: no code depends on its clock, which may start again. */
    bool hides_snapshots;  /* `snapshots` is set only once all records are read. */
    bool lacks_references; /* What perf gives a buffer as its reference is no time. */
    bool statistical;      /* It has an AUX_NOTE_OPERATION now and then, and nothing else. */
    const char *no_flow;   /* Why the trace cannot give a flow, or NULL if it can. */
};

struct aux_queues;

struct aux_demux_options {
    unsigned workers;
    struct aux_eviction eviction; /* For the rings. Each worker takes a copy. */
};

typedef void aux_source_visitor(void *self, const struct aux_decoder *decoder,
                                struct aux_bytes trace);

enum {
    AUX_MAX_ABREAST = 4
};

/* Lets a lane's walker go on until it `waits`. Gives that, or NULL if the lane has no more. */
typedef void *aux_walker_source(void *self, unsigned lane);

struct aux_format {
    uint32_t type;     /* In AUXTRACE_INFO. */
    const char *name;  /* After --raw. */
    const char *title; /* For people. */

    struct aux_error *(*create)(const struct aux_format_setup *setup, struct aux_decoder **decoder);
    void (*destroy)(struct aux_decoder *decoder);
    /* Appends a phrase that tells how the trace was configured. */
    void (*describe)(const struct aux_decoder *decoder, struct aux_text *text);
    /* If not NULL, sees each record that follows AUXTRACE_INFO, before the queues do. */
    struct aux_error *(*see_record)(struct aux_decoder *decoder,
                                    const struct aux_recording *recording,
                                    const struct aux_record *record);
    /*
     * For a format whose rings carry several sources, and else NULL. Once the queues are joined, it
     * replaces their streams with those of the sources. Each of these has a decoder of its own,
     * whose format supplies all the functions below.
     */
    struct aux_error *(*demultiplex)(struct aux_decoder *decoder, struct aux_queues *queues,
                                     const struct aux_demux_options *options);
    /* With `demultiplex`, for a recorder: visits each source's bytes in a small piece of a ring. */
    struct aux_error *(*separate)(struct aux_decoder *decoder, struct aux_bytes piece,
                                  aux_source_visitor *visit, void *self);

    /* The first sync point from `from` up to `before`, or NULL. May read up to `limit`. */
    const uint8_t *(*find_sync)(const struct aux_decoder *decoder, const uint8_t *from,
                                const uint8_t *before, const uint8_t *limit);
    /*
     * For a format with no mark in its trace, and else 0. A stream's first byte is then a sync
     * point. `find_sync` gets only the bytes at each multiple of this, and picks a record in them.
     */
    size_t sync_stride;
    size_t record_size; /* If all records have one size, and each buffer starts with one. Else 0. */
    /* The clock at the start of a segment, or 0. */
    uint64_t (*start_ticks)(const struct aux_decoder *decoder, const struct aux_segment *segment);
    /* Whether a guest, whose clock may have any offset, runs in a segment. May be NULL. */
    bool (*has_guest)(const struct aux_decoder *decoder, const struct aux_segment *segment);

    /* A walker is `walker_size` bytes that stay in one place. */
    size_t walker_size;
    void (*begin)(void *walker, const struct aux_decoder *decoder,
                  const struct aux_segment *segment, struct aux_flow *flow);
    /* Walks until the flow's batch is full, or the segment is done, which gives true. */
    bool (*walk)(void *walker);
    /*
     * May be NULL. Takes the walkers that wait in AUX_MAX_ABREAST lanes as far as it can, until the
     * source has no more. False when memory runs out.
     */
    bool (*count_abreast)(struct aux_finder *finder, aux_walker_source *source, void *self);
    /* Releases what a walker owns before it is done. NULL if it owns nothing. */
    void (*abandon)(void *walker);

    /*
     * Appends the text of the packet at the start of `bytes`, and returns its size, at least 1.
     * `state` is AUX_LISTING_WORDS words for the format to carry on, and starts as zeros.
     */
    size_t (*list_packet)(const struct aux_decoder *decoder, struct aux_bytes bytes,
                          uint64_t *state, struct aux_text *text);
};
