/* `stats` as a table for people. */
#pragma once

#include "analyse/stats.h"

void aux_stats_text(const struct aux_stats *stats, struct aux_text *text);
