#pragma once

#include "analyse/report.h"
#include "base/text.h"

/* The first `most` rows. `errors` is the number of gaps. */
void aux_report_json(const struct aux_report *report, size_t most, uint64_t errors,
                     struct aux_text *text);
