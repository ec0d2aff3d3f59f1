/* The lists of ids and of times, as perf's options spell them. */
#include "session/selection.h"

#include <ctype.h>

static const uint64_t BILLION = 1000000000;

static bool take(const char **text, char mark)
{
    const bool found = **text == mark;
    *text += found;
    return found;
}

static void skip_spaces(const char **text)
{
    *text += strspn(*text, " ");
}

static bool take_number(const char **text, uint64_t *number)
{
    if (!isdigit((unsigned char)**text))
        return false;
    char *end;
    *number = strtoull(*text, &end, 10);
    *text = end;
    return true;
}

/* A decimal, in billionths. */
static bool take_decimal(const char **text, uint64_t *billionths)
{
    uint64_t whole = 0;
    if (!take_number(text, &whole) && !(**text == '.' && isdigit((unsigned char)(*text)[1])))
        return false;
    uint64_t fraction = 0;
    if (take(text, '.'))
        for (uint64_t worth = BILLION / 10; worth && isdigit((unsigned char)**text); worth /= 10)
            fraction += worth * (uint64_t)(*(*text)++ - '0');
    *billionths = whole * BILLION + fraction;
    return whole < UINT64_MAX / BILLION;
}

struct aux_error *aux_parse_ids(const char *option, const char *text, struct aux_intervals *ids)
{
    const char *at = text;
    bool sound;
    do {
        struct aux_interval interval = {0};
        skip_spaces(&at);
        sound = take_number(&at, &interval.first);
        interval.last = interval.first;
        if (sound && take(&at, '-'))
            sound = take_number(&at, &interval.last) && interval.last >= interval.first;
        if (interval.last > INT32_MAX)
            return aux_error_create(AUX_ERROR_USAGE, "a number in %s is too large", option);
        AUX_TRY_ALLOC(AUX_PUSH(ids, interval));
        skip_spaces(&at);
    } while (sound && take(&at, ','));
    if (!sound || *at)
        return aux_error_create(AUX_ERROR_USAGE, "%s takes numbers, as in 1,4-7, and not \"%s\"",
                                option, text);
    return NULL;
}

bool aux_parse_seconds(const char *text, uint64_t *time)
{
    return take_decimal(&text, time) && !*text;
}

static bool take_seconds(const char **text, struct aux_interval *interval)
{
    *interval = (struct aux_interval){0, UINT64_MAX};
    if (**text != ',' && !take_decimal(text, &interval->first))
        return false;
    if (take(text, ',') && **text && **text != ' ' && !take_decimal(text, &interval->last))
        return false;
    return interval->first <= interval->last && (!**text || **text == ' ');
}

static bool take_share(const char **text, double *share)
{
    uint64_t billionths = 0;
    const bool found = take_decimal(text, &billionths) && take(text, '%');
    *share = (double)billionths / (double)BILLION / 100;
    return found;
}

static bool take_slice(const char **text, struct aux_interval whole, struct aux_interval *interval)
{
    double from = 0;
    double to;
    uint64_t nth;
    if (!take_share(text, &to))
        return false;
    if (take(text, '-')) {
        from = to;
        if (!take_share(text, &to))
            return false;
    } else if (take(text, '/')) {
        if (!take_number(text, &nth) || !nth)
            return false;
        from = to * (double)(nth - 1);
        to *= (double)nth;
    }
    const double rounding = 1e-9;
    if (from >= to || to > 1 + rounding)
        return false;
    /* The trace may reach past the records that `whole` comes from, so the ends are open. */
    const double length = (double)(whole.last - whole.first);
    interval->first = from > 0 ? whole.first + (uint64_t)(length * from) : 0;
    interval->last = to < 1 - rounding ? whole.first + (uint64_t)(length * to) - 1 : UINT64_MAX;
    return take(text, ',') || !**text;
}

static int by_first(const void *a, const void *b)
{
    return AUX_COMPARE(((const struct aux_interval *)a)->first,
                       ((const struct aux_interval *)b)->first);
}

static void join_overlaps(struct aux_intervals *intervals)
{
    AUX_SORT(intervals, by_first);
    struct aux_interval *last = intervals->items;
    AUX_EACH (interval, intervals) {
        if (interval->first > last->last)
            *++last = *interval;
        last->last = AUX_MAX(last->last, interval->last);
    }
    intervals->count = (size_t)(last + 1 - intervals->items);
}

struct aux_error *aux_parse_times(const char *text, struct aux_interval whole,
                                  struct aux_intervals *times)
{
    const bool shares = strchr(text, '%');
    if (shares && !whole.first)
        return aux_error_create(AUX_ERROR_USAGE,
                                "--time %s needs to know when the recording starts and ends, and "
                                "this input does not say; give seconds",
                                text);
    const char *at = text;
    skip_spaces(&at);
    do {
        struct aux_interval interval;
        if (!(shares ? take_slice(&at, whole, &interval) : take_seconds(&at, &interval)))
            return aux_error_create(AUX_ERROR_USAGE,
                                    "--time takes START,END in seconds, or shares such as 10%%/2 "
                                    "and 40%%-60%%, and not \"%s\"",
                                    text);
        AUX_TRY_ALLOC(AUX_PUSH(times, interval));
        skip_spaces(&at);
    } while (*at);
    join_overlaps(times);
    return NULL;
}
