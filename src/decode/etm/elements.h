/* The plain walk: what each element does to the flow, once it is sure. */
#pragma once

#include "decode/etm/walker.h"

/* Runs on to the block that the next atom is about. Gives NULL, and a gap, if there is none. */
const struct aux_block *aux_etm_reach_atom(struct aux_etm_walker *walker);
void aux_etm_on_atoms(struct aux_etm_walker *walker, struct aux_etm_atoms atoms);
void aux_etm_on_element(struct aux_etm_walker *walker, const struct aux_etm_packet *element);
/* Takes only what outlasts the element: for one that another segment has walked. */
void aux_etm_pass_element(struct aux_etm_walker *walker, const struct aux_etm_packet *element);
/* For a flow that reads no code: each address is a sample. */
void aux_etm_hop(struct aux_etm_walker *walker, const struct aux_etm_packet *element);
