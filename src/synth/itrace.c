#include "synth/itrace.h"

#include <ctype.h>

enum {
    DEFAULT_PERIOD_NS = 100000,
    DEFAULT_CHAIN_SIZE = 16,
    DEFAULT_HISTORY_SIZE = 64,
    /* As in perf, leaving the traced code counts as a call, and coming back as a return. */
    CALLS = AUX_FLAG_CALL | AUX_FLAG_ASYNC | AUX_FLAG_TRACE_END,
    RETURNS = AUX_FLAG_RETURN | AUX_FLAG_TRACE_BEGIN,
    POWER_NOTES = 1 << AUX_NOTE_MWAIT | 1 << AUX_NOTE_POWER_ENTRY | 1 << AUX_NOTE_EXECUTION_STOP |
                  1 << AUX_NOTE_POWER_EXIT | 1 << AUX_NOTE_FREQUENCY | 1 << AUX_NOTE_SYNC,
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

/* Leaves `number` alone if none follows. */
static bool take_number(const char **text, uint64_t *number)
{
    const char *at = skip_separators(*text);
    if (!isdigit((unsigned char)*at))
        return false;
    char *end;
    *number = strtoull(at, &end, 10);
    *text = end;
    return true;
}

static bool parse_size(const char **text, uint16_t *size)
{
    uint64_t number = *size;
    take_number(text, &number);
    *size = (uint16_t)number;
    return number >= 1 && number <= AUX_MAX_STACK_ENTRIES;
}

static uint16_t notes_of(char letter)
{
    switch (letter) {
    case 'x':
        return 1 << AUX_NOTE_TRANSACTION;
    case 'w':
        return 1 << AUX_NOTE_PTWRITE;
    case 'p':
        return POWER_NOTES;
    case 'o':
        return 1 << AUX_NOTE_PEBS;
    case 'I':
        return 1 << AUX_NOTE_INTERRUPT | 1 << AUX_NOTE_INTERRUPT_FLAG;
    default:
        return 0;
    }
}

static uint16_t outcomes_of(char letter)
{
    switch (letter) {
    case 'f':
        return 1 << AUX_OUTCOME_L1D_MISS | 1 << AUX_OUTCOME_L1D_ACCESS;
    case 'm':
        return 1 << AUX_OUTCOME_LLC_MISS | 1 << AUX_OUTCOME_LLC_ACCESS;
    case 't':
        return 1 << AUX_OUTCOME_TLB_MISS | 1 << AUX_OUTCOME_TLB_ACCESS;
    case 'a':
        return 1 << AUX_OUTCOME_REMOTE_ACCESS;
    case 'M':
        return 1 << AUX_OUTCOME_MEMORY;
    default:
        return 0;
    }
}

/* Takes a letter and what belongs to it. Returns what is wrong with them, or NULL. */
static const char *parse_letter(const char **text, struct aux_itrace *itrace)
{
    static const char bad_size[] = "takes a size from 1 to 1024";
    const char letter = *(*text)++;
    switch (letter) {
    case 'i':
    case 'y':
        *(letter == 'i' ? &itrace->instructions : &itrace->cycles) = true;
        return parse_period(text, itrace)
                   ? NULL
                   : "takes a number and one of i, t, ns, us and ms, as in i1000i or i10us";
    case 'b':
    case 'c':
    case 'r':
        itrace->branches |= letter == 'b' ? AUX_FLAG_BRANCH : letter == 'c' ? CALLS : RETURNS;
        itrace->outcomes |= 1 << AUX_OUTCOME_BRANCH_MISS;
        return NULL;
    case 'e':
        return parse_error_flags(text, itrace) ? NULL : "takes only -o and -l";
    case 'g':
    case 'G':
        *(letter == 'g' ? &itrace->chains : &itrace->record_chains) = true;
        return parse_size(text, &itrace->chain_size) ? NULL : bad_size;
    case 'l':
    case 'L':
        *(letter == 'l' ? &itrace->histories : &itrace->record_histories) = true;
        return parse_size(text, &itrace->history_size) ? NULL : bad_size;
    case 's':
        return take_number(text, &itrace->skip) && itrace->skip <= INT64_MAX
                   ? NULL
                   : "takes the number of samples to skip";
    case 'q':
        itrace->quick = itrace->quick ? 2 : 1;
        return NULL;
    case 'A':
        itrace->approximate_ipc = true;
        return NULL;
    case 'T':
        itrace->trusts_clock = true;
        return NULL;
    case 'Z':
        itrace->timeless = true;
        return NULL;
    case 'd':
        return "asks for perf's debug log, which we do not write; `auxtrace dump` lists the "
               "packets";
    default:
        itrace->notes |= notes_of(letter);
        itrace->outcomes |= outcomes_of(letter);
        /* T is about CoreSight's timestamps, and selects nothing. */
        return notes_of(letter) || outcomes_of(letter) ? NULL : "is not one of its letters";
    }
}

struct aux_error *aux_itrace_parse(const char *text, struct aux_itrace *itrace)
{
    *itrace = (struct aux_itrace){.period = DEFAULT_PERIOD_NS,
                                  .unit = AUX_PERIOD_NANOSECONDS,
                                  .chain_size = DEFAULT_CHAIN_SIZE,
                                  .history_size = DEFAULT_HISTORY_SIZE};
    for (const char *at = skip_separators(text); *at; at = skip_separators(at)) {
        const char letter = *at;
        const char *problem = parse_letter(&at, itrace);
        if (problem)
            return aux_error_create(AUX_ERROR_USAGE, "--itrace=%s: '%c' %s", text, letter, problem);
    }
    /* In perf, c and r narrow b. */
    if (itrace->branches != AUX_FLAG_BRANCH)
        itrace->branches &= (uint16_t)~AUX_FLAG_BRANCH;
    return NULL;
}
