/* A buffer on its own: what the user says of it, and what is assumed for the rest. */
#pragma once

#include "decode/etm/board.h"
#include "queue/queue.h"

/* Gives the board one sink, and the model of its sources. */
AUX_MUST_USE struct aux_error *aux_etm_read_options(struct aux_etm_board *board,
                                                    const struct aux_format_setup *setup);

/* The source of a trace id, which is 0 if there are no frames. Its name is yet to be given. */
struct aux_etm_source aux_etm_assume_source(const struct aux_etm_board *board, uint8_t id);

/* Tells the framing by the first bytes of the buffer. */
enum aux_framing aux_etm_guess_framing(struct aux_bytes start);

/*
 * Once the sources have their trace, takes the defaults of the usual trace unit by which it has the
 * fewest bad packets. False when memory runs out.
 */
AUX_MUST_USE bool aux_etm_fit_defaults(struct aux_etm_board *board);

/* Notes what was assumed. False when memory runs out. */
AUX_MUST_USE bool aux_etm_note_assumptions(const struct aux_etm_board *board,
                                           struct aux_queues *queues);
