/* What `last` prints. */
#pragma once

#include "analyse/last.h"

void aux_last_text(const struct aux_last *last, struct aux_text *text);
void aux_last_json(const struct aux_last *last, struct aux_text *text);

/* perf's name for a kind of branch, without the padding of its column. */
void aux_text_branch_kind(struct aux_text *text, unsigned flags);
