/* Finds the options that getopt would refuse, so as to say what was probably meant. */
#pragma once

#include "base/error.h"

#include <argp.h>

/* For a parser that has not begun: the error of the first such option, unless -h comes sooner. */
AUX_MUST_USE struct aux_error *cli_check_spelling(const struct argp_state *state);
