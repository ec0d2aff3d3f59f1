/* The columns of `script`: perf's -F. */
#pragma once

#include "base/error.h"

enum aux_field {
    AUX_FIELD_COMM = 1 << 0,
    AUX_FIELD_PID = 1 << 1,
    AUX_FIELD_TID = 1 << 2,
    AUX_FIELD_CPU = 1 << 3,
    AUX_FIELD_TIME = 1 << 4,
    AUX_FIELD_PERIOD = 1 << 5,
    AUX_FIELD_EVENT = 1 << 6,
    AUX_FIELD_FLAGS = 1 << 7,
    AUX_FIELD_IP = 1 << 8,
    AUX_FIELD_ADDR = 1 << 9,
    AUX_FIELD_SYM = 1 << 10,
    AUX_FIELD_SYMOFF = 1 << 11,
    AUX_FIELD_DSO = 1 << 12,
    AUX_FIELD_INSN = 1 << 13,
    AUX_FIELD_INSNLEN = 1 << 14,
    /* `addr`, for branches alone. perf shows it until -F names any field but `flags`. */
    AUX_FIELD_TARGET = 1 << 15,
};

/* What the user asked for. All zeros asks for the defaults, which depend on the trace. */
struct aux_field_request {
    unsigned added, removed;
};

/* Applies one -F: "ip,sym" replaces the fields, and "+flags,-dso" changes them. */
AUX_MUST_USE struct aux_error *aux_fields_parse(const char *text,
                                                struct aux_field_request *request);

static inline unsigned aux_fields_apply(struct aux_field_request request, unsigned defaults)
{
    return (defaults & ~request.removed) | request.added;
}
