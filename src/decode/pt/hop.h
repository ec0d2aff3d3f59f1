/* The quick walk, which reads no code. Each address that a packet gives is a sample. */
#pragma once

#include "decode/pt/walker.h"

/* Takes a TIP, TIP.PGE or TIP.PGD. */
void aux_pt_hop(struct aux_pt_walker *walker, const struct aux_pt_packet *packet);
