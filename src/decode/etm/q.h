/* A Q element says how many instructions ran and where they led, but not by which path. */
#pragma once

#include "flow/flow.h"

/*
 * Runs `count` instructions that lead to `target`, if the code leaves them one path: only the last
 * may be a branch with a choice. Otherwise it runs none, and gives false.
 */
bool aux_etm_retrace(struct aux_flow *flow, uint32_t count, uint64_t target);
