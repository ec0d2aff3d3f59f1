/* Arm's Statistical Profiling Extension. */
#pragma once

#include "queue/format.h"

extern const struct aux_format aux_spe_format;
