/* What the formats that draw a chart call its parts, and how they own up to what it lacks. */
#pragma once

#include "analyse/chart.h"

/* Bars with one key have one name. It is never 0. */
uint64_t aux_bar_key(const struct aux_bar *bar);
/* These append UTF-8 with no control characters. */
void aux_text_bar_name(struct aux_text *text, const struct aux_bar *bar);
void aux_text_chart_thread(struct aux_text *text, const struct aux_chart_thread *thread);

/* Appends a line for each kind of thing that was left out. */
void aux_text_chart_remarks(struct aux_text *text, const struct aux_chart *chart);
/* A line on the stacks that aux_profile_shorten() cut, if it cut any. */
void aux_text_shortening_remark(struct aux_text *text, size_t too_deep);
