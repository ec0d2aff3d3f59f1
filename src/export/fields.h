/* The columns of `script`: perf's -F. */
#pragma once

#include "base/error.h"

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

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
    AUX_FIELD_DISASM = 1 << 15,
    AUX_FIELD_CALLINDENT = 1 << 16,
    AUX_FIELD_SYNTH = 1 << 17,
    AUX_FIELD_TRACE = 1 << 18,
    AUX_FIELD_BRSTACK = 1 << 19,
    AUX_FIELD_BRSTACKSYM = 1 << 20,
    AUX_FIELD_BRSTACKOFF = 1 << 21,
    AUX_FIELD_BRSTACKINSN = 1 << 22,
    AUX_FIELD_BRSTACKINSNLEN = 1 << 23,
    AUX_FIELD_BRSTACKDISASM = 1 << 24,
    AUX_FIELD_DSOFF = 1 << 25,
    AUX_FIELD_SRCLINE = 1 << 26,
    AUX_FIELD_IPC = 1 << 27,
    AUX_FIELD_MACHINE_PID = 1 << 28,
    AUX_FIELD_VCPU = 1 << 29,
    AUX_FIELD_WEIGHT = 1 << 30,
};

/* These are past what an enum can hold. */
#define AUX_FIELD_DATA_SRC (UINT64_C(1) << 31)
#define AUX_FIELD_PHYS_ADDR (UINT64_C(1) << 32)

enum {
    AUX_FIELD_TYPES = 8 /* Of event, each with fields of its own. */
};

/* What the user asked for. All zeros asks for the defaults, which depend on each event. */
struct aux_field_request {
    struct aux_field_changes {
        uint64_t added, removed;
        uint64_t declined; /* Those that were named with a minus. */
    } by_type[AUX_FIELD_TYPES];
};

/*
 * Applies one -F: "ip,sym" replaces the fields, and "+flags,-dso" changes them. After "hw:", "sw:",
 * "trace:", "raw:", "break:" or "synth:", it is about events of that type alone.
 */
AUX_MUST_USE struct aux_error *aux_fields_parse(const char *text,
                                                struct aux_field_request *request);

/* The fields of an event. `has_chain` says that a call chain will be shown with its `ip`. */
uint64_t aux_fields_of(const struct aux_field_request *request, const struct perf_event_attr *attr,
                       bool has_chain);
/* As in perf, call chains that --itrace makes bring `ip` and `sym`, unless those were declined. */
void aux_fields_show_chains(struct aux_field_request *request);
/* Whether the user asked for `field`, for any type of event. */
bool aux_fields_have(const struct aux_field_request *request, enum aux_field field);

/* Whether each sample of the event is one branch, from its `ip` to its `addr`. */
static inline bool aux_is_branch_event(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_HARDWARE && attr->config == PERF_COUNT_HW_BRANCH_INSTRUCTIONS &&
           attr->sample_period == 1 && !attr->freq;
}
