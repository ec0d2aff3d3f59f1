/* The FUP, which gives the address of whatever the packets around it tell of. */
#pragma once

#include "decode/pt/walker.h"

void aux_pt_on_fup(struct aux_pt_walker *walker, const struct aux_pt_packet *fup);
void aux_pt_on_tsx(struct aux_pt_walker *walker, uint64_t payload);
