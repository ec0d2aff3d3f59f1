/* What `report --annotate` prints. */
#pragma once

#include "analyse/annotation.h"
#include "base/text.h"

void aux_annotations_text(const struct aux_annotations *annotations, struct aux_text *text);
void aux_annotations_json(const struct aux_annotations *annotations, uint64_t gaps,
                          struct aux_text *text);
