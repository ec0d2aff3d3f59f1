/* Intel's Branch Trace Store. */
#pragma once

#include "queue/format.h"

extern const struct aux_format aux_bts_format;
