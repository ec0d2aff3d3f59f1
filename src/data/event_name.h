/* The name that perf gives an event which its file does not name. */
#pragma once

#include "base/text.h"

#include <linux/perf_event.h>

/* Appends "cycles:u", "raw 0x1c0" or the like. A tracepoint's name is in its format instead. */
void aux_event_name(const struct perf_event_attr *attr, struct aux_text *name);
