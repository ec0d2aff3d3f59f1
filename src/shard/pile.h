/* Edge counts that are being added up: in no order, and with any item any number of times. */
#pragma once

#include "analyse/edges.h"

/* Moves the binaries of `more` to the pile. Each of these is false when memory runs out. */
AUX_MUST_USE bool aux_pile_add(struct aux_edges *pile, struct aux_edges *more);
/* Puts it in order, and adds up what it has twice. */
AUX_MUST_USE bool aux_pile_settle(struct aux_edges *pile);
