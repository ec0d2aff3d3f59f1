/* ETMv3 and PTM, which are optional because OpenCSD decodes them. */
#pragma once

#include "decode/etm/source.h"

/* Leaves `decoder` NULL if OpenCSD was left out of the build, or is not installed. */
AUX_MUST_USE struct aux_error *aux_etm3_create(const struct aux_etm_source *source,
                                               struct aux_decoder **decoder);
