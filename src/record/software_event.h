/* The event that the software unit offers, `intel_pt//u`, and how a recording describes it. */
#pragma once

#include "encode/pt.h"
#include "record/unit.h"

struct aux_software_event {
    struct aux_pt_controls controls;
    struct perf_event_attr attr;
    const char *name;
    struct aux_text info; /* The words of AUXTRACE_INFO. */
};

AUX_MUST_USE struct aux_error *aux_software_event_init(struct aux_software_event *event,
                                                       const struct aux_unit_request *request);
void aux_software_event_deinit(struct aux_software_event *event);
