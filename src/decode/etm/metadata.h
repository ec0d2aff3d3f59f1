/* What a recording by perf or simpleperf says of its trace sources. */
#pragma once

#include "decode/etm/board.h"

/* Reads AUXTRACE_INFO. */
AUX_MUST_USE struct aux_error *aux_etm_read_metadata(struct aux_etm_board *board,
                                                     const struct aux_format_setup *setup);
/* Takes note of what a later record adds to that. */
AUX_MUST_USE struct aux_error *aux_etm_see_record(struct aux_decoder *decoder,
                                                  const struct aux_recording *recording,
                                                  const struct aux_record *record);
