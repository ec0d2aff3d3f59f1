/* Filters that select nothing, which are more likely mistyped than meant. */
#pragma once

#include "cli/reader.h"

/* Once the input has been read, says in one line if the filters left nothing of it. */
void cli_warn_if_unmatched(const struct cli_reader *reader);
/* Appends what that would say, if anything. */
void cli_describe_unmatched(const struct cli_reader *reader, struct aux_text *text);
