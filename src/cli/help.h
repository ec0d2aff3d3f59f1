/* What every command has: --help and --usage, and advice on options that it lacks. */
#pragma once

#include <argp.h>

/* A child for a command's parser, in place of argp's own, which ignore a failure to write. */
extern const struct argp cli_help_argp;
