/* `report --annotate`, which needs only edge counts. */
#pragma once

#include "cli/reader.h"

/* Decodes the prepared reader's trace, and prints `function`. `binary` may be NULL. */
AUX_MUST_USE struct aux_error *cli_annotate(struct cli_reader *reader, const char *function,
                                            const char *binary, bool json,
                                            struct aux_gap_log *gaps);
