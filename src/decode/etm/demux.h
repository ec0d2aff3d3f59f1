/* From the rings of a session to the streams of its trace sources. */
#pragma once

#include "queue/queue.h"

AUX_MUST_USE struct aux_error *aux_etm_demultiplex(struct aux_decoder *decoder,
                                                   struct aux_queues *queues,
                                                   const struct aux_demux_options *options);
