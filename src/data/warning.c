#include "data/warning.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum {
    MAX_WARNINGS = 20,
    MAX_WARNING_SIZE = 512, /* No warning quotes the file, so all are shorter. */
};

struct aux_error *aux_recording_warn(struct aux_recording *recording, const char *format, ...)
{
    if (recording->warnings.count > MAX_WARNINGS)
        return NULL;
    const char *warning = "there is more damage, which is not listed";
    if (recording->warnings.count < MAX_WARNINGS) {
        char text[MAX_WARNING_SIZE];
        const char *part = recording->part_name;
        const int start = part ? snprintf(text, sizeof text, "in %.32s, ", part) : 0;
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(text + start, sizeof text - (size_t)start, format, arguments);
        va_end(arguments);
        warning = aux_arena_strdup(&recording->arena, text);
    }
    AUX_TRY_ALLOC(warning && AUX_PUSH(&recording->warnings, warning));
    return NULL;
}

struct aux_error *aux_recording_tolerate(struct aux_recording *recording, struct aux_error *error,
                                         const char *name, const char *kind, uint64_t offset)
{
    if (!error || error->code != AUX_ERROR_INPUT)
        return error;
    struct aux_error *failure = aux_recording_warn(
        recording, "the %s %s at offset %#" PRIx64 " is damaged (%s), and is left out", name, kind,
        offset, error->message);
    aux_error_destroy(error);
    return failure;
}
