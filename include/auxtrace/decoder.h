/*
 * A decoder for a new type of AUX data. It supplies what the library's own do: sync points, a walk
 * and a listing of its packets. The library queues and cuts the trace, finds the code and the
 * threads, runs the workers and puts the results in order.
 */
#ifndef AUXTRACE_DECODER_H
#define AUXTRACE_DECODER_H

#include <auxtrace/trace.h>

enum aux_decoder_limits {
    AUX_DECODER_SYNC_SIZE = 32, /* No more bytes are needed to recognise a sync point. */
    AUX_DECODER_MAX_WALKER_SIZE = 1 << 24
};

enum aux_setup_flags {
    AUX_SETUP_PER_CPU = 1 << 0,  /* Each buffer is of a CPU, and not of a thread. */
    AUX_SETUP_SNAPSHOTS = 1 << 1 /* Buffers may overlap, or have holes between them. */
};

/* It lasts until `create` returns. */
struct aux_decoder_setup {
    size_t size;
    const struct aux_trace *trace; /* For its events. NULL for a bare decoder. */
    const void *details;           /* What follows the type in AUXTRACE_INFO. */
    size_t details_size;

    /*
     * `create` may change the rest. A time is time_zero + (ticks * time_mult >> time_shift), which
     * starts as the recording's TIME_CONV, or else as a nanosecond for each tick. A `time_mult` of
     * 0 means that the trace has no clock. `time_shift` is at most 32.
     */
    uint64_t time_zero;
    uint32_t time_mult, time_shift;
    uint64_t flags; /* AUX_SETUP_* */
};

/* The trace from one sync point up to the next. The bytes last until the walk of it is done. */
struct aux_segment_info {
    size_t size;
    const uint8_t *begin, *end;
    const uint8_t *limit; /* The next segment can be read up to here. `end` if there is none. */
    uint64_t reference;   /* The trace's clock at about this time, or 0. */
};

/* Where a walk stands in the program. It lasts until the walk of its segment is done. */
struct aux_walk;

/*
 * `find_sync`, `begin` and `walk` are required. Workers share a decoder, and may call all but
 * `create` and `destroy` at once, so a decoder is constant once it is created.
 */
struct aux_decoder_type {
    size_t size;
    uint64_t type;     /* In AUXTRACE_INFO. */
    const char *title; /* For people. */
    void *self;        /* It must outlast the decoders. With no `create`, it is the decoder. */

    struct aux_error *(*create)(void *self, struct aux_decoder_setup *setup, void **decoder);
    void (*destroy)(void *decoder);
    /* Writes a string that tells how the trace was configured. */
    void (*describe)(const void *decoder, char *text, size_t capacity);

    /* The first sync point from `from` up to `before`, or NULL. May read up to `limit`. */
    const uint8_t *(*find_sync)(const void *decoder, const uint8_t *from, const uint8_t *before,
                                const uint8_t *limit);
    /*
     * The clock at the start of a segment, or 0. It may be given only the first 512 bytes from the
     * sync point on. Without it, the trace has no clock.
     */
    uint64_t (*start_ticks)(const void *decoder, const struct aux_segment_info *segment);

    /*
     * A walker is so many bytes, aligned for any type and not zeroed. It stays in place, though
     * not on one thread, and owns nothing: a walk may be dropped between calls.
     */
    size_t walker_size;
    /* Sets up a walker for a segment, which decodes on its own. `segment` does not last. */
    void (*begin)(void *walker, const void *decoder, const struct aux_segment_info *segment,
                  struct aux_walk *walk);
    /* Goes on until aux_walk_is_full(), or until the segment is done, which gives true. */
    bool (*walk)(void *walker);

    /*
     * Writes a string for the packet at the start of `data`, and returns its size, at least 1.
     * `state` is for the decoder to carry from packet to packet, and starts as 0 in each buffer.
     */
    size_t (*list_packet)(const void *decoder, const uint8_t *data, size_t size, uint64_t *state,
                          char *text, size_t capacity);
};

/*
 * These are for `begin` and `walk` to call. A walk starts lost, with an address of 0, and a gap
 * makes it lost again. The code is read as x86-64.
 */

AUX_API bool aux_walk_is_full(const struct aux_walk *walk);
/* What follows happens at this time, in whichever thread runs then. Time never goes back. */
AUX_API void aux_walk_set_ticks(struct aux_walk *walk, uint64_t ticks);
/* The program is at `ip`, as a sync point says. It gives no branch. */
AUX_API void aux_walk_move(struct aux_walk *walk, uint64_t ip);

/*
 * Each follows the code through direct jumps and calls, and gives its instructions and branches.
 * If the code is missing or does not fit, it reports a gap. False if the walk is then lost; one
 * that is lost already does nothing.
 */

/* To the next branch that the code does not decide, which is conditional, and through it. */
AUX_API bool aux_walk_conditional(struct aux_walk *walk, bool taken);
/* Likewise, where that is an indirect branch, a return or a system call. 0 ends tracing there. */
AUX_API bool aux_walk_indirect(struct aux_walk *walk, uint64_t target);
/* Up to the instruction at `ip`, which comes before any such branch has run. */
AUX_API bool aux_walk_run_to(struct aux_walk *walk, uint64_t ip);

/* These read no code. */

/*
 * A branch with some AUX_BRANCH_*, such as an interrupt or the start of tracing. A plain jump, call
 * or return counts as an instruction. The walk moves to `to`.
 */
AUX_API void aux_walk_emit_branch(struct aux_walk *walk, uint64_t from, uint64_t to,
                                  uint32_t flags);
/* One instruction, which is a sample whatever period --itrace asks for. The walk stays put. */
AUX_API void aux_walk_emit_instruction(struct aux_walk *walk, uint64_t ip);
AUX_API void aux_walk_emit_gap(struct aux_walk *walk, enum aux_cause cause);

#endif
