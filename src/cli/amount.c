#include "cli/amount.h"

#include "cli/values.h"

void cli_refuse(const char *text, const char *advice)
{
    cli_refuse_usage("%s, and not \"%s\"", advice, text);
}

uint64_t cli_parse_amount(const char *text, const struct cli_suffix *suffixes, double limit,
                          const char *advice)
{
    char *end;
    const double number = strtod(text, &end);
    for (; suffixes->name; suffixes++) {
        const double amount = number * suffixes->factor;
        if (strcasecmp(end, suffixes->name) == 0 && amount >= 1 && amount <= limit)
            return (uint64_t)(amount + 0.25);
    }
    cli_refuse(text, advice);
}

uint64_t cli_parse_size(const char *text, double unit, double limit, const char *advice)
{
    const struct cli_suffix suffixes[] = {{"", unit},     {"B", 1},       {"K", 1 << 10},
                                          {"M", 1 << 20}, {"G", 1 << 30}, {0}};
    return cli_parse_amount(text, suffixes, limit, advice);
}
