/* Joins a queue's buffers into streams: without padding or overlap, and broken at each loss. */
#pragma once

#include "queue/queue.h"

/* Joins the buffers before `count` that are not yet joined. False when memory runs out. */
AUX_MUST_USE bool aux_queue_join(struct aux_queue *queue, const struct aux_decoder *decoder,
                                 size_t count);
/* Takes the losses at the end of what is joined, once no trace from before them can come. */
AUX_MUST_USE bool aux_queue_settle(struct aux_queue *queue);
/* Joins the rest, once no more will come. */
AUX_MUST_USE bool aux_queue_finish(struct aux_queue *queue, const struct aux_decoder *decoder);
