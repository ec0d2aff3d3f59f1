/* The options that describe a bare trace. Each parser's input is a struct cli_reader. */
#pragma once

#include "cli/reader.h"

extern const struct argp cli_bare_argp, cli_memory_argp;

/* Exits if they do not suit each other, or the rest. */
void cli_check_raw_options(const struct aux_session_options *options);
