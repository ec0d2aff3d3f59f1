/* Filters that select nothing, which are more likely mistyped than meant. */
#pragma once

#include "cli/reader.h"

/* Once the input has been read, says in one line if the filters left nothing of it. */
void cli_warn_if_unmatched(const struct cli_reader *reader);
/* Appends what that would say, if anything. */
void cli_describe_unmatched(const struct cli_reader *reader, struct aux_text *text);
/* The error of a command that has no flow to work on. Warns if the filters are the cause. */
AUX_MUST_USE struct aux_error *cli_nothing_decoded(const struct cli_reader *reader,
                                                   const char *ending);
