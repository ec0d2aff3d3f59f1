/* Arm CoreSight as a trace format. Its buffers carry the trace of many sources. */
#pragma once

#include "queue/format.h"

/* Its decoder is a struct aux_etm_board. */
extern const struct aux_format aux_coresight_format;

struct aux_etm_board;

/* A board with no recording, for the caller to give sinks and sources. NULL for no memory. */
struct aux_etm_board *aux_etm_board_create(const struct aux_format_setup *setup);
