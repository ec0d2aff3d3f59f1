/* The columns brstack, brstacksym and brstackoff, and the listings brstackinsn and its kin. */
#pragma once

#include "data/sample.h"
#include "export/instruction.h"

/* Each appends nothing unless `fields` has one of its fields. */
void aux_text_branch_stack(struct aux_text *text, uint64_t fields, const struct aux_view *view,
                           const struct aux_sample *sample);
void aux_text_branch_listing(struct aux_text *text, struct aux_disassembler *disassembler,
                             uint64_t fields, const struct aux_view *view,
                             const struct aux_sample *sample);
