/* Intel Processor Trace. */
#pragma once

#include "queue/format.h"

extern const struct aux_format aux_pt_format;
