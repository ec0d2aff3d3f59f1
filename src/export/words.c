#include "export/words.h"

#include <inttypes.h>
#include <stdio.h>

void aux_text_count(struct aux_text *text, uint64_t count, int width)
{
    char digits[32];
    char *start = digits + sizeof digits;
    *--start = '\0';
    for (unsigned place = 0; count || !place; place++, count /= 10) {
        if (place && place % 3 == 0)
            *--start = ',';
        *--start = (char)('0' + count % 10);
    }
    aux_text_printf(text, "%*s", width, start);
}

void aux_text_time(struct aux_text *text, uint64_t time)
{
    aux_text_printf(text, "%" PRIu64 ".%09" PRIu64, time / 1000000000, time % 1000000000);
}

void aux_text_duration(struct aux_text *text, uint64_t duration, int width)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    double value = (double)duration;
    size_t unit = 0;
    for (; value >= 999.5 && unit + 1 < AUX_COUNT(units); unit++)
        value /= 1000;
    const int places = !unit || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    char shown[32];
    snprintf(shown, sizeof shown, "%.*f %s", places, value, units[unit]);
    aux_text_printf(text, "%*s", width, shown);
}

void aux_text_gap_place(struct aux_text *text, const struct aux_gap *gap)
{
    if (gap->thread) {
        aux_text_printf(text, "thread %d (", gap->thread->tid);
        aux_text_escape(text, AUX_LAST(&gap->thread->names).name);
        aux_text_add(text, ")");
    } else if (gap->source) {
        aux_text_escape(text, gap->source);
    } else {
        aux_text_add(text, "an unknown thread");
    }
    if (gap->cpu >= 0)
        aux_text_printf(text, ", CPU %d", gap->cpu);
    if (gap->time) {
        aux_text_add(text, ", time ");
        aux_text_time(text, gap->time);
    }
    if (gap->ip)
        aux_text_printf(text, ", address %#" PRIx64, gap->ip);
    if (gap->offset != AUX_NO_OFFSET)
        aux_text_printf(text, ", file offset %#" PRIx64, gap->offset);
}

const char *aux_mark_cause_name(uint32_t cause)
{
    static const char *const names[] = {
        [AUX_MARK_REQUEST] = "request",
        [AUX_MARK_TRIGGER] = "trigger",
        [AUX_MARK_EXIT] = "exit",
        [AUX_MARK_CRASH] = "crash",
    };
    return cause < AUX_COUNT(names) ? names[cause] : "unknown";
}
