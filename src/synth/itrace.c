#include "synth/itrace.h"

#include <ctype.h>

enum {
    DEFAULT_PERIOD_NS = 100000,
    /* As in perf, leaving the traced code counts as a call, and coming back as a return. */
    CALLS = AUX_FLAG_CALL | AUX_FLAG_ASYNC | AUX_FLAG_TRACE_END,
    RETURNS = AUX_FLAG_RETURN | AUX_FLAG_TRACE_BEGIN,
};

static const char *skip_separators(const char *text)
{
    return text + strspn(text, " ,");
}

static bool parse_period(const char **text, struct aux_itrace *itrace)
{
    static const struct {
        const char *name;
        enum aux_period_unit unit;
        uint64_t scale;
    } units[] = {
        {"i", AUX_PERIOD_INSTRUCTIONS, 1},       {"t", AUX_PERIOD_TICKS, 1},
        {"ns", AUX_PERIOD_NANOSECONDS, 1},       {"us", AUX_PERIOD_NANOSECONDS, 1000},
        {"ms", AUX_PERIOD_NANOSECONDS, 1000000}, {"", AUX_PERIOD_NANOSECONDS, 1},
    };
    const char *at = skip_separators(*text);
    if (!isdigit((unsigned char)*at))
        return true;
    char *end;
    const uint64_t count = strtoull(at, &end, 10);
    at = skip_separators(end);

    size_t i = 0;
    while (strncmp(at, units[i].name, strlen(units[i].name)) != 0)
        i++;
    *text = at + strlen(units[i].name);
    /* A period of 0, in any unit, is every instruction. */
    itrace->unit = count ? units[i].unit : AUX_PERIOD_INSTRUCTIONS;
    itrace->period = count ? count * units[i].scale : 1;
    return (*units[i].name || !*at) && count <= INT64_MAX / units[i].scale;
}

/* "-o" hides overflows, and "-l" lost data. */
static bool parse_error_flags(const char **text, struct aux_itrace *itrace)
{
    itrace->gaps = (1U << AUX_GAP_CAUSE_COUNT) - 1;
    for (; **text == '+' || **text == '-'; *text += 2) {
        const char flag = (*text)[1];
        if (flag != 'o' && flag != 'l')
            return false;
        if (**text == '-')
            itrace->gaps &=
                (uint16_t) ~(1U << (flag == 'o' ? AUX_GAP_OVERFLOW : AUX_GAP_LOST_DATA));
    }
    return true;
}

struct aux_error *aux_itrace_parse(const char *text, struct aux_itrace *itrace)
{
    *itrace = (struct aux_itrace){.period = DEFAULT_PERIOD_NS, .unit = AUX_PERIOD_NANOSECONDS};
    bool branches = false;
    for (const char *at = skip_separators(text ? text : "ce"); *at; at = skip_separators(at)) {
        const char letter = *at++;
        switch (letter) {
        case 'i':
            itrace->instructions = true;
            if (!parse_period(&at, itrace))
                return aux_error_create(AUX_ERROR_USAGE,
                                        "--itrace=%s: a period is a number and one of i, t, ns, us "
                                        "and ms, as in i1000i or i10us",
                                        text);
            break;
        case 'b':
            branches = true;
            break;
        case 'c':
            itrace->branches |= CALLS;
            break;
        case 'r':
            itrace->branches |= RETURNS;
            break;
        case 'e':
            if (!parse_error_flags(&at, itrace))
                return aux_error_create(AUX_ERROR_USAGE, "--itrace=%s: e takes only -o and -l",
                                        text);
            break;
        default:
            return aux_error_create(
                AUX_ERROR_USAGE,
                "--itrace=%s: '%c' is not supported; the letters are i, b, c, r "
                "and e",
                text, letter);
        }
    }
    /* In perf, c and r narrow b. */
    if (branches && !itrace->branches)
        itrace->branches = AUX_FLAG_BRANCH;
    return NULL;
}

struct aux_needs aux_itrace_needs(const struct aux_itrace *itrace)
{
    return (struct aux_needs){.branches = itrace->branches, .runs = itrace->instructions};
}
