/* Joins a queue's buffers into streams: without padding or overlap, and broken at each loss. */
#pragma once

#include "queue/queue.h"

/* Joins the buffers before `count` that are not yet joined. False when memory runs out. */
AUX_MUST_USE bool aux_queue_join(struct aux_queue *queue, const struct aux_decoder *decoder,
                                 size_t count);
/* Takes the losses at the end of what is joined, once no trace from before them can come. */
AUX_MUST_USE bool aux_queue_settle(struct aux_queue *queue);
/* Joins the rest of every queue, once no more will come, and has the decoder demultiplex them. */
AUX_MUST_USE struct aux_error *aux_queues_finish(struct aux_queues *queues,
                                                 struct aux_decoder *decoder,
                                                 const struct aux_demux_options *options);

/* With these a demultiplexer builds the streams of sources. Each is false when memory runs out. */

/* The stream to append to, or NULL. A new one starts wherever `decoder` changes. */
struct aux_stream *aux_queue_stream_of(struct aux_queue *queue, const struct aux_decoder *decoder);
/* What comes next does not follow on. Losses with no trace between them are one gap. */
AUX_MUST_USE bool aux_queue_break(struct aux_queue *queue, bool lost, uint64_t time);
/* Gives the queue a gap in place of trace that nothing can decode. */
AUX_MUST_USE bool aux_queue_disown(struct aux_queue *queue);
