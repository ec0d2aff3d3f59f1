/* The options that say where code is. Each parser's input is a struct aux_search_path. */
#pragma once

#include "machine/search.h"

#include <argp.h>

extern const struct argp cli_binaries_argp, cli_kernels_argp;

/* The name of one of those options that was given, or NULL. */
const char *cli_search_option(const struct aux_search_path *search);
