/* The packets that tell what a branch did. */
#pragma once

#include "decode/pt/walker.h"

void aux_pt_on_tnt(struct aux_pt_walker *walker, const struct aux_pt_packet *tnt);
void aux_pt_on_tip(struct aux_pt_walker *walker, const struct aux_pt_packet *tip);
void aux_pt_on_enable(struct aux_pt_walker *walker, const struct aux_pt_packet *pge);
void aux_pt_on_disable(struct aux_pt_walker *walker, const struct aux_pt_packet *pgd);
