/* `stats` as JSON. Programs rely on its fields. */
#pragma once

#include "analyse/stats.h"

void aux_stats_json(const struct aux_stats *stats, struct aux_text *text);
