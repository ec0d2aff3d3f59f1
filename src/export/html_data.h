/* What the page shows, as the JSON that page/data.js describes. */
#pragma once

#include "analyse/chart.h"
#include "analyse/flame.h"
#include "analyse/report.h"

#include <jansson.h>

struct aux_page_contents {
    const struct aux_session *session;
    struct aux_chart chart;
    struct aux_profile profile;
    struct aux_report report; /* By function. */
    struct aux_flame flame;
    const struct aux_gap_log *gaps;
    size_t most_functions, most_frames;
};

/* NULL when memory runs out. */
json_t *aux_page_json(const struct aux_page_contents *contents);
/* Appends a line for each kind of thing that was left out. */
void aux_text_page_remarks(struct aux_text *text, const struct aux_page_contents *contents);
