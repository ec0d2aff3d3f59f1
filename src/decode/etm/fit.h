/* Whether packets can have come from a trace unit with given registers. */
#pragma once

#include "base/bytes.h"
#include "decode/etm/config.h"

/* `segment` starts at a sync point. */
bool aux_etm_has_bad_packet(const struct aux_etm_config *config, struct aux_bytes segment);
/* Whether it has none for a unit that differs from `config` in the lengths of its packets. */
bool aux_etm_fits_other_unit(const struct aux_etm_config *config, struct aux_bytes segment);
