/*
 * The unit of work: the segments of a stream that start within a range of it. The range is cut
 * blindly, so nobody has to read a stream to share it out. Decoding can pause after any batch and
 * go on with another worker, which bounds memory however long a segment is.
 */
#pragma once

#include "queue/frontier.h"

struct aux_span;

struct aux_span_options {
    const struct aux_decoder *decoder;
    const struct aux_machine *machine;
    struct aux_needs needs;
    size_t batch_size;
    bool gives_samples; /* The `sample` of a stream comes as its last event. */
    bool abreast;       /* Its walker may wait, in the middle of a batch: see convoy.h. */
};

/* NULL when memory runs out. */
struct aux_span *aux_span_create(const struct aux_span_options *options,
                                 const struct aux_queue *queue, struct aux_range range);
void aux_span_destroy(struct aux_span *span);

/* Fills the empty `batch`, and says whether it is the last. */
AUX_MUST_USE struct aux_error *aux_span_decode(struct aux_span *span, struct aux_finder *finder,
                                               struct aux_batch *batch, bool *done);
/* If not NULL, the batch is not whole yet, and the same call has to be made again. */
void *aux_span_waiting_walker(struct aux_span *span);
/*
 * Before it starts and once it is done, swaps its memory for unpacking with the caller's `spare`.
 * So a worker unpacks span after span into one place, which stays in its cache.
 */
void aux_span_trade_memory(struct aux_span *span, struct aux_scratch *spare);
