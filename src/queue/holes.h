/*
 * What the rings of a snapshot overwrote. Each keeps the end of its own trace, so a quiet CPU's
 * reaches further back than a busy one's. A thread that went from the one to the other has old
 * trace and then none, and that is a gap. What lies before or between snapshots is not.
 */
#pragma once

#include "queue/queue.h"

/* Breaks the finished queues at each such gap, and counts the stretches. False for no memory. */
AUX_MUST_USE bool aux_queues_mark_holes(struct aux_queues *queues,
                                        const struct aux_decoder *decoder);
