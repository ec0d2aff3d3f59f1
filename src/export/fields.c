#include "export/fields.h"

#include <stdbool.h>
#include <string.h>

/* In the order of their bits. */
static const char *const names[] = {"comm",   "pid",    "tid",   "cpu",  "time",
                                    "period", "event",  "flags", "ip",   "addr",
                                    "sym",    "symoff", "dso",   "insn", "insnlen"};

static unsigned field_named(const char *name, size_t length)
{
    for (unsigned i = 0; i < AUX_COUNT(names); i++)
        if (strlen(names[i]) == length && memcmp(names[i], name, length) == 0)
            return 1U << i;
    return 0;
}

static bool is_sign(char letter)
{
    return letter == '+' || letter == '-';
}

struct aux_error *aux_fields_parse(const char *text, struct aux_field_request *request)
{
    static const char separators[] = ", ";
    /* Our samples are of the type that perf calls "hw". */
    const char *at = text + (strncmp(text, "hw:", 3) == 0 ? 3 : 0);
    at += strspn(at, separators);
    const bool changes = is_sign(*at);
    if (!changes)
        *request = (struct aux_field_request){.removed = ~0U};
    do {
        if (is_sign(*at) != changes)
            return aux_error_create(AUX_ERROR_USAGE,
                                    "-F %s: put + or - before every field, or before none", text);
        const bool removes = *at == '-';
        at += changes;
        const size_t length = strcspn(at, separators);
        const unsigned field = field_named(at, length);
        if (!field)
            return aux_error_create(AUX_ERROR_USAGE,
                                    "-F: \"%.*s\" is not supported; the fields are comm, pid, tid, "
                                    "cpu, time, period, event, flags, ip, addr, sym, symoff, dso, "
                                    "insn and insnlen",
                                    (int)length, at);
        request->added = removes ? request->added & ~field : request->added | field;
        request->removed |= field | (field == AUX_FIELD_FLAGS ? 0 : AUX_FIELD_TARGET);
        at += length + strspn(at + length, separators);
    } while (*at);
    return NULL;
}
