#pragma once

#include "analyse/report.h"
#include "base/text.h"

/* The table of the first `most` rows or, if the report has links, each between its callers and
 * callees. */
void aux_report_text(const struct aux_report *report, size_t most, struct aux_text *text);
