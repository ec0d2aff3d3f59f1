/* An unbroken run of trace, which may lie in many buffers and be cut anywhere between them. */
#pragma once

#include "queue/format.h"

/*
 * Trace that stays in its transport's wrapping, and is unpacked each time that it is read. That is
 * cheaper than finding memory for all of it, and the worker that decodes it has it in its cache.
 */
struct aux_parcel {
    /* Gives `size` bytes of the trace, from `offset` on. NULL if `wrapped` is the trace itself. */
    void (*unpack)(const struct aux_parcel *parcel, size_t offset, size_t size, uint8_t *trace);
    struct aux_bytes wrapped; /* Other parcels may share it. */
    uint32_t size;            /* Of the trace. */
    uint32_t skip;            /* How many bytes of the same id come before it in `wrapped`. */
    uint8_t id;
    bool inherits; /* The bytes before the first id in `wrapped` are its own too. */
};

struct aux_piece {
    struct aux_bytes bytes; /* Only its size, if there is a parcel. */
    const struct aux_parcel *parcel;
    uint64_t position; /* Of its first byte in the stream. */
    uint64_t reference;
    uint64_t saved_at;    /* The reference that its buffer came with, or 0. */
    uint64_t file_offset; /* Of its first byte in the input, or AUX_NO_OFFSET. */
    uint64_t ring_offset; /* Of its first byte, among all that its ring has held. */
};

/* All zeros is an empty stream. */
struct aux_stream {
    AUX_VEC(struct aux_piece) pieces;
    uint64_t position; /* Of its first byte, among all the trace of its queue. */
    uint64_t size;
    const struct aux_decoder *decoder; /* Of its source, in place of the session's. Or NULL. */
    const struct aux_stream *next;     /* Of its queue, or NULL. */
    bool starts_anywhere;    /* It is no fault that bytes come before its first sync point. */
    bool ends_in_loss;       /* The trace that followed it was lost. */
    bool is_disowned;        /* It stands for the trace of a source that is not known. */
    uint64_t loss_time;      /* When, or 0. */
    struct aux_bytes sample; /* The record that held it, if that has no time of its own. */
    bool has_parcels;
    struct aux_bytes unpacked; /* In a view: the trace from `unpacked_from` on. */
    uint64_t unpacked_from;
};

/* `decoder` is the session's. */
static inline const struct aux_decoder *aux_stream_decoder(const struct aux_stream *stream,
                                                           const struct aux_decoder *decoder)
{
    return stream->decoder ? stream->decoder : decoder;
}

/* Holds the copy of a range that is not in one piece. */
struct aux_scratch {
    uint8_t *items;
    size_t count, capacity;
};

/* One reader's stand-in for a stream, with a part of it unpacked. It starts as zeros. */
struct aux_stream_view {
    struct aux_stream stream;
    struct aux_scratch memory; /* The reader frees it. */
};

/*
 * Gives the same stream, in which the segments that start from `from` up to `to` are quick to read.
 * It is valid until the view is next used. NULL when memory runs out.
 */
const struct aux_stream *aux_stream_unpack(const struct aux_stream *stream, uint64_t from,
                                           uint64_t to, struct aux_stream_view *view);

/* `bytes` are some of the buffer's trace. False when memory runs out. */
AUX_MUST_USE bool aux_stream_append(struct aux_stream *stream, struct aux_bytes bytes,
                                    const struct aux_buffer_record *buffer);
/* If the stream ends with that parcel already, it has grown. */
AUX_MUST_USE bool aux_stream_append_parcel(struct aux_stream *stream,
                                           const struct aux_parcel *parcel);
void aux_stream_copy(const struct aux_stream *stream, uint64_t from, uint64_t to, uint8_t *copy);

/* Where the byte at `position` lies in the input, or AUX_NO_OFFSET. */
uint64_t aux_stream_file_offset(const struct aux_stream *stream, uint64_t position);

/* The first sync point from `from` up to `before`. The stream's size if there is none. */
uint64_t aux_stream_find_sync(const struct aux_stream *stream, const struct aux_decoder *decoder,
                              uint64_t from, uint64_t before);

/* The trace's clock at the sync point `sync`. 0 if it gives none, or at the stream's end. */
uint64_t aux_stream_ticks(const struct aux_stream *stream, const struct aux_decoder *decoder,
                          uint64_t sync);

/* Whether a guest runs at the sync point `sync`, or just after it. */
bool aux_stream_in_guest(const struct aux_stream *stream, const struct aux_decoder *decoder,
                         uint64_t sync);
/* The trace's clock when the byte at `position` was saved, or 0. */
uint64_t aux_stream_saved_at(const struct aux_stream *stream, uint64_t position);

/*
 * The bytes from `begin` up to `end`, and those after them up to at most `limit`. They are valid
 * until `scratch` is next used. False when memory runs out.
 */
AUX_MUST_USE bool aux_stream_segment(const struct aux_stream *stream, uint64_t begin, uint64_t end,
                                     uint64_t limit, struct aux_scratch *scratch,
                                     struct aux_segment *segment);
/* Some of a source's stream, from `begin` up to a sync point, to list the packets of. Likewise. */
AUX_MUST_USE bool aux_stream_excerpt(const struct aux_stream *stream, uint64_t begin,
                                     struct aux_scratch *scratch, struct aux_bytes *bytes);
