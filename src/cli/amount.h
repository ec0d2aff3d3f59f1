/* Numbers with units, as options take them. Each function exits with `advice` on a mistake. */
#pragma once

#include <stdint.h>

struct cli_suffix {
    const char *name;
    double factor;
};

_Noreturn void cli_refuse(const char *text, const char *advice);
/* A positive number and one of the suffixes, which end at a NULL name. */
uint64_t cli_parse_amount(const char *text, const struct cli_suffix *suffixes, double limit,
                          const char *advice);
/* Bytes, as in 512K. A bare number is of `unit` bytes. */
uint64_t cli_parse_size(const char *text, double unit, double limit, const char *advice);
