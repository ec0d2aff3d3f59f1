/*
 * Decodes a range as a span does. Where the flow only counts and the format can, it cuts the range
 * into spans that are walked abreast, so that one's cache misses hide behind the others' work.
 * Their batches still come in order.
 */
#pragma once

#include "queue/span.h"

enum {
    AUX_COUNTING_SPAN_BYTES = 128 << 10
};

struct aux_convoy;

/* How many spans of `stream` it would walk abreast. */
size_t aux_convoy_width(const struct aux_span_options *options, const struct aux_stream *stream);

/* NULL when memory runs out. `queue` must outlive it. */
struct aux_convoy *aux_convoy_create(const struct aux_span_options *options,
                                     const struct aux_queue *queue, struct aux_range range);
void aux_convoy_destroy(struct aux_convoy *convoy);

/* Fills the empty `batch`, and says whether it is the last. */
AUX_MUST_USE struct aux_error *aux_convoy_decode(struct aux_convoy *convoy,
                                                 struct aux_finder *finder, struct aux_batch *batch,
                                                 bool *done);
/* As aux_span_trade_memory(). No format that walks abreast has trace to unpack. */
void aux_convoy_trade_memory(struct aux_convoy *convoy, struct aux_scratch *spare);
