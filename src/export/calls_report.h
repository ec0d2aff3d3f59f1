/* What `calls` prints. */
#pragma once

#include "analyse/calls.h"

void aux_calls_text(const struct aux_calls *calls, struct aux_text *text);
void aux_calls_json(const struct aux_calls *calls, struct aux_text *text);

/* The part of the text that says why. */
void aux_explanation_text(const struct aux_calls *calls, struct aux_text *text);
/* A latency in its unit, at the right of `width` columns. */
void aux_text_latency(struct aux_text *text, const struct aux_calls *calls, uint64_t latency,
                      int width);
/* "syscall", "running" and so on. Programs rely on these. */
const char *aux_expense_name(enum aux_expense expense);
