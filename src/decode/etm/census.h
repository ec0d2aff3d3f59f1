/* An account of the sources, once their trace is in its queues. */
#pragma once

#include "decode/etm/board.h"
#include "queue/queue.h"

/*
 * Lists them, notes each whose trace is not decoded, and sets `no_flow` if none can be. False when
 * memory runs out.
 */
AUX_MUST_USE bool aux_etm_take_census(struct aux_etm_board *board, struct aux_queues *queues);
