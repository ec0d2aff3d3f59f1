/* The sources in one piece of a ring, for a recorder. */
#pragma once

#include "queue/format.h"

AUX_MUST_USE struct aux_error *aux_etm_separate(struct aux_decoder *decoder, struct aux_bytes piece,
                                                aux_source_visitor *visit, void *self);
